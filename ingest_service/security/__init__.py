"""Tokens, rate limits and the TLS certificate."""
