"""Forks as flow makes them: each vessel pulls on its fork, which gives way until the pulls balance."""

import numpy as np

from fundusbench.core.case import Floats
from fundusbench.core.kernels import njit

from ..frame import Places
from .tree import Indices
from .trunks import STEP


def settle(places: Places, parents: Indices, tension: Floats, reach: Floats | float) -> Places:
    """Shifts that make a Y of an even fork, and kink a parent towards its branch.

    The vessels are strings held to their places by springs, so a fork's shift fades over `reach` mm and the
    curves between forks stay. On a tree, one pass towards the roots and one back solve that exactly.
    """
    children, shifts = np.bincount(parents, minlength=len(parents)), np.zeros_like(places)
    pull, hold = np.zeros_like(places), np.empty(len(places))
    _settle(places, parents, children, tension, np.full(len(places), reach), pull, hold, shifts)
    return shifts


@njit(cache=True, fastmath=True, error_model="numpy")
def _settle(
    places: Places,
    parents: Indices,
    children: Indices,
    tension: Floats,
    reach: Floats,
    pull: Places,
    hold: Floats,
    shifts: Places,
) -> None:
    for point, place in enumerate(places):
        # The disc holds its vessels fast.
        near = min(0.03 + 0.18 * np.sqrt(place.real**2 + place.imag**2), reach[point])
        hold[point] = tension[point] * (STEP / near) ** 2
    for point, parent in enumerate(parents):
        if parent != point:
            step = places[point] - places[parent]
            force = step * (tension[point] * STEP / np.sqrt(step.real**2 + step.imag**2 + 1e-9))
            pull[parent] += force * (children[parent] > 1)
            pull[point] -= force * (children[point] > 1)
    for point in range(len(parents) - 1, -1, -1):
        if parents[point] != point:
            passed = tension[point] / (tension[point] + hold[point])
            hold[parents[point]] += passed * hold[point]
            pull[parents[point]] += passed * pull[point]
    for point, parent in enumerate(parents):
        if parent != point:
            shifts[point] = (pull[point] + tension[point] * shifts[parent]) * (
                1 / (hold[point] + tension[point])
            )


@njit(cache=True, fastmath=True)
def rounded(places: Places, parents: Indices, main: Indices, amount: Floats) -> Places:
    """The places with their kinks smoothed along the `main` children, by an `amount` from 0 to 1."""
    for _ in range(3):
        before, places = places, places.copy()
        for point, parent in enumerate(parents):
            if point not in (parent, main[point]):
                places[point] += (
                    0.25 * amount[point] * (before[main[point]] + before[parent] - 2 * before[point])
                )
    return places
