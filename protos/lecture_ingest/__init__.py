"""Generated gRPC stubs for the lecture-ingest API."""
