"""Recipes, the one training loop, and the tasks that it runs."""
