"""Registers the built-in data sets."""
