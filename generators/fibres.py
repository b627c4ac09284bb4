"""The course of the nerve fibres, which arcades, striation and flame haemorrhages all follow.

The square root of the offset to the fovea opens the retina along its temporal raphe. Straight rays from
the disc in that plane are arcs round the macula on the retina, much as Jansonius et al. (2009) traced them.
"""

import numpy as np

from fundusbench.generators.frame import Places
from fundusbench.generators.traits import FOVEA_DISTANCE

_DISC = FOVEA_DISTANCE**0.5


def opened(places: Places) -> Places:
    """Fibre coordinates: the angle names the bundle (±π runs to the fovea), the modulus is how far along."""
    return np.sqrt(FOVEA_DISTANCE - places) - _DISC


def closed(coordinates: Places) -> Places:
    """The inverse of `opened`."""
    return FOVEA_DISTANCE - (coordinates + _DISC) ** 2


def fibre_direction(places: Places) -> Places:
    """Unit vectors along the fibres, away from the disc."""
    coordinates = opened(places)
    return np.exp(1j * np.angle(-(coordinates + _DISC) * coordinates))
