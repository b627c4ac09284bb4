"""The gloss of a young retina, whose inner surface mirrors the flash where it slopes just enough.

The flash is a ring round the lens, so level retina sends none of it back. Vessels lift the surface and the
fovea is a pit, and their slopes shine: in ribbons beside the vessels, and in a ring round the macula.
"""

import cv2
import numpy as np

from fundusbench.core.case import Floats
from fundusbench.core.kernels import njit

from ..frame import Frame, Places
from ..noise import SAMPLES_PER_CELL, retinal_noise, sample, shared_table
from ..traits import FOVEA_DISTANCE
from .halo import spread
from .tree import Tree

_CELL = 0.08  # mm per pixel
_COLOUR = np.array([0.75, 1.0, 0.45], np.float32)  # in grey levels; measured on CHASE_DB1
_FAINTEST = 0.01  # under half a grey level
_SPREAD = 0.16  # mm over which the surface falls beside a vessel
_ONSET = 0.4  # the share of the mirroring slope from which the surface begins to shine
_SPECKLE = 0.04  # mm


def add_sheen(image: Floats, tree: Tree, frame: Frame, strength: float, rng: np.random.Generator) -> None:
    """Brighten the image in place."""
    if strength < _FAINTEST:
        return
    slope = cv2.resize(_slope(tree, frame.with_cell(_CELL), rng), frame.shape[::-1])
    origin = frame.to_retina(0j) + complex(*rng.uniform(0, 9, 2))
    right, down = (frame.to_retina(step) - frame.to_retina(0j) for step in (1 + 0j, 1j))
    steps = np.array([origin, right, down], np.complex64) * np.float32(SAMPLES_PER_CELL / _SPECKLE)
    _brighten(image, slope, shared_table(), steps, 0.45 * strength, min(_SPECKLE * frame.scale / 1.5, 1))


def _slope(tree: Tree, grid: Frame, rng: np.random.Generator) -> Floats:
    """The surface's slope, over the one that mirrors the flash."""
    height = spread(tree, 0.75 * np.minimum(tree.widths, 0.08) ** 1.5, grid, _SPREAD)
    places = grid.with_cell(2 * _CELL).places()
    from_fovea = np.abs((places.real - FOVEA_DISTANCE) / 1.12 + 1j * places.imag)
    relief = 0.12 * np.tanh((from_fovea - rng.uniform(0.9, 1.3)) / 0.4) * rng.uniform(0.6, 1.2)
    relief += 0.065 * retinal_noise(places, 1.2, rng) + 0.016 * retinal_noise(places, 0.4, rng)
    # The gloss comes in patches, fades in the periphery, and spares the disc.
    zone = np.exp(0.28 * retinal_noise(places, 1.4, rng) - (np.abs(places - 3.3) / 7) ** 4)
    zone *= (1.5 * np.abs(places) - 1.4).clip(0, 1)
    height += cv2.resize(relief.astype(np.float32), grid.shape[::-1], interpolation=cv2.INTER_CUBIC)
    across, down = (cv2.Sobel(height, -1, *order, scale=2.2 / (8 * _CELL)) for order in ((1, 0), (0, 1)))
    return cv2.magnitude(across, down) * cv2.resize(zone, grid.shape[::-1])


@njit(cache=True, fastmath=True, error_model="numpy")
def _brighten(
    image: Floats, slope: Floats, noise: Floats, steps: Places, strength: float, resolved: float
) -> None:
    origin, right, down = steps
    for y in range(slope.shape[0]):
        for x in range(slope.shape[1]):
            if slope[y, x] > _ONSET - 0.15:
                # The surface is rough, so the gloss glitters and has ragged edges.
                place = origin + np.float32(x) * right + np.float32(y) * down
                rough = resolved * min(sample(noise, place.real, place.imag), 2)
                lit = min(max((slope[y, x] + 0.06 * rough - _ONSET) / (1 - _ONSET), 0.0), 1.0)
                light = strength * lit * lit * (3 - 2 * lit) * (1 + 0.12 * rough) * max(image[y, x, 1], 0.0)
                for channel in range(3):
                    image[y, x, channel] += light * _COLOUR[channel]
