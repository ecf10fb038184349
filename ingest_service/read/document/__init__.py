"""The typed document that every reader gives, and its text."""
