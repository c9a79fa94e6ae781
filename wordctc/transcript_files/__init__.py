"""Other recognisers' transcripts: read as words, and written back with only some changed."""
