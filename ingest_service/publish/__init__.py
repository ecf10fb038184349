"""Guarded writes to the index, and reads that see one version."""
