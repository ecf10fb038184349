"""Measurements behind `docs/performance.md`. Run one with `make bench ARGS=NAME`."""
