"""Gaussian noise for whole pictures, far faster than drawing a number per pixel."""

import cv2
import numpy as np
from numpy.typing import NDArray

from fundusbench.core.case import Floats
from fundusbench.core.kernels import njit
from fundusbench.core.seeds import stream
from fundusbench.generators.frame import Places

_NORMALS = stream("sensor").standard_normal(2**17, np.float32)


def retinal_noise(places: Places, cell: float, rng: np.random.Generator) -> Floats:
    """Smooth noise over rows of places, with detail of `cell` mm. It stays put whatever the view."""
    turned = places * np.complex64(np.exp(2j * np.pi * rng.random()) / cell)
    return look_up(rng.standard_normal((64, 64), np.float32), turned.real, turned.imag)


def look_up(table: Floats, columns: Floats, rows: Floats, cubic: bool = True) -> Floats:
    """Interpolate in a table that repeats without end."""
    maps = (np.ascontiguousarray(axis, np.float32) for axis in (columns, rows))
    return cv2.remap(table, *maps, cv2.INTER_CUBIC if cubic else cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


def draw_rows(shape: tuple[int, ...], rng: np.random.Generator) -> NDArray[np.int64]:
    """Where each row of a picture takes its noise from: stretches of one table, at four random places."""
    return rng.integers(0, len(_NORMALS) - shape[1], (shape[0], 4))


def white_noise(rows: NDArray[np.int64], width: int, correlation: float) -> Floats:
    """(rows, width, 3) of unit variance, with this correlation between the channels."""
    return _mix(_NORMALS, rows, width, np.float32(correlation**0.5), np.float32((1 - correlation) ** 0.5))


@njit(cache=True, fastmath=True)
def _mix(normals: Floats, rows: NDArray[np.int64], width: int, shared: float, own: float) -> Floats:
    out = np.empty((len(rows), width, 3), np.float32)
    for y in range(len(rows)):
        red, green = normals[rows[y, 0] :], normals[rows[y, 1] :]
        blue, common = normals[rows[y, 2] :], normals[rows[y, 3] :]
        for x in range(width):
            out[y, x, 0] = shared * common[x] + own * red[x]
            out[y, x, 1] = shared * common[x] + own * green[x]
            out[y, x, 2] = shared * common[x] + own * blue[x]
    return out
