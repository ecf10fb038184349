"""Builds a replica from the settings. Only this package knows all the others."""
