"""Exact distances and widths, measured only at the points that a metric asks about."""

import cv2
import numpy as np
from numpy.typing import NDArray

from fundusbench.core.case import Floats, Mask
from fundusbench.core.kernels import njit
from fundusbench.core.skeleton import thin

Points = NDArray[np.intp]  # Flat indices into a (height, width) array.


def disk(radius: float) -> NDArray[np.uint8]:
    reach = np.arange(-int(radius), int(radius) + 1)
    return (np.hypot(reach[:, None], reach) <= radius).view(np.uint8)


def grown(mask: Mask, radius: float) -> Mask:
    return cv2.dilate(mask.view(np.uint8), disk(radius)).view(bool)


def boundary(mask: Mask) -> Mask:
    """The pixels that touch the outside or the frame with one of their four sides."""
    return mask ^ cv2.erode(mask.view(np.uint8), disk(1), borderValue=0).view(bool)


def skeleton_points(mask: Mask) -> Points:
    """The thinned mask, or the mask itself if it is a speck that thinning removes."""
    points = np.flatnonzero(thin(mask))
    return points if len(points) else np.flatnonzero(mask)


def distances_to(mask: Mask, points: Points) -> Floats:
    """From each point, the Euclidean distance to the nearest pixel of a mask that is not empty."""
    return _nearest(_column_distances(mask), points)


def widths_at(mask: Mask, points: Points) -> Floats:
    """The shortest chord of the mask through each point, in pixels; 0 where the point is outside.

    Twice the distance to the edge would give lines of 1 and 2 pixels the same width.
    """
    return _shortest_chords(np.pad(mask, 2), points, mask.shape[1])


@njit(cache=True)
def _column_distances(mask: Mask) -> NDArray[np.int32]:
    height, width = mask.shape
    far = np.int32(height + width)
    vertical = np.empty((height, width), np.int32)
    for x in range(width):
        vertical[0, x] = 0 if mask[0, x] else far
    for y in range(1, height):
        above, row, marks = vertical[y - 1], vertical[y], mask[y]
        for x in range(width):
            row[x] = (above[x] + 1) * (not marks[x])
    for y in range(height - 2, -1, -1):
        below, row = vertical[y + 1], vertical[y]
        for x in range(width):
            row[x] = min(row[x], below[x] + 1)
    return vertical


@njit(cache=True)
def _nearest(vertical: NDArray[np.int32], points: Points) -> Floats:
    """The second pass of a distance transform, which stops once no column further out can be nearer."""
    width = vertical.shape[1]
    found = np.empty(len(points))
    for i, point in enumerate(points):
        row, x = vertical[point // width], point % width
        best, step = np.int64(row[x]) ** 2, 1
        while step * step < best and step < width:
            nearer = np.int64(min(row[max(x - step, 0)], row[min(x + step, width - 1)]))
            best = min(best, step * step + nearer * nearer)
            step += 1
        found[i] = np.sqrt(best)
    return found


@njit(cache=True)
def _reach(padded: Mask, x: float, y: float, dx: float, dy: float, limit: float) -> float:
    """How far a ray runs before the interpolated mask falls to a half."""
    distance, before = 0.0, 1.0
    while distance < limit:
        x, y = x + 0.5 * dx, y + 0.5 * dy
        column, row = int(x), int(y)
        u, v = x - column, y - row
        upper = (1 - u) * padded[row, column] + u * padded[row, column + 1]
        lower = (1 - u) * padded[row + 1, column] + u * padded[row + 1, column + 1]
        value = (1 - v) * upper + v * lower
        if value <= 0.5:
            return distance + 0.5 * (before - 0.5) / (before - value)
        distance, before = distance + 0.5, value
    return distance


@njit(cache=True)
def _shortest_chords(padded: Mask, points: Points, width: int) -> Floats:
    angles = np.array([0, 4, 2, 6, 1, 5, 3, 7]) * (np.pi / 8)
    cosines, sines = np.cos(angles), np.sin(angles)
    chords = np.zeros(len(points))
    for i, point in enumerate(points):
        x, y = point % width + 2, point // width + 2
        if padded[y, x]:
            best = np.inf
            for dx, dy in zip(cosines, sines):  # noqa: B905 (Numba has no `strict`)
                ahead = _reach(padded, x, y, dx, dy, best)
                best = min(best, ahead + _reach(padded, x, y, -dx, -dy, best - ahead))
            chords[i] = best
    return chords
