"""Measures docs/evidence.md again: `python -m scripts.evidence --help`."""
