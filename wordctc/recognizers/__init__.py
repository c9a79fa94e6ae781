"""The back ends: each gives the words of a chunk that it recognises with no word list."""
