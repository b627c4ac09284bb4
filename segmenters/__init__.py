"""Algorithms under test, and adapters for the user's own."""
