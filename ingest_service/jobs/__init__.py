"""Admission, the queue, and the workers that run jobs."""
