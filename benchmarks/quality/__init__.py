"""How right the content is, on a folder of decks, speech and awkward files."""
