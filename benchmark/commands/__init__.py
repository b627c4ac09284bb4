"""One module per command: its `Config` dataclass and its `main`. The first docstring line is its help."""
