"""The `Backend` over REST."""
