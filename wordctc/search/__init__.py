"""Finding words in recordings, by their spelling or their sound."""
