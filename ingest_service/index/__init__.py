"""Where passages are searched: SQLite or Weaviate."""
