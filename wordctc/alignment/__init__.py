"""Aligning a transcript that has no times with a recording of any length."""
