"""What 7 px tiles cannot carry: the choroid's long bands and the nerve fibres' striation."""

import cv2
import numpy as np

from fundusbench.core.case import Floats
from fundusbench.generators.fibres import opened
from fundusbench.generators.frame import Frame
from fundusbench.generators.traits import FOVEA_DISTANCE

CHOROID_CELL = 0.05  # mm per pixel; the bands are blurred by the pigment above them
_BANDS = ((260, 4), (700, 2), (500, 1))  # how many, and how many cells wide


def choroid(frame: Frame, rng: np.random.Generator) -> Floats:
    """Bright winding bands that drain outward and are hidden under the macula; unit deviation."""
    layers = np.zeros(frame.shape, np.float32)
    for count, thickness in _BANDS:
        starts = FOVEA_DISTANCE / 2 + 13 * np.sqrt(rng.random(count)) * np.exp(2j * np.pi * rng.random(count))
        outward = np.angle(starts - FOVEA_DISTANCE * 0.7)
        swirl = (
            0.5
            * np.sin(starts.real * 0.7 + rng.uniform(0, 7))
            * np.sin(starts.imag * 0.7 + rng.uniform(0, 7))
        )
        headings = (outward + swirl + rng.normal(0, 0.75 - 0.1 * thickness, count))[:, None]
        headings = headings + rng.normal(0, 0.27, (count, 6 + 3 * thickness)).cumsum(axis=1)
        pixels = frame.to_pixels(starts[:, None] + 0.17 * np.exp(1j * headings).cumsum(axis=1))
        lines = (np.stack([pixels.real, pixels.imag], axis=-1) * 16).astype(np.int32)
        layer = np.zeros(frame.shape, np.uint8)
        cv2.polylines(layer, list(lines), False, 1, thickness, cv2.LINE_8, 4)
        layers += cv2.GaussianBlur(layer.astype(np.float32), (0, 0), 0.6 + 0.15 * thickness)
    bands = np.tanh(layers)
    bands -= cv2.blur(bands, (25, 25))
    patches = cv2.resize(
        rng.normal(0, 0.35, (4, 5)).astype(np.float32), frame.shape[::-1], interpolation=cv2.INTER_CUBIC
    )
    bands *= np.exp(patches) * (1.1 - np.exp(-((np.abs(frame.places() - FOVEA_DISTANCE) / 4) ** 2)))
    return bands / bands.std()


def striation(frame: Frame, rng: np.random.Generator) -> Floats:
    """Fine streaks along the fibres, strongest in the arcuate bundles; unit deviation there."""
    coarse = frame.with_cell(0.1)
    coordinates = opened(coarse.places())
    bundle, along = np.abs(np.angle(coordinates)), np.abs(coordinates)
    strength = (0.35 + np.exp(-(((bundle - 2.0) / 0.55) ** 2))) * np.exp(-along / 0.7) * 1.4
    # Bundles widen as they fan out, so streaks are addressed by angle and stay near the pixel's size.
    size = frame.shape[::-1]
    streaks = rng.standard_normal((48, 520), np.float32)
    across = cv2.resize(bundle * np.float32(1.1 * frame.scale), size)
    down = cv2.resize(along * 9 + np.tanh(coordinates.imag * 20) * 2 + 4, size)
    return cv2.remap(streaks, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP) * cv2.resize(
        strength, size
    )
