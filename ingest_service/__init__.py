"""A gRPC service that turns lectures into a search index."""
