"""Model calls, and the reuse of their results."""
