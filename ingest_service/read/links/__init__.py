"""Links to files. Messages name only a link's host, since the rest of it may be a signature."""
