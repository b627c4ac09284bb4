"""The fundus without disc or vessels."""

from fundusbench.generators.background.stage import Background

__all__ = ["Background"]
