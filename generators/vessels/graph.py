"""The vessels' truth as a graph, in pixels, for validating tools that measure them."""

from typing import Any

import numpy as np

from fundusbench.core.case import Floats, Mask
from fundusbench.core.kernels import njit

from ..frame import Frame, Places
from .tree import Indices, Tree, branch_starts, first_of_run

_KINDS = ("artery", "vein")


def describe(tree: Tree, frame: Frame) -> dict[str, Any]:
    """Branches from fork to fork, bifurcations, crossings, and each kind's calibre and tortuosity.

    A branch that leaves the field is kept whole, so that the graph stays connected; the rest is of the field.
    """
    pixels = frame.to_pixels(tree.places)
    inside = frame.contains(pixels)
    starts = branch_starts(tree.parents)
    firsts = np.flatnonzero(starts)
    branch = (np.cumsum(starts) - 1)[first_of_run(starts, tree.parents)]
    order = np.argsort(branch, kind="stable")
    ends = np.cumsum(np.bincount(branch, minlength=len(firsts)))
    forks, lasts = tree.parents[firsts], order[ends - 1]

    steps = tree.steps * frame.scale
    arcs, chords = np.bincount(branch, steps), np.abs(pixels[lasts] - pixels[forks])
    tortuosity = np.divide(arcs, chords, out=np.ones(len(arcs)), where=chords > 0)
    radii = tree.widths * frame.scale / 2
    # Each branch begins with its fork's place, and there has its own first point's radius and contrast.
    begins = np.r_[0, ends[:-1]]
    points = _pairs(pixels[np.insert(order, begins, forks)])
    owners = np.insert(order, begins, firsts)
    radius, contrast = radii[owners].round(4), tree.contrast[owners].round(4)
    parents, veins = np.where(forks == firsts, -1, branch[forks]).tolist(), tree.veins[firsts].tolist()
    bounds = np.r_[0, ends + np.arange(1, len(ends) + 1)].tolist()
    spans = map(slice, bounds, bounds[1:])
    branches = [
        {
            "id": i,
            "parent": None if parent < 0 else parent,
            "kind": _KINDS[vein],
            "points": points[span],
            "radii": radius[span],
            "contrast": contrast[span],
            "tortuosity": ratio,
        }
        for i, (parent, vein, span, ratio) in enumerate(
            zip(parents, veins, spans, tortuosity.round(4).tolist(), strict=True)
        )
    ]

    trees = {}
    for vein, kind in enumerate(_KINDS):
        weights = steps * inside * (tree.veins == vein)
        if weights.any():
            trees[kind] = {
                "length": float(weights.sum()),
                "calibre": float(np.average(2 * radii, weights=weights)),
                "tortuosity": float(np.average(tortuosity[branch], weights=weights)),
            }
    bifurcations = np.unique(forks[(forks != firsts) & inside[forks]])
    crossings = _crossings(pixels, tree.parents, tree.veins)
    return {
        "branches": branches,
        "bifurcations": _pairs(pixels[bifurcations]),
        "crossings": _pairs(crossings[frame.contains(crossings)]),
        "trees": trees,
    }


def _pairs(pixels: Places) -> Floats:
    return pixels.view(float).reshape(-1, 2).round(2)


def _crossings(places: Places, parents: Indices, veins: Mask) -> Places:
    """Where an artery's centre line meets a vein's."""
    if not len(places):
        return places
    steps = places[parents] - places
    cell = 2 * np.sqrt((steps.real**2 + steps.imag**2).max()) + 1e-3
    x, y = (((axis - axis.min()) / cell).astype(np.int64) + 1 for axis in (places.real, places.imag))
    last, before = np.full((y.max() + 2, x.max() + 2), -1), np.empty(len(places), np.int64)
    return np.array(_meet(places, steps, veins, x, y, last, before), complex)


@njit(cache=True, error_model="numpy")
def _meet(
    places: Places, steps: Places, veins: Mask, x: Indices, y: Indices, last: Indices, before: Indices
) -> list[complex]:
    # The veins' steps are chained by the cell that they end in. Two steps that meet end in adjacent cells.
    for vein in range(len(veins)):
        if veins[vein]:
            before[vein], last[y[vein], x[vein]] = last[y[vein], x[vein]], vein
    found = []
    for artery in range(len(veins)):
        for neighbour in range(0 if veins[artery] else 9):
            vein = last[y[artery] + neighbour // 3 - 1, x[artery] + neighbour % 3 - 1]
            while vein >= 0:
                between = np.conj(places[vein] - places[artery])
                turn = (np.conj(steps[artery]) * steps[vein]).imag
                along = (between * steps[vein]).imag / turn
                if 0 <= along < 1 and 0 <= (between * steps[artery]).imag / turn < 1:
                    found.append(places[artery] + along * steps[artery])
                vein = before[vein]
    return found
