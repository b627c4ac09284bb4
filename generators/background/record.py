"""What is drawn of a background."""

from typing import TypedDict


class BackgroundRecord(TypedDict):
    """The knobs of `Background` as drawn; `weights` add up to 1."""

    pigment: float
    texture: float
    choroid: float
    fibres: float
    macula: float
    reflex: float
    seed: str
    weights: list[float] | None
