"""Signs of disease, each with a severity and a mask."""

from fundusbench.generators.lesions.stage import Lesions

__all__ = ["Lesions"]
