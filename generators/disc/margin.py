"""What lies on and beyond the disc's edge, as factors on the picture."""

import cv2
import numpy as np

from fundusbench.core.case import Floats

from ..noise import retinal_noise
from .outline import Outline
from .record import DiscRecord

_SCLERA = np.array([0.12, 0.38, 0.45], np.float32)  # change of log RGB where the pigment has gone
_RING = np.array([0.1, 0.4, 0.3], np.float32)
_PIGMENT = np.array([-0.22, -0.12, -0.05], np.float32)


def margin(
    outline: Outline, drawn: DiscRecord, dimming: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """The atrophy, which lies under the disc, and the rings over its edge."""
    places, x, y = outline.places, outline.x, outline.y
    # Pigment that has been disturbed lies in clumps.
    clumps = (0.7 * retinal_noise(places, 0.3, rng) + 0.3 * retinal_noise(places, 0.06, rng)).clip(-1, 2)
    atrophy = _atrophy(x, y, drawn["atrophy"], clumps, _SCLERA - np.log(dimming, dtype=np.float32), rng)
    # Elschnig's ring is a thin line of sclera. Outside it, stretches of the edge carry pigment.
    distance, temporal = np.hypot(x, y), (0.55 + 0.5 * x).clip(0)
    uneven = (1 + 0.6 * retinal_noise(places, 0.6, rng)).clip(0)
    ring = np.exp(-(((distance - 0.93) / 0.075) ** 2)) * temporal * uneven * drawn["ring"]
    pigment = np.exp(-(((distance - 1.07) / 0.07) ** 2)) * temporal * (1.5 - uneven).clip(0)
    pigment *= 0.8 + 0.8 * clumps
    return atrophy, 1 + ring[..., None] * _RING + (drawn["pigment"] * pigment)[..., None] * _PIGMENT


def _atrophy(
    x: Floats, y: Floats, width: float, clumps: Floats, sclera: Floats, rng: np.random.Generator
) -> Floats:
    """A pale, mottled crescent on the temporal side, edged with pigment: a factor on the background."""
    distance = np.hypot(x, y)
    temporal = ((1 + x / np.maximum(distance, 0.01)) / 2) ** 1.5
    mottle = cv2.resize(
        rng.standard_normal((22, 22), np.float32), x.shape[::-1], interpolation=cv2.INTER_CUBIC
    )
    beyond = distance - 1.03 - np.float32(width) * temporal * (1 + 0.12 * mottle) + 0.015 * clumps
    bare = (0.5 - beyond / 0.1).clip(0, 1) * (0.8 + 0.15 * mottle - 0.16 * clumps)
    ring = np.exp(-(((beyond - 0.06) / 0.09) ** 2)) * temporal * (0.4 - 0.25 * mottle + 0.35 * clumps)
    return np.exp(np.float32(min(1, width * 6)) * (bare[..., None] * sclera + ring[..., None] * _PIGMENT))
