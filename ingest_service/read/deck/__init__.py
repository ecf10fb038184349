"""What only a whole deck shows: its template, printed numbers, overlay steps and language."""
