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


def nerve_fibres(frame: Frame, striation: float, sheen: float, rng: np.random.Generator) -> Floats:
    """Fine streaks along the fibres, and a young eye's glossy patches on the arcades and round the macula."""
    coarse = frame.with_cell(0.06)
    places = coarse.places()
    coordinates = opened(places)
    bundle, along = np.angle(coordinates), np.abs(coordinates)
    arcuate = np.exp(-(((np.abs(bundle) - 2.0) / 0.6) ** 2))
    strength = (0.5 + arcuate) * np.exp(-along / 1.1)

    def along_fibres(grid: Frame, across: float, length: float) -> Floats:
        # The angle is folded, since it jumps from π to −π between disc and fovea.
        columns, rows = (
            np.abs(bundle) * np.float32(across),
            along * np.float32(length) + 2 * np.tanh(bundle * (np.pi - np.abs(bundle))) + 3,
        )
        table = rng.standard_normal((48, round(across * np.pi) + 4), np.float32)
        maps = (cv2.resize(axis, grid.shape[::-1]) for axis in (columns, rows))
        return cv2.remap(table, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)

    mottle = cv2.resize(
        rng.standard_normal(frame.with_cell(0.25).shape, np.float32),
        coarse.shape[::-1],
        interpolation=cv2.INTER_CUBIC,
    )
    ring = np.exp(-(((np.abs(places - FOVEA_DISTANCE) - 1.25) / 0.3) ** 2))
    gloss = (
        (along_fibres(coarse, 11, 4) + 0.6 * mottle - 0.5).clip(0, 1.2)
        * (strength * arcuate * 2 + ring)
        * np.float32(sheen)
    )
    strength, gloss = (
        cv2.resize(layer, frame.shape[::-1])
        for layer in (strength * np.float32(striation) + 0.3 * gloss, gloss)
    )
    return along_fibres(frame, min(70, 1.3 * frame.scale), 14) * strength + gloss
