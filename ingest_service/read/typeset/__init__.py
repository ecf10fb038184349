"""Recovers structure from placed characters, be they a PDF's or those that OCR read."""
