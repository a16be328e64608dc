"""The use cases, written once for every interface."""
