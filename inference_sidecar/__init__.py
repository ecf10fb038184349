"""A Triton server for the describe, transcribe and embed models. It knows nothing of jobs."""
