"""The index in Weaviate, in the collections that Iris reads."""
