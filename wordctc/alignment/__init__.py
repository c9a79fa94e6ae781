"""Placing an untimed transcript on a recording of any length."""
