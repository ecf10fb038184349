"""What PowerPoint's and Word's files have in common."""
