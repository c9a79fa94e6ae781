"""Embeddings of spoken and written words, and measures of how well they tell words apart."""
