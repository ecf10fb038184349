"""Artemis's protocol: its routes, its queue, its census and the callbacks that it expects."""
