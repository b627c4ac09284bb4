"""Where the disc and its cup lie."""

import math
from typing import NamedTuple

import numpy as np

from fundusbench.core.case import Floats
from fundusbench.core.disc_model import contour_shift, cup, plateau, plateau_radius

from ..frame import Places
from ..noise import retinal_noise
from .record import DiscRecord

_CUP_EDGE = 0.02


class Outline(NamedTuple):
    """For each pixel near the disc. Distances are in its radii.

    Attributes:
        x: Towards the fovea, without the disc's tilt and lobes, so that its edge is a circle in `x` and `y`.
        cup_x: The same from the cup's centre.
        on_disc: From 0 outside to 1 inside, and a half on the edge; `in_cup` likewise.
    """

    places: Places
    x: Floats
    y: Floats
    cup_x: Floats
    on_disc: Floats
    in_cup: Floats


def outline_of(places: Places, drawn: DiscRecord, thesis: bool, rng: np.random.Generator) -> Outline:
    x, y = places.real / np.float32(1 - drawn["tilt"]), places.imag
    shift = contour_shift(x, y, drawn["wobble"], drawn["omega"])
    x, y, cdr = x + shift, y + shift, drawn["cdr"]
    on_disc, spread = _height(x, y, drawn["edge"], 1.0), cdr / math.sqrt(math.log(2))
    # The cup lies temporal of the centre, as far as the rim leaves room.
    cup_x = x - np.float32(0.2 * (1 - cdr))
    if thesis:
        return Outline(places, x, y, cup_x, on_disc, cup(cup_x, y, 1.0, spread))
    # Few nerve fibres cross the temporal edge, so it is the sharper one.
    on_disc = _steepened(on_disc, 1.6 + 0.8 * (1 + x.clip(-1, 1)) ** 1.5)
    cup_x = cup_x + np.float32(0.08 * cdr) * retinal_noise(places, 0.45, rng)
    in_cup = 0.6 * cup(cup_x, y, 1.0, spread) + 0.4 * _height(cup_x, y, _CUP_EDGE, cdr)
    return Outline(places, x, y, cup_x, on_disc, in_cup)


def _height(x: Floats, y: Floats, edge: float, radius: float) -> Floats:
    """Equation 3.11 from 0 outside to 1 in the centre, at half height on `radius`."""
    return plateau(x, y, 1 / edge, edge, radius / plateau_radius(edge, 1.0)) * np.float32(edge * (1 + edge))


def _steepened(height: Floats, power: Floats) -> Floats:
    """A steeper step with its half height in the same place."""
    high, low = (part.clip(1e-4, 1) ** power for part in (height, 1 - height))
    return high / (high + low)
