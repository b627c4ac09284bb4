"""The nerve fibres' streaks, from single bundles to broad sheaves."""

import math
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from fundusbench.core.case import Floats
from fundusbench.core.kernels import njit

from ..fibres import fibre_direction, fibre_thickness
from ..frame import Frame
from ..noise import draw_rows, white_rows
from ..traits import FOVEA_DISTANCE

_DIRECTIONS = 36
_RUN = 8  # cells in a row that share a direction, so that the processor takes them in one step
_REACH, _TAPS = 5, 21  # cells to either side that a streak runs over, and how many of those count


def striation(frame: Frame, cells: dict[float, float], patches: Floats, rng: np.random.Generator) -> Floats:
    """Streaks along the fibres, on the grid of `frame`.

    `cells` gives their strength by their width in mm, widest first. `patches` is a factor on a coarse grid.
    """
    coarse = frame.with_cell(0.2)
    places = coarse.places()
    course = coarse.to_pixels(places + fibre_direction(places)) - coarse.to_pixels(places)
    directions = np.round(np.angle(course) * (_DIRECTIONS / np.pi)).astype(np.int8) % _DIRECTIONS
    # They thin out towards the periphery, and spare the fovea's pit.
    strength = (0.5 + fibre_thickness(places)) * (1 - np.exp(-((np.abs(places - FOVEA_DISTANCE) / 1.1) ** 2)))
    strength *= cv2.resize(patches, coarse.shape[::-1])
    total = np.zeros((1, 1), np.float32)
    for (cell, amplitude), own in zip(cells.items(), rng.spawn(len(cells)), strict=True):
        grid = frame.with_cell(cell)
        if grid.width > 1.3 * frame.width:
            break
        height, width = min(grid.shape, frame.shape)
        size = _RUN * math.ceil(width / _RUN), height
        padded = size[1] + 2 * _REACH, size[0] + 2 * _REACH
        total, noise = cv2.resize(total, size), white_rows(draw_rows(padded, own)[:, 0], padded[1])
        _comb(
            total, noise, cv2.resize(directions, size, interpolation=cv2.INTER_NEAREST), *_taps(), amplitude
        )
    # The bundles are bright and broad, and the gaps between them dark and narrow.
    total -= 0.3 * (np.abs(total) - np.abs(total[::8]).mean())
    return cv2.resize(total, frame.shape[::-1]) * cv2.resize(strength, frame.shape[::-1])


@cache
def _taps() -> tuple[NDArray[np.uint32], NDArray[np.uint32], Floats]:
    """Per direction, the rows, columns and weights of a filter that draws white noise out into streaks."""
    rows, columns = np.indices((2 * _REACH + 1,) * 2, np.uint32).reshape(2, -1)
    turns = np.exp(-1j * np.pi * np.arange(_DIRECTIONS) / _DIRECTIONS)
    offsets = turns[:, None] * (columns + 1j * rows - _REACH * (1 + 1j))
    weights = np.exp(-0.5 * ((offsets.real / 3.2) ** 2 + (offsets.imag / 0.5) ** 2))
    largest = np.argsort(-weights.round(6), axis=1, kind="stable")[:, :_TAPS]
    weights = np.take_along_axis(weights, largest, axis=1)
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    return rows[largest], columns[largest], weights.astype(np.float32)


@njit(cache=True, fastmath=True, error_model="numpy")
def _comb(
    total: Floats,
    noise: Floats,
    directions: NDArray[np.int8],
    rows: NDArray[np.uint32],
    columns: NDArray[np.uint32],
    weights: Floats,
    amplitude: float,
) -> None:
    height, width = total.shape
    for y in range(height):
        for start in range(0, width, _RUN):
            first, own = np.uint64(start), directions[y, start + _RUN // 2]
            for tap in range(_TAPS):
                row, column = np.uint64(y) + rows[own, tap], first + columns[own, tap]
                weight = weights[own, tap] * np.float32(amplitude)
                for step in range(np.uint64(_RUN)):
                    total[y, first + step] += weight * noise[row, column + step]
