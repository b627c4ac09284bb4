"""Gaussian noise for whole pictures from tables, far faster than drawing a number per pixel."""

from functools import cache, lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from fundusbench.core.case import Floats
from fundusbench.core.kernels import njit
from fundusbench.core.seeds import stream

from .frame import Places

_CELLS, SAMPLES_PER_CELL = 64, 8  # along a side of the shared table
_SIDE = _CELLS * SAMPLES_PER_CELL
_NORMALS = stream("sensor").standard_normal(2**17, np.float32)

_Neighbours = tuple[np.uint32, np.uint32, Any]  # two samples, and how far a place lies from the first


def retinal_noise(places: Places, cell: float, rng: np.random.Generator) -> Floats:
    """Smooth noise over rows of places, with detail of `cell` mm. It stays put whatever the view."""
    turn, across, down = rng.random(3)
    table = shared_table()
    step, start = np.exp(2j * np.pi * turn) * SAMPLES_PER_CELL / cell, complex(across, down) * _SIDE
    return _sample_all(
        table, np.ascontiguousarray(places, np.complex64), np.complex64(step), np.complex64(start)
    )


@njit(cache=True, fastmath=True, error_model="numpy")
def _sample_all(table: Floats, places: Places, step: complex, start: complex) -> Floats:
    out = np.empty(places.shape, np.float32)
    for i in range(len(out)):
        for j in range(len(out[i])):
            moved = start + step * places[i, j]
            out[i, j] = sample(table, moved.real, moved.imag)
    return out


@njit(cache=True, fastmath=True, error_model="numpy", inline="always")
def sample(table: Floats, column: float, row: float) -> float:
    """The shared table at one place. Its side is a power of two, which makes repeating it cheap."""
    x, y, last = np.floor(column), np.floor(row), _SIDE - 1
    sides = np.uint32(int(x) & last), np.uint32((int(x) + 1) & last), column - x
    return _blend(table, sides, (np.uint32(int(y) & last), np.uint32((int(y) + 1) & last), row - y))


def smooth_table(rows: int, columns: int, finer: int, rng: np.random.Generator) -> Floats:
    """Noise of so many cells that repeats without a seam, with `finer` samples to a cell's side."""
    cells = np.pad(rng.standard_normal((rows, columns), np.float32), 2, "wrap")
    table = cv2.resize(cells, None, fx=finer, fy=finer, interpolation=cv2.INTER_CUBIC)
    return np.ascontiguousarray(table[2 * finer : -2 * finer, 2 * finer : -2 * finer])


@cache
def shared_table() -> Floats:
    return smooth_table(_CELLS, _CELLS, SAMPLES_PER_CELL, stream("retina"))


def look_up(table: Floats, columns: Floats, rows: Floats) -> Floats:
    """Interpolate in a table that repeats without end."""
    return _look_up(table, *(np.ascontiguousarray(axis, np.float32) for axis in (columns, rows)))


@njit(cache=True, fastmath=True, error_model="numpy")
def _look_up(table: Floats, columns: Floats, rows: Floats) -> Floats:
    height, width = table.shape
    out = np.empty_like(columns)
    for i in range(len(out)):
        for j in range(len(out[i])):
            out[i, j] = _blend(table, _between(columns[i, j], width), _between(rows[i, j], height))
    return out


@njit(cache=True, fastmath=True, error_model="numpy", inline="always")
def _blend(table: Floats, columns: _Neighbours, rows: _Neighbours) -> float:
    (left, right, across), (top, bottom, down) = columns, rows
    upper = table[top, left] + across * (table[top, right] - table[top, left])
    lower = table[bottom, left] + across * (table[bottom, right] - table[bottom, left])
    return upper + down * (lower - upper)


@njit(cache=True, fastmath=True, error_model="numpy", inline="always")
def _between(position: float, size: int) -> _Neighbours:
    wrapped = position - np.float32(size) * np.floor(position * np.float32(1 / size))
    low = min(max(int(wrapped), 0), size - 1)
    return np.uint32(low), np.uint32(low + 1 if low + 1 < size else 0), wrapped - np.float32(low)


def draw_rows(shape: tuple[int, ...], rng: np.random.Generator) -> NDArray[np.int64]:
    """Where each row of a picture takes its noise from: stretches of one table, at four random places."""
    return rng.integers(0, len(_NORMALS) - shape[1], (shape[0], 4))


def white_rows(starts: NDArray[np.int64], length: int) -> Floats:
    """(rows, length) of unit variance, from one column of `draw_rows`."""
    return _stretches(length)[starts]


@lru_cache
def _stretches(length: int) -> Floats:
    return sliding_window_view(_NORMALS, length)
