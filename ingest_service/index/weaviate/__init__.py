"""The collections that Iris reads."""
