"""What a measure of appearance means."""

from dataclasses import dataclass

CHANNELS = {"r": "red", "g": "green", "b": "blue"}


@dataclass(frozen=True)
class Measure:
    """A measure's family (`morphology`, `contrast`, `colour` or `texture`), and its label and unit in tables."""

    family: str
    label: str
    unit: str
