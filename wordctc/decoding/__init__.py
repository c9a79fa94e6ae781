"""Searches and rescoring: arrays in, words out."""
