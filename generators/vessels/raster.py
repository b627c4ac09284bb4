"""Vessels onto pixels: their shade with sub-pixel edges, and their masks from the same curves."""

import numpy as np
from numpy.typing import NDArray

from fundusbench.core.case import Floats, Mask
from fundusbench.core.kernels import njit
from fundusbench.generators.frame import Frame, Places
from fundusbench.generators.vessels.tree import Indices, Tree

ARTERY, VEIN, CENTRE_LINE = 1, 2, 4
_STRIP = 32  # rows shaded at a time, so that the bookkeeping stays in the cache


def shade(image: Floats, tree: Tree, frame: Frame, colours: Floats, reflex: Floats) -> None:
    """Darken the image in place. Per point, `colours` is the light taken in RGB and `reflex` its dip."""
    radii = tree.widths * frame.scale / 2
    # The edge is as soft as a round tube's shadow, the vessel's depth and the pixel's area make it together.
    ramps = 2.2 * np.sqrt((0.2 * radii) ** 2 + (tree.softness * frame.scale) ** 2 + 1 / 12)
    _shade(
        image, frame.to_pixels(tree.places), tree.parents, radii, ramps, colours.astype(np.float32), reflex
    )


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
    reflex: Floats,
) -> None:
    height, width, _ = image.shape
    reach = radii + ramps
    tops = np.minimum(pixels.imag, pixels.imag[parents]) - reach
    bottoms = np.maximum(pixels.imag, pixels.imag[parents]) + reach
    # A pixel belongs to the point that darkens it most, the nearer one if they are alike.
    claims, distances = np.zeros((_STRIP, width), np.float32), np.zeros((_STRIP, width), np.float32)
    owners = np.zeros((_STRIP, width), np.int32)
    for first in range(0, height, _STRIP):
        rows = min(_STRIP, height - first)
        for point in np.flatnonzero((bottoms >= first) & (tops < first + rows)):
            start, end = pixels[parents[point]] - 1j * first, pixels[point] - 1j * first
            radius, ramp, limit = radii[point], ramps[point], reach[point]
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
                    dip = reflex[point] * _ramp(1 - 2 * distance / (0.45 * radii[point] + 0.8))
                    cover = _cover(distance, radii[point], ramps[point]) * (1 - dip)
                    for channel in range(3):
                        image[first + y, column, channel] *= 1 - cover * colours[point, channel]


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
