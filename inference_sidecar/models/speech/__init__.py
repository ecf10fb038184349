"""Windows of audio to timed text."""
