"""Writes content to the index, so that readers always see one whole version."""
