"""Utterances, and the files and corpora that list them."""
