"""Retraining a gallery, and moving it from one recipe to another while it goes on working."""
