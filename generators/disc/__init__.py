"""The optic disc: Fiorini's plateau and cup, with tilt and peripapillary atrophy."""

from .stage import Disc

__all__ = ["Disc"]
