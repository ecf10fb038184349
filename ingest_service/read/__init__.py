"""Users' files to pages, pictures and windows of audio."""
