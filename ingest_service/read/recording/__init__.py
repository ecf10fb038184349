"""Sound and film: windows of speech, and which slide was on screen."""
