"""Finds every pair that shows the same eye, among files or in a gallery."""
