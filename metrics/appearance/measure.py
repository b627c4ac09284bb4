"""What a measure of appearance means."""

from dataclasses import dataclass

CHANNELS = {"r": "red", "g": "green", "b": "blue"}


@dataclass(frozen=True)
class Measure:
    """The family is `morphology`, `contrast`, `colour` or `texture`; label and unit are for tables."""

    family: str
    label: str
    unit: str
