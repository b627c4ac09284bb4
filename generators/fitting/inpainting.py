"""Exemplar inpainting (Criminisi, Pérez and Toyama 2004), to take vessels and disc out of a photograph."""

import heapq

import cv2
import numpy as np
from numpy.typing import NDArray

from fundusbench.core.case import Image, Mask
from fundusbench.core.errors import InputError
from fundusbench.core.kernels import njit

_IGNORED, _KNOWN, _MISSING = 0, 1, 2
# Added to the data term, so that confidence alone orders the filling of a flat region.
_FLAT = 0.002
# Exemplars are sought this many patches beyond the nearest one. A fundus changes colour further away.
_REACH = 2

_States = NDArray[np.uint8]
_Plane = NDArray[np.float32]


def inpaint(image: Image, hole: Mask, valid: Mask, patch: int = 9) -> Image:
    """Fill a hole with patches from nearby, first where it is best known and where edges run into it.

    Args:
        image: (height, width, channels).
        hole: The pixels to replace. What they hold has no effect on the result.
        valid: The field of view. Pixels outside it are neither read nor changed.
        patch: The exemplars' side in pixels. An even one is rounded up; it shrinks if none so large fits.
    """
    if not image.shape[:2] == hole.shape == valid.shape:
        raise ValueError(f"The image is {image.shape[:2]}, the hole {hole.shape} and valid {valid.shape}.")
    known, missing = valid & ~hole, valid & hole
    if not missing.any():
        return image.copy()
    room = cv2.distanceTransform(np.pad(known, 1).astype(np.uint8), cv2.DIST_C, 3)[1:-1, 1:-1]
    half = min(max(patch // 2, 1), int(room.max()) - 1)
    if half < 1:
        raise InputError("The hole leaves no 3 × 3 pixels of the field of view to fill it from.")
    # A frame of ignored pixels spares the kernels every test of the image's edge.
    frame = half + 2
    exemplars = np.pad(room > half, frame)
    nearest = cv2.distanceTransform((~exemplars).astype(np.uint8), cv2.DIST_C, 3)
    states = np.pad(known * _KNOWN + missing * _MISSING, frame).astype(np.uint8)
    canvas = np.pad(image, ((frame, frame), (frame, frame), (0, 0)))

    _fill(canvas, canvas.mean(axis=2, dtype=np.float32), states, exemplars, nearest, half)
    # No front reaches an island of the field of view that lies wholly in the hole.
    if (islands := states == _MISSING).any():
        canvas[islands] = np.median(image[known], axis=0)
    return np.ascontiguousarray(canvas[frame:-frame, frame:-frame])


@njit(cache=True)
def _fill(canvas: Image, grey: _Plane, states: _States, exemplars: Mask, nearest: _Plane, half: int) -> None:
    confidence = (states == _KNOWN).astype(np.float32)
    priorities = np.zeros(states.shape)
    front = [(0.0, 0, 0)]
    for y, x in np.argwhere(states == _MISSING):
        _queue(front, priorities, grey, states, confidence, y, x, half)
    while front:
        negated, y, x = heapq.heappop(front)
        if states[y, x] != _MISSING or -negated != priorities[y, x]:
            continue
        reach = int(nearest[y, x]) + _REACH * (2 * half + 1)
        from_y, from_x = _best_exemplar(canvas, states, exemplars, y, x, half, reach)
        inherited = _confidence(confidence, y, x, half)
        for dy in range(-half, half + 1):
            for dx in range(-half, half + 1):
                if states[y + dy, x + dx] == _MISSING:
                    canvas[y + dy, x + dx] = canvas[from_y + dy, from_x + dx]
                    grey[y + dy, x + dx] = grey[from_y + dy, from_x + dx]
                    confidence[y + dy, x + dx] = inherited
                    states[y + dy, x + dx] = _KNOWN
        for row in range(y - half - 2, y + half + 3):
            for column in range(x - half - 2, x + half + 3):
                if states[row, column] == _MISSING:
                    _queue(front, priorities, grey, states, confidence, row, column, half)


@njit(cache=True)
def _queue(
    front: list[tuple[float, int, int]],
    priorities: NDArray[np.float64],
    grey: _Plane,
    states: _States,
    confidence: _Plane,
    y: int,
    x: int,
    half: int,
) -> None:
    """Queue a missing pixel that touches a known one, with the priority P = C·D."""
    touches, normal_y, normal_x = False, 0.0, 0.0
    for dy in range(-1, 2):
        for dx in range(-1, 2):
            if states[y + dy, x + dx] == _KNOWN:
                touches, normal_y, normal_x = True, normal_y + dy, normal_x + dx
    if touches:
        slope_y, slope_x = _steepest_slope(grey, states, y, x, half)
        # The isophote is the slope turned by a right angle.
        flow = abs(slope_x * normal_y - slope_y * normal_x) / max(np.hypot(normal_y, normal_x), 1.0)
        priorities[y, x] = _confidence(confidence, y, x, half) * (flow / 255 + _FLAT)
        heapq.heappush(front, (-priorities[y, x], y, x))


@njit(cache=True)
def _confidence(confidence: _Plane, y: int, x: int, half: int) -> float:
    return confidence[y - half : y + half + 1, x - half : x + half + 1].mean()


@njit(cache=True)
def _steepest_slope(grey: _Plane, states: _States, y: int, x: int, half: int) -> tuple[float, float]:
    """The largest gradient near a pixel that known pixels alone decide."""
    near = min(half, 2)
    best_y, best_x = 0.0, 0.0
    for row in range(y - near, y + near + 1):
        for column in range(x - near, x + near + 1):
            above, below = states[row - 1, column], states[row + 1, column]
            if above == below == states[row, column - 1] == states[row, column + 1] == _KNOWN:
                slope_y = (grey[row + 1, column] - grey[row - 1, column]) / 2
                slope_x = (grey[row, column + 1] - grey[row, column - 1]) / 2
                if slope_y**2 + slope_x**2 > best_y**2 + best_x**2:
                    best_y, best_x = slope_y, slope_x
    return best_y, best_x


@njit(cache=True)
def _best_exemplar(
    canvas: Image, states: _States, exemplars: Mask, y: int, x: int, half: int, reach: int
) -> tuple[int, int]:
    """The centre of the exemplar within `reach` that differs least from the known pixels around (y, x)."""
    height, width, channels = canvas.shape
    values = canvas.ravel()
    offsets = np.array(
        [
            (dy * width + dx) * channels + channel
            for dy in range(-half, half + 1)
            for dx in range(-half, half + 1)
            for channel in range(channels)
            if states[y + dy, x + dx] == _KNOWN
        ]
    )
    wanted = values[(y * width + x) * channels + offsets].astype(np.int64)
    least, best = np.iinfo(np.int64).max, (y, x)
    for row in range(max(y - reach, 0), min(y + reach + 1, height)):
        for column in range(max(x - reach, 0), min(x + reach + 1, width)):
            if not exemplars[row, column]:
                continue
            centre, error = (row * width + column) * channels, 0
            for index in range(len(offsets)):
                error += (values[centre + offsets[index]] - wanted[index]) ** 2
                if error >= least:
                    break
            if error < least:
                least, best = error, (row, column)
    return best
