"""Whisper's own decoder."""
