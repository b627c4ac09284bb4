"""From the words on a command line to a typed, checked config, and back to YAML."""
