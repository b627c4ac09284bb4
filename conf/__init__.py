"""Hydra's YAML: defaults, presets and named experiments."""
