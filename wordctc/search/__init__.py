"""Finding words in recordings, from their spelling or from a spoken example."""
