"""The back ends: each gives the words of a chunk as it hears them, with no word list."""
