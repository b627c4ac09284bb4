"""The vessels' way over the disc: up from the cup's floor, round its edge, and across the rim."""

import numpy as np

from fundusbench.core.case import Floats, Mask

from ..frame import Places
from ..noise import retinal_noise
from ..traits import Traits
from .strands import Strands


def over_the_cup(
    places: Places, veins: Mask, strands: Strands, traits: Traits, rng: np.random.Generator
) -> Places:
    """The places with their bends on the disc, which look tight since the cup's wall is steep."""
    radius = float(traits["disc_radius"])
    near = np.flatnonzero(np.abs(places) < 1.6 * radius)
    here, kind = places[near] / radius, veins[near].astype(int)
    # The floor lies temporal of the edge that they climb, so each root ends in a hook. The vein's is longer.
    hooks = rng.gamma(2.5, (0.04, 0.09)) * np.exp(1j * rng.normal(0, 0.7, 2))
    shifts = hooks[kind] * np.exp(-strands.arc[near] / 0.17)

    def field(cell: float) -> Floats:
        """Noise that the vessels of one kind share, so that they do not cross."""
        return retinal_noise((here + 10 * kind)[None], cell, rng)[0]

    # Where they cross the cup's edge they step sideways, as a bayonet does.
    beyond = np.abs(here - 0.1) - min(float(traits["cdr"]), 0.75)
    step = np.tanh(beyond / 0.09) * np.exp(-((beyond / 0.3) ** 2)) * np.minimum(np.abs(here) / 0.4, 1)
    shifts += 0.04 * field(0.8) * step * 1j * np.exp(1j * np.angle(here - 0.1))
    shifts += 0.045 * (field(0.4) + 1j * field(0.4)) * np.exp(-((np.abs(here) / 0.85) ** 4))
    moved = places.copy()
    moved[near] += radius * shifts
    return moved
