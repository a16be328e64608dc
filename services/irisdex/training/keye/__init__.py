"""The models of the `keye` recipe."""
