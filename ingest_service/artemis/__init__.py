"""Artemis's protocol: its messages, its queue, and the callbacks that it expects."""
