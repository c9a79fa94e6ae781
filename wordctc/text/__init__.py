"""Typed words to spellings."""
