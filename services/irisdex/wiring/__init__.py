"""Settings -> objects. The only place that chooses what runs here and what runs elsewhere.

Imports inside functions keep each command from loading libraries that it does not use.
"""
