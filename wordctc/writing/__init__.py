"""Transcripts as people and programs read them: style, turns, subtitles and output formats."""
