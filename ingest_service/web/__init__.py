"""The HTTP server: routing, the console, the embedder's endpoint and the metrics."""
