"""Trains and fine-tunes recipes, for `irisdex train` and for galleries. It needs the `train` extra."""
