"""Vessels onto pixels: their shade with sub-pixel edges, and their masks from the same curves."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from fundusbench.core.case import Floats, Mask
from fundusbench.core.kernels import njit

from ..background.colour_map import PEDESTAL
from ..frame import Frame, Places
from ..noise import SAMPLES_PER_CELL, sample, shared_table
from .tree import Indices, Tree

ARTERY, VEIN, CENTRE_LINE = 1, 2, 4
_STRIP = 32  # rows shaded at a time, so that the bookkeeping stays in the cache
_SPECKLE = 0.024  # mm; the reflex glitters, since the vessel's wall is rough
# The atlas gives the red and blue that blood takes over levels with a pedestal, since either may be black.
_PEDESTALS = np.array([PEDESTAL, 0, PEDESTAL], np.float32)

_OPACITY = np.array([0.6, 1, 1], np.float32)


class Reflex(NamedTuple):
    """The bright line along vessels.

    Attributes:
        strength: Per point, the share of the green light taken that it gives back.
        width: Its reach, in radii.
        tint: Its red and blue light over its green.
    """

    strength: Floats
    width: float
    tint: Floats


def shade(image: Floats, tree: Tree, frame: Frame, colours: Floats, reflex: Reflex, around: Floats) -> None:
    """Darken the image in place. Per point, `colours` is the light taken, and `around` the light nearby."""
    radii = tree.widths * frame.scale / 2
    # The pixel's area softens the edge further.
    ramps = 2.2 * np.sqrt((tree.softness * frame.scale) ** 2 + 1 / 12)
    pixels = frame.to_pixels(tree.places)
    # A reflex thinner than a pixel is spread over one, or it would break into dashes.
    spread = np.sqrt((reflex.width * radii) ** 2 + 1.2**2)
    lines = np.c_[reflex.strength * reflex.width * radii / spread, spread]
    light = np.array([reflex.tint[0], 1, reflex.tint[1]], np.float32)
    speckle = (
        shared_table(),
        SAMPLES_PER_CELL / (_SPECKLE * frame.scale),
        0.22 * min(_SPECKLE * frame.scale / 2, 1),
    )
    tables = (table.astype(np.float32) for table in (radii, ramps, colours, lines, light, around))
    _shade(image, pixels.astype(np.complex64), tree.parents, *tables, *speckle)


def surroundings(image: Floats, tree: Tree, frame: Frame) -> Floats:
    """The mean colour near each point."""
    pixels, scale = frame.to_pixels(tree.places), frame.scale
    step = max(1, int(0.07 * scale))
    smooth = cv2.blur(image[::step, ::step], (2 * round(0.2 * scale / step) + 1,) * 2)
    rows, columns = (
        np.round(axis / step).astype(int).clip(0, side - 1)
        for axis, side in zip((pixels.imag, pixels.real), smooth.shape, strict=False)
    )
    return smooth[rows, columns]


def label(tree: Tree, frame: Frame, maps: bool = True) -> tuple[NDArray[np.uint8], Floats]:
    """Per pixel in the field: the flags `ARTERY`, `VEIN` and `CENTRE_LINE`, and maps of width and contrast.

    Where vessels cross, the maps are those of the wider one.
    """
    flags, values = np.zeros(frame.shape, np.uint8), np.zeros((2 * maps, *frame.shape), np.float32)
    radii = tree.widths * frame.scale / 2
    _label(
        flags,
        values,
        frame.fov(),
        frame.to_pixels(tree.places),
        tree.parents,
        radii,
        tree.contrast,
        tree.veins,
    )
    return flags, values


@njit(cache=True, inline="always")
def _box(start: complex, end: complex, reach: float, height: int, width: int) -> tuple[int, int, int, int]:
    top, bottom = min(start.imag, end.imag) - reach, max(start.imag, end.imag) + reach
    left, right = min(start.real, end.real) - reach, max(start.real, end.real) + reach
    return (
        max(int(np.ceil(top)), 0),
        min(int(np.floor(bottom)) + 1, height),
        max(int(np.ceil(left)), 0),
        min(int(np.floor(right)) + 1, width),
    )


@njit(cache=True, fastmath=True, inline="always")
def _distance_squared(x: int, y: int, start: complex, end: complex) -> float:
    dx, dy, px, py = end.real - start.real, end.imag - start.imag, x - start.real, y - start.imag
    along = min(max((px * dx + py * dy) / (dx * dx + dy * dy + 1e-12), 0.0), 1.0)
    return (px - along * dx) ** 2 + (py - along * dy) ** 2


@njit(cache=True, fastmath=True, inline="always")
def _ramp(t: float) -> float:
    t = min(max(0.5 + 0.5 * t, 0.0), 1.0)
    return t * t * (3 - 2 * t)


@njit(cache=True, fastmath=True, error_model="numpy")
def _shade(
    image: Floats,
    pixels: Places,
    parents: Indices,
    radii: Floats,
    ramps: Floats,
    colours: Floats,
    reflexes: Floats,
    reflex_light: Floats,
    around: Floats,
    noise: Floats,
    fineness: float,
    glitter: float,
) -> None:
    height, width, _ = image.shape
    # A pixel belongs to the point that darkens it most, the nearer one if they are alike.
    claims, distances = np.empty((_STRIP, width), np.float32), np.empty((_STRIP, width), np.float32)
    owners, claims[:] = np.empty((_STRIP, width), np.int32), 0
    lowest, highest = radii.copy(), radii.copy()
    for point, parent in enumerate(parents):
        own, other, limit = pixels[point].imag, pixels[parent].imag, radii[point] + ramps[point]
        lowest[point], highest[point] = min(own, other) - limit, max(own, other) + limit
    for first in range(0, height, _STRIP):
        rows = min(_STRIP, height - first)
        for point in range(len(pixels)):
            if (highest[point] < first) | (lowest[point] >= first + rows):
                continue
            start, end = pixels[parents[point]] - 1j * first, pixels[point] - 1j * first
            radius, ramp, limit = radii[point], ramps[point], radii[point] + ramps[point]
            top, bottom, left, right = _box(start, end, limit, rows, width)
            for y in range(top, bottom):
                for column in range(left, right):
                    x = np.uint64(column)
                    distance = np.sqrt(_distance_squared(column, y, start, end))
                    claim = _cover(distance, radius, ramp) * colours[point, 1] * (1 - 0.4 * distance / limit)
                    if claim > claims[y, x]:
                        claims[y, x], distances[y, x], owners[y, x] = claim, distance, point
        for y in range(rows):
            for column in range(width):
                if claims[y, column] > 0:
                    point, distance, claims[y, column] = owners[y, column], distances[y, column], 0
                    dip = reflexes[point, 0] * _ramp(1 - 2 * distance / reflexes[point, 1])
                    cover = _cover(distance, radii[point], ramps[point])
                    grain = sample(noise, column * fineness, (first + y) * fineness)
                    # The fibres in front veil it unevenly, which frays its edges and beads a thin one.
                    cover *= 1 + glitter * grain * (0.6 - 0.45 * cover)
                    dip *= cover * colours[point, 1] * around[point, 1] * (1 + glitter * grain)
                    hidden = min(2.2 * cover * colours[point, 1], 0.65)
                    for channel in range(3):
                        # Blood hides the texture beneath it, but lets much red light through.
                        level, taken = image[first + y, column, channel], cover * colours[point, channel]
                        level += hidden * _OPACITY[channel] * (around[point, channel] - level)
                        level += dip * reflex_light[channel] - taken * (level + _PEDESTALS[channel])
                        image[first + y, column, channel] = level


@njit(cache=True, fastmath=True, inline="always")
def _cover(distance: float, radius: float, ramp: float) -> float:
    """A band seen through a blur. One thinner than the blur keeps its area and loses its depth."""
    return _ramp((radius - distance) / ramp) - _ramp((-radius - distance) / ramp)


@njit(cache=True, fastmath=True, error_model="numpy")
def _label(
    flags: NDArray[np.uint8],
    values: Floats,
    fov: Mask,
    pixels: Places,
    parents: Indices,
    radii: Floats,
    contrast: Floats,
    veins: Mask,
) -> None:
    height, width = flags.shape

    def mark(y: int, x: int, point: int, flag: int) -> None:
        if fov[y, x]:
            flags[y, x] |= flag
            if len(values) and 2 * radii[point] > values[0, y, x]:
                values[0, y, x], values[1, y, x] = 2 * radii[point], contrast[point]

    for point, parent in enumerate(parents):
        start, end, radius = pixels[parent], pixels[point], radii[point]
        kind = VEIN if veins[point] else ARTERY
        # A band covers half of a pixel when it holds the pixel's centre and is half a pixel wide.
        if radius >= 0.25:
            top, bottom, left, right = _box(start, end, radius, height, width)
            for y in range(top, bottom):
                for x in range(left, right):
                    if _distance_squared(x, y, start, end) <= radius * radius:
                        mark(y, x, point, kind)
        steps = int(max(abs(end.real - start.real), abs(end.imag - start.imag))) + 1
        for step in range(steps + 1):
            on_line = start + (end - start) * step / steps
            y, x = round(on_line.imag), round(on_line.real)
            if 0 <= y < height and 0 <= x < width:
                mark(y, x, point, kind | CENTRE_LINE)
