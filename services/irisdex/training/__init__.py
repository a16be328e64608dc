"""Trains a recipe: `python -m irisdex.training DATA OUT`. It needs the `train` extra."""
