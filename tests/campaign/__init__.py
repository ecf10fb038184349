"""Seeded campaigns of random operations and faults, with a reader checking throughout."""
