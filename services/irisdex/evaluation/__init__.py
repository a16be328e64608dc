"""Measures a recipe on labelled images. Labels never reach the matcher."""
