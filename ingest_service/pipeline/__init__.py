"""Sources to a finished lecture. It writes nothing to the index."""
