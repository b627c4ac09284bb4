"""What a measure of a labelled picture is."""

from dataclasses import dataclass
from typing import Any

from fundusbench.core.case import LESION_KINDS

from ..traits import TEXTURE_CELLS, WIDTH_QUANTILES, WIDTHS

Readings = dict[str, Any]  # a number or table per measure; NaN where the picture cannot show it

AXES = {
    "channel": 3,  # red, green, blue
    "colour": 2,  # red and blue, each beside green
    "kind": 2,  # artery, vein
    "direction": 2,  # right, down
    "layer": 2,  # fine texture, which lies at the surface, and coarse texture from the depth
    "signal": 2,  # brightness, colour
    "band": 3,  # the three finest octaves of the pixel grid
    "station": 7,  # places across a vessel
    "percentile": 3,
    "width": len(WIDTHS),
    "quantile": len(WIDTH_QUANTILES),
    "scale": len(TEXTURE_CELLS),
    "lesion": len(LESION_KINDS),
}


@dataclass(frozen=True)
class Measure:
    """It is taken in the same way from a photograph and from a phantom, so its biases cancel.

    Most are logarithms, which makes their response to a trait about the same in every eye.

    Attributes:
        tolerance: A gap of this size is about what chance gives between two phantoms of one eye.
        axes: Names in `AXES`, one for each axis of a table.
    """

    meaning: str
    tolerance: float
    axes: str = ""

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(AXES[axis] for axis in self.axes.split())
