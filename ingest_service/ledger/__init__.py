"""The database that is the truth about jobs, owners and publications: SQLite or PostgreSQL."""
