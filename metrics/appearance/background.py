"""The part of a photograph that shows neither vessels nor the aperture's edge."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from fundusbench.core.case import Floats, Image, Mask
from fundusbench.core.fov import fov_circle

# In shares of the field's diameter: how far a vessel's blur and the aperture's shadow reach.
VESSEL_MARGIN = 0.002
RIM_MARGIN = 0.015

Layers = NDArray[np.float32]

_BINOMIAL = np.array([1, 4, 6, 4, 1], np.float32) / 16


def field_diameter(fov: Mask) -> float:
    return 2 * fov_circle(fov)[2]


def inside_rim(fov: Mask, diameter: float, margin: float = RIM_MARGIN) -> Mask:
    """The field of view without a margin at its edge. Where the frame cuts it off, it has no edge."""
    step = max(1, int(diameter / 400))
    side = 2 * max(1, round(margin * diameter / step)) + 1
    small = cv2.erode(
        fov[::step, ::step].astype(np.uint8), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
    )
    return cv2.resize(small, fov.shape[::-1], interpolation=cv2.INTER_NEAREST).view(bool)


def clear_background(fov: Mask, vessels: Mask, diameter: float) -> Mask:
    """The pixels that are away from the vessels and from the rim."""
    side = 2 * max(2, round(VESSEL_MARGIN * diameter)) + 1
    near = cv2.dilate(vessels.astype(np.uint8), np.ones((side, side), np.uint8))
    return inside_rim(fov, diameter) & (near == 0)


def weighted_pyramid(image: Image, clear: Mask) -> Iterator[tuple[Layers, Layers]]:
    """Yield each level of a Gaussian pyramid, and the same level blurred, without end.

    A level holds R, G and B times a weight, and then the weight, which is 0 outside `clear`. Dividing by it
    fills the vessels from their surroundings, so nothing of them leaks (normalised convolution). The pixel
    (x, y) of level k lies at (x·2^k, y·2^k) in the image.
    """
    layers = cv2.cvtColor(image, cv2.COLOR_RGB2RGBA)
    level = cv2.bitwise_and(layers, layers, mask=clear.view(np.uint8)).astype(np.float32)
    level[..., 3] /= 255
    while True:
        blurred = cv2.sepFilter2D(level, -1, _BINOMIAL, _BINOMIAL)
        yield level, blurred
        level = np.ascontiguousarray(blurred[::2, ::2])


def unweight(layers: Floats) -> Floats:
    """The colours (..., 3) in samples (..., 4) of a pyramid's level."""
    return layers[..., :3] / np.maximum(layers[..., 3:], np.float32(1e-6))
