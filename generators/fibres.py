"""The course of the nerve fibres, which arcades, striation and flame haemorrhages all follow.

The square root of the offset to the fovea opens the retina along its temporal raphe. Straight rays from
the disc in that plane are arcs round the macula on the retina, much as Jansonius et al. (2009) traced them.
"""

import numpy as np

from fundusbench.core.case import Floats

from .frame import Places
from .traits import FOVEA_DISTANCE

DISC_ROOT = FOVEA_DISTANCE**0.5  # where the square root puts the disc


def opened(places: Places) -> Places:
    """Fibre coordinates: the angle names the bundle (±π runs to the fovea), the modulus is how far along."""
    # By parts, since NumPy's complex root is many times slower.
    offsets = FOVEA_DISTANCE - places
    modulus = np.abs(offsets)
    real, imaginary = (np.sqrt(np.maximum(modulus + sign * offsets.real, 0) / 2) for sign in (1, -1))
    return real - DISC_ROOT + 1j * np.copysign(imaginary, offsets.imag)


def fibre_direction(places: Places) -> Places:
    """Unit vectors along the fibres, away from the disc."""
    coordinates = opened(places)
    course = -(coordinates + DISC_ROOT) * coordinates + 1e-9
    return course / np.abs(course)


def fibre_thickness(places: Places) -> Floats:
    """About 1 in the arcuate bundles beside the disc, falling to 0 in the periphery and at the fovea."""
    coordinates = opened(places)
    arcuate = np.exp(-(((np.abs(np.angle(coordinates)) - 1.9) / 0.8) ** 2))
    return (0.45 + 0.55 * arcuate) * np.exp(-((np.abs(coordinates) / (0.9 + 0.6 * arcuate)) ** 2))
