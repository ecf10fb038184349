"""The `lecture-ingest` command."""
