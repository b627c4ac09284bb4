"""Vessels onto pixels: their shade with sub-pixel edges, and their masks from the same curves."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fundusbench.core.case import Floats, Mask
from fundusbench.generators.frame import Frame, Places
from fundusbench.generators.vessels.tree import Indices, Tree

ARTERY, VEIN, CENTRE_LINE = 1, 2, 4


def shade(image: Floats, tree: Tree, frame: Frame, colours: Floats, reflex: Floats) -> None:
    """Darken the image in place. Per point, `colours` is the light taken in RGB and `reflex` its dip."""
    radii = tree.widths * frame.scale / 2
    # The edge is as soft as a round tube's shadow, the vessel's depth and the pixel's area make it together.
    ramps = 2.2 * np.sqrt((0.2 * radii) ** 2 + (tree.softness * frame.scale) ** 2 + 1 / 12)
    _shade(
        image, frame.to_pixels(tree.places), tree.parents, radii, ramps, colours.astype(np.float32), reflex
    )


def label(tree: Tree, frame: Frame) -> tuple[NDArray[np.uint8], NDArray[np.int32]]:
    """Per pixel, the flags `ARTERY`, `VEIN` and `CENTRE_LINE`, and 1 + the widest point that covers it."""
    flags, owners = np.zeros(frame.shape, np.uint8), np.zeros(frame.shape, np.int32)
    _label(
        flags, owners, frame.to_pixels(tree.places), tree.parents, tree.widths * frame.scale / 2, tree.veins
    )
    return flags, owners


@njit(cache=True)
def spread_values(owners: NDArray[np.int32], values: Floats, fov: Mask) -> Floats:
    """A map of each vessel pixel's point's value."""
    out = np.zeros(owners.shape, np.float32)
    for y in range(owners.shape[0]):
        for x in range(owners.shape[1]):
            if owners[y, x] and fov[y, x]:
                out[y, x] = values[owners[y, x] - 1]
    return out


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
    # A pixel belongs to the point that would darken it most, but shows the reflex of its nearest axis.
    darkest, owners = np.zeros((height, width), np.float32), np.zeros((height, width), np.int32)
    for final in range(2):
        for point, parent in enumerate(parents):
            start, end, radius, ramp = pixels[parent], pixels[point], radii[point], ramps[point]
            top, bottom, left, right = _box(start, end, radius + ramp, height, width)
            for y in range(top, bottom):
                for x in range(left, right):
                    if final and owners[y, x] != point + 1:
                        continue
                    distance = np.sqrt(_distance_squared(x, y, start, end))
                    cover = _ramp((radius - distance) / ramp) - _ramp((-radius - distance) / ramp)
                    if final:
                        cover *= 1 - reflex[point] * np.exp(-((distance / (0.22 * radius + 0.4)) ** 2))
                        for channel in range(3):
                            image[y, x, channel] *= 1 - cover * colours[point, channel]
                        continue
                    claim = cover * colours[point, 1] * (1 - 0.4 * distance / (radius + ramp))
                    if claim > darkest[y, x]:
                        darkest[y, x], owners[y, x] = claim, point + 1


@njit(cache=True, fastmath=True, error_model="numpy")
def _label(
    flags: NDArray[np.uint8],
    owners: NDArray[np.int32],
    pixels: Places,
    parents: Indices,
    radii: Floats,
    veins: Mask,
) -> None:
    height, width = flags.shape

    def mark(y: int, x: int, point: int, flag: int) -> None:
        flags[y, x] |= flag
        if not owners[y, x] or radii[point] > radii[owners[y, x] - 1]:
            owners[y, x] = point + 1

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
