"""The speed benchmark: `python -m scripts.speed --help`."""
