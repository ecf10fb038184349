"""Which page a video shows at each moment, by comparing its frames with the deck's own pages."""
