"""Fiorini's tiling: image quilting (Efros and Freeman 2001) guided by a correspondence map."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from fundusbench.core.case import Floats
from fundusbench.core.kernels import njit

from .tiles import OVERLAP, TILE, TileDictionary

_STEP = TILE - OVERLAP
_DRAWS = 3  # the thesis draws until a tile passes, which may be never; here the best of these is kept
_MAY_FAIL = 0.1  # the share of an overlap's pixels that may exceed σ2


def quilt(
    dictionary: TileDictionary, colour_map: Floats, shape: tuple[int, int], rng: np.random.Generator
) -> Floats:
    """Texture of `shape` in the dictionary's `reference` colour. The map may have any resolution."""
    rows, columns = (max(1, -(-(side - OVERLAP) // _STEP)) for side in shape)
    guide = dictionary.guide(colour_map)
    clusters = dictionary.cluster_map(guide).astype(np.uint8)
    clusters = cv2.resize(clusters, (columns, rows), interpolation=cv2.INTER_NEAREST)
    guide = cv2.resize(guide, (columns, rows))
    draws = rng.random((rows, columns, _DRAWS), np.float32)
    tiles, colours, starts = dictionary.tiles, dictionary.colours, dictionary.starts
    out = np.zeros((rows * _STEP + OVERLAP, columns * _STEP + OVERLAP, 3), np.float32)
    _quilt(out, tiles, colours, starts, clusters, guide, draws, *dictionary.thresholds.astype(np.float32))
    return out[: shape[0], : shape[1]]


@njit(cache=True, fastmath=True, inline="always", error_model="numpy")
def colour_error(r1: float, g1: float, b1: float, r2: float, g2: float, b2: float) -> float:
    """Guobing's 1 − nγ (equation 3.8). With n over the larger amplitude, the roots cancel."""
    larger: Any = max(r1 * r1 + g1 * g1 + b1 * b1, r2 * r2 + g2 * g2 + b2 * b2, np.float32(1e-6))
    return np.float32(1) - (r1 * r2 + g1 * g2 + b1 * b2) / larger


@njit(cache=True, fastmath=True, inline="always")
def boundary_cut(error: Floats, total: Floats, cut: NDArray[np.int64]) -> None:
    """Write into `cut` the cheapest connected seam down the first `OVERLAP` columns of `error`."""
    for j in range(OVERLAP):
        total[0, j] = error[0, j]
    for i in range(1, TILE):
        for j in range(OVERLAP):
            above = min(total[i - 1, max(j - 1, 0)], total[i - 1, j], total[i - 1, min(j + 1, OVERLAP - 1)])
            total[i, j] = error[i, j] + above
    low, high = 0, OVERLAP - 1
    for i in range(TILE - 1, -1, -1):
        best = low
        for j in range(low + 1, high + 1):
            best = j if total[i, j] < total[i, best] else best
        cut[i] = best
        low, high = max(best - 1, 0), min(best + 1, OVERLAP - 1)


@njit(cache=True, fastmath=True, error_model="numpy")
def _quilt(
    out: Floats,
    tiles: Floats,
    colours: Floats,
    starts: NDArray[np.int64],
    clusters: NDArray[np.uint8],
    guide: Floats,
    draws: Floats,
    colour_limit: float,
    error_limit: float,
) -> None:
    rows, columns = clusters.shape
    errors, total = np.empty((_DRAWS, TILE, TILE), np.float32), np.empty((TILE, OVERLAP), np.float32)
    west, north = np.empty(TILE, np.int64), np.empty(TILE, np.int64)
    errors[:] = 0
    for row in range(rows):
        for column in range(columns):
            y, x = row * _STEP, column * _STEP
            first, last = starts[clusters[row, column]], starts[clusters[row, column] + 1]
            chosen, chosen_draw, least = first, 0, np.float32(1e30)
            for draw in range(_DRAWS):
                t = min(first + int(draws[row, column, draw] * (last - first)), last - 1)
                cost, failed, overlap = np.float32(0), 0, 0
                for i in range(TILE):
                    for j in range(TILE if i < OVERLAP and row else OVERLAP if column else 0):
                        v, u = np.uint64(y + i), np.uint64(x + j)
                        error = colour_error(
                            tiles[t, i, j, 0], tiles[t, i, j, 1], tiles[t, i, j, 2],
                            out[v, u, 0], out[v, u, 1], out[v, u, 2],
                        )  # fmt: skip
                        errors[draw, i, j] = error
                        cost += error
                        failed += error > error_limit
                        overlap += 1
                distance = np.float32(0)
                for channel in range(3):
                    distance += (colours[t, channel] - guide[row, column, channel]) ** 2
                passes = distance < colour_limit**2 and failed <= _MAY_FAIL * overlap
                if passes or cost < least:
                    chosen, chosen_draw, least = t, draw, cost
                if passes:
                    break
            boundary_cut(errors[chosen_draw], total, west)
            boundary_cut(errors[chosen_draw].T, total, north)
            for i in range(TILE):
                for j in range(west[i] if column else 0, TILE):
                    if not row or i >= north[j]:
                        for channel in range(3):
                            out[np.uint64(y + i), np.uint64(x + j), channel] = tiles[chosen, i, j, channel]
