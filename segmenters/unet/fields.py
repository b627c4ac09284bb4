"""Random fields that training pictures are varied with. They are made once, and cut at random places."""

import cv2
import numpy as np

from fundusbench.core.case import Floats

_SIDE = 1024


def smooth_field(rng: np.random.Generator, sigma: float, channels: int = 1) -> Floats:
    """Gaussian noise with a grain of `sigma` pixels and a deviation of 1."""
    coarse = max(1, int(sigma / 2))
    white = rng.standard_normal((_SIDE // coarse, _SIDE // coarse, channels), np.float32)
    field = cv2.GaussianBlur(white, (0, 0), sigma / coarse)
    field = cv2.resize(field, (_SIDE, _SIDE), interpolation=cv2.INTER_CUBIC)
    return field / field.std()


def clutter_field(rng: np.random.Generator, size: float, stretch: int = 1, rarity: float = 1.4) -> Floats:
    """Clusters of ragged spots in [0, 1], like exudates or haemorrhages.

    Args:
        size: Of a spot's grain, in pixels.
        stretch: Above 1, the spots are streaks, like flame haemorrhages or the choroid's vessels.
        rarity: In deviations. The lower it is, the more of the field the spots cover.
    """
    spots = cv2.resize(smooth_field(rng, size)[:, : _SIDE // stretch], (_SIDE, _SIDE))
    height = spots + 0.25 * smooth_field(rng, size / 3 + 0.5) + 0.6 * smooth_field(rng, 30)
    return cv2.GaussianBlur(np.clip((height - rarity) * 1.2, 0, 1), (0, 0), 0.8)


def cut(field: Floats, side: int, rng: np.random.Generator) -> Floats:
    top, left = rng.integers(_SIDE - side + 1, size=2)
    return field[top : top + side, left : left + side]
