"""Words and stretches of speech as vectors."""
