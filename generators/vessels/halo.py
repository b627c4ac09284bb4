"""The soft shadow round the vessels, where translucent tissue spreads the blood's colour."""

import cv2
import numpy as np

from fundusbench.core.case import Floats
from fundusbench.core.kernels import njit

from ..frame import Frame, Places
from .shade import on_disc
from .tree import Tree

_CELL = 0.08  # mm per pixel
_SPREAD = 0.11  # mm
_ON_DISC = 0.4  # its thick fibres spread this much more of the shadow
_TINT = np.array([0.25, 1.0, 0.7], np.float32)


def add_halo(image: Floats, tree: Tree, frame: Frame, strength: float) -> None:
    """Darken the image in place, by this share of the light that the vessels nearby take."""
    taken = tree.widths * tree.contrast * (strength + _ON_DISC * on_disc(tree.places / 0.8))
    _darken(image, cv2.resize(spread(tree, taken, frame.with_cell(_CELL), _SPREAD), frame.shape[::-1]))


def spread(tree: Tree, values: Floats, grid: Frame, sigma: float) -> Floats:
    """Values per mm of vessel as values per mm² of retina, blurred by `sigma` mm."""
    sums = np.zeros(grid.shape, np.float32)
    _add(sums, grid.to_pixels(tree.places), values * tree.steps * grid.scale**2)
    return cv2.GaussianBlur(sums, (0, 0), sigma * grid.scale)


@njit(cache=True, fastmath=True)
def _add(sums: Floats, pixels: Places, values: Floats) -> None:
    height, width = sums.shape
    for point in range(len(pixels)):
        row, column = round(pixels[point].imag), round(pixels[point].real)
        if 0 <= row < height and 0 <= column < width:
            sums[row, column] += values[point]


@njit(cache=True, fastmath=True)
def _darken(image: Floats, taken: Floats) -> None:
    pixels, shares = image.reshape(-1), taken.reshape(-1)
    for pixel in range(len(shares)):
        for channel in range(3):
            pixels[3 * pixel + channel] *= (
                np.float32(1) - min(shares[pixel], np.float32(0.5)) * _TINT[channel]
            )
