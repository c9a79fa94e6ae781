"""Metrics for transcripts, word embeddings and search results."""
