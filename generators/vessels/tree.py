"""Vessels as points that each know their parent, and the sums that run along them."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fundusbench.core.case import Floats, Mask
from fundusbench.core.kernels import njit

from ..frame import Places

Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Tree:
    """A forest, in mm. Parents come before their children, and a root is its own parent.

    Attributes:
        contrast: The share of green light taken at the centre line, before any blur.
        softness: Blur of the edge, since vessels are round and lie at different depths.
        gloss: The strength of its central reflex, around 1.
    """

    places: Places
    parents: Indices
    veins: Mask
    widths: Floats
    contrast: Floats
    softness: Floats
    gloss: Floats

    def select(self, keep: Mask) -> Self:
        """These points alone. One whose parent is left out becomes a root."""
        renumbered = np.cumsum(keep) - 1
        arrays = {field.name: getattr(self, field.name)[keep] for field in fields(self)}
        parents: Any = {"parents": np.where(keep[self.parents], renumbered[self.parents], renumbered)[keep]}
        return type(self)(**{**arrays, **parents})

    @property
    def steps(self) -> Floats:
        return step_lengths(self.places, self.parents)


@njit(cache=True, fastmath=True)
def step_lengths(places: Places, parents: Indices) -> Floats:
    lengths = np.empty(len(places))
    for point, parent in enumerate(parents):
        step = places[point] - places[parent]
        lengths[point] = np.sqrt(step.real**2 + step.imag**2)
    return lengths


@njit(cache=True)
def main_children(parents: Indices, widths: Floats) -> Indices:
    """Each point's widest child, or itself at a tip."""
    main = parents.copy()
    for point, parent in enumerate(parents):
        main[point] = point
        if parent != point and (main[parent] == parent or widths[point] >= widths[main[parent]]):
            main[parent] = point
    return main


def branch_starts(parents: Indices) -> Mask:
    """Roots, and the first points after a fork."""
    is_root = parents == np.arange(len(parents))
    return is_root | (np.bincount(parents[~is_root], minlength=len(parents))[parents] > 1)


@njit(cache=True)
def sum_upstream(values: Floats, parents: Indices) -> Floats:
    """Each point's value plus its ancestors'."""
    total = values.copy()
    for point, parent in enumerate(parents):
        if parent != point:
            total[point] += total[parent]
    return total


@njit(cache=True)
def gather_downstream(values: Floats, parents: Indices, largest: bool = False) -> Floats:
    """Each point's value plus its descendants', or the largest among them."""
    total = values.copy()
    for point in range(len(parents) - 1, -1, -1):
        parent = parents[point]
        if parent != point:
            total[parent] = max(total[parent], total[point]) if largest else total[parent] + total[point]
    return total


@njit(cache=True)
def ease_downstream(values: Floats, parents: Indices, rates: Floats) -> Floats:
    """The values with their jumps spread out: each point moves from its parent's by its share in `rates`."""
    eased = values.copy()
    for point, parent in enumerate(parents):
        eased[point] = eased[parent] + rates[point] * (values[point] - eased[parent])
    return eased


@njit(cache=True)
def first_of_run(starts: Mask, parents: Indices) -> Indices:
    """For each point, the nearest of `starts` at or above it."""
    first = parents.copy()
    for point, parent in enumerate(parents):
        first[point] = point if starts[point] else first[parent]
    return first
