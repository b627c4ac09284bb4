"""What is drawn of a disc: from the atlas, or from the thesis's tables."""

from typing import TypedDict

import numpy as np

from fundusbench.core.disc_model import plateau_radius

from ..background.colour_map import PEDESTAL
from ..stage import Eye

THESIS_PIXELS_PER_MM = 208  # HRF's


class Shape(TypedDict):
    radius: float  # mm
    edge: float  # a in equation 3.11
    cdr: float
    wobble: float  # the contour's amplitude, in radii
    omega: float  # the contour's lobes
    ring: float  # strength of the scleral ring
    pigment: float  # strength of the pigment outside it
    pallor: float  # how much paler the temporal edge is than the middle
    rim: list[float]  # RGB, over the surroundings' or, in the thesis's setting, in grey levels
    cup: list[float]  # RGB over the rim's


class DiscRecord(Shape):
    """The disc's shape and colours, and the knobs of `Disc` as drawn."""

    size: float
    tilt: float
    atrophy: float
    seed: str


def from_atlas(eye: Eye, rng: np.random.Generator) -> Shape:
    traits = eye.traits
    return {
        "radius": float(traits["disc_radius"]),
        "edge": float(traits["disc_edge"]),
        "cdr": float(traits["cdr"]),
        "wobble": rng.uniform(0.005, 0.025),
        "omega": 0.5 + rng.lognormal(0.382, 0.324),
        "ring": rng.uniform(0.1, 0.45),
        "pigment": rng.uniform(0, 0.9),
        "pallor": float(traits["pallor"]),
        "rim": traits["disc_gain"].tolist(),
        "cup": traits["cup_gain"].tolist(),
    }


def table_3_6(rng: np.random.Generator) -> Shape:
    """Blue follows green in the proportion of Table 3.4's means, since Table 3.7 gives a blue cup."""
    edge = rng.lognormal(-3.919, 2.42e-5)
    radius = plateau_radius(edge, rng.lognormal(4.547, 0.188))
    red, green, bell = rng.normal(252.941, 5.545), rng.uniform(71, 93), rng.normal(67.355, 11.041)
    blue, blue_bell = green * 51.696 / 98, bell * 45.759 / 69.054
    return {
        "radius": radius / THESIS_PIXELS_PER_MM,
        "edge": edge,
        "cdr": rng.normal(103.052, 6.929) * np.log(2) ** 0.5 / radius,
        "wobble": rng.uniform(30, 40) / radius,
        "omega": rng.lognormal(0.382, 0.324),
        "ring": 0.0,
        "pigment": 0.0,
        "pallor": 0.16,
        "rim": [red + PEDESTAL, green + PEDESTAL, blue + PEDESTAL],
        "cup": [1.0, 1 + bell / (green + PEDESTAL), 1 + blue_bell / (blue + PEDESTAL)],
    }
