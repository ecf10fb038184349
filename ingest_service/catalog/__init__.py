"""Reads what is stored for units: their content, their lists and their pages as pictures."""
