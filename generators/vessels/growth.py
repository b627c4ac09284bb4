"""The course of the vessels: from the trunks, branches grow into the worst-served places.

Long branches come first, and stopping earlier gives the same tree with fewer twigs. The constants of growth
and shaping were tuned until simulated tracings resembled the training labels of HRF, FIVES and CHASE_DB1.
"""

from typing import NamedTuple

import numpy as np

from fundusbench.core.case import Floats, Mask
from fundusbench.core.kernels import njit

from ..frame import Places, View
from ..noise import retinal_noise
from ..traits import Traits
from .branches import Forest, choose_fork, walk
from .junctions import settle
from .nearness import CAPACITY, EMPTY, MIDDLE, REACH, SIDE, cell_of, distance_at, mark
from .terrain import Terrain, terrain
from .tree import Indices, gather_downstream, step_lengths
from .trunks import grow_trunks

# After so many attempts the forks settle, and finer branches then fill the gaps.
_MAIN, _MIDDLING = 76, 300
_ON_RIM = 17  # one in so many of the attempts from 100 to 700 aims at the rim of the disc
_CANDIDATES = 16  # places weighed for a main branch
_SHARED = 2.4  # weight of the distance to any vessel, beside that to one of the same kind
_LONG = 1.6  # mm; a gap this wide takes a long branch, and none of a twig's habits
_LONGEST = 120  # points in one branch
_CROWDED = 2500  # attempts after which the retina is so full that vessels must come closer


class _Plan(NamedTuple):
    """One eye's growth. `need` and `in_view` are per cell, and `draws` has each attempt's random numbers."""

    need: Floats
    in_view: Mask
    draws: Floats
    twigs: float
    forking: float


def grow(
    view: View, length: float, traits: Traits, rng: np.random.Generator
) -> tuple[Places, Indices, Mask, Floats]:
    """An artery's tree and a vein's, with `length` mm of vessel inside `view`.

    Returns:
        Places, parents, which are veins, and at each tip how wide a sector it serves further on, in mm.
    """
    trunks, branches = rng.spawn(2)
    places, parents, veins = grow_trunks(traits, trunks)
    land = terrain()
    need = land.need + np.float32(0.8 * np.log(traits["macular"])) * land.macula
    need += 0.09 * retinal_noise(land.places[None], 2.5, branches)[0]
    attempts = int(600 + length * max(10, 7 * length / view.area()))
    plan = _Plan(
        np.exp(need),
        view.contains(land.places),
        branches.random((attempts, 9), np.float32),
        float(traits["twigs"]),
        0.94 * np.radians(traits["forking"]),
    )
    for first, last in ((0, _MAIN), (_MAIN, _MIDDLING), (_MIDDLING, attempts)):
        if first:
            flow = gather_downstream(step_lengths(places, parents), parents)
            places = places + 0.57 * settle(places, parents, (flow + 1.4) ** 0.64, 1.6)
        places, parents, veins = _branch(places, parents, veins, land, plan, first, last, length)
    is_tip = np.bincount(parents, minlength=len(parents)) == 0
    return places, parents, veins, is_tip * np.clip((np.abs(places - MIDDLE) - REACH + 3) / 2, 0, 1)


@njit(cache=True, fastmath=True, error_model="numpy")
def _branch(
    old_places: Places,
    old_parents: Indices,
    old_veins: Mask,
    land: Terrain,
    plan: _Plan,
    first: int,
    last: int,
    missing: float,
) -> tuple[Places, Indices, Mask]:
    """The trees after these attempts, or once the `missing` length is in view."""
    places, headings = np.empty(CAPACITY, np.complex128), np.empty(CAPACITY, np.complex64)
    parents, veins, children = (
        np.empty(CAPACITY, np.int64),
        np.empty(CAPACITY, np.bool_),
        np.empty(CAPACITY, np.int8),
    )
    grids, in_view, old = np.empty((2, SIDE * SIDE), np.int32), plan.in_view, len(old_places)
    children[:], grids[:] = 0, EMPTY
    forest = Forest(places, parents, veins, headings, children, grids, old)

    def add(point: int, place: complex, parent: int, kind: int) -> float:
        places[point], parents[point], veins[point] = place, parent, kind
        step = place - places[parent]
        length = np.sqrt(step.real**2 + step.imag**2 + 1e-12)
        headings[point] = step * (1 / length)
        children[parent] += 1
        mark(grids, kind, place, point)
        return length * in_view[cell_of(place)]

    for point in range(old):
        missing -= add(point, old_places[point], old_parents[point], int(old_veins[point]))
    count, path = old, np.empty(_LONGEST, np.complex128)
    stubs = 0.56 * plan.twigs / (plan.twigs + 0.7)
    toll = 0.04 / plan.twigs + 0.3 * np.log(0.17 / plan.twigs)
    for attempt in range(first, last):
        if missing <= 0 or count > CAPACITY - _LONGEST:
            break
        kind, draws = attempt % 2, plan.draws[attempt]
        # Of many a branch only the start is wide enough to be seen, so even a sparse tree has its twigs.
        is_stub = attempt >= _MAIN and draws[0] < stubs
        tried = _CANDIDATES if attempt < _MAIN else 2 if is_stub else 1 + int(13 * draws[1])
        cell, gap = _worst_served(forest, count, kind, land, plan.need, attempt, tried, draws[2])
        target, macula = land.places[cell], land.macula[cell]
        room = min(1.0, max(0.25, (_CROWDED / (attempt + 1)) ** 0.7))
        room *= (1 - 0.12 * macula) * min(1.0, 0.67 + 0.25 * abs(target))
        if gap < 0.23 * room:
            continue
        is_long = min(gap / _LONG, 1.0) ** 2
        course = is_long * land.long_courses[cell] + (1 - is_long) * land.twig_courses[cell]
        fork = choose_fork(forest, count, kind, target, course, gap, toll, plan.forking)
        if fork < 0:
            continue
        is_stub &= children[fork] > 0 and draws[3] > 0.6 * macula
        seen = 2 + int(4.8 * (0.3 + draws[1] ** 2)) if is_stub else _LONGEST
        for step in range(
            walk(path[:seen], forest, land, fork, target, is_long, plan.forking, room, draws[4:])
        ):
            missing -= add(count, path[step], count - 1 if step else fork, kind)
            count += 1
    return places[:count], parents[:count], veins[:count]


@njit(cache=True, fastmath=True, error_model="numpy")
def _worst_served(
    forest: Forest, count: int, kind: int, land: Terrain, need: Floats, attempt: int, tried: int, draw: float
) -> tuple[int, float]:
    """Of `tried` cells, the one most in want of this kind of vessel, and its distance from the nearest."""
    on_rim = 100 <= attempt < 700 and attempt % _ON_RIM == 0
    cells, tried = (land.rim, 1) if on_rim else (land.targets, tried)
    start, chosen, gap, worst = int(draw * (len(cells) - tried)), 0, 0.0, 0.0
    for index in range(start, start + tried):
        cell = cells[index]
        own = distance_at(forest.grids[kind, cell])
        if forest.grids[kind, cell] == EMPTY:
            squared = 400.0
            for point in range(0, count, 5):
                offset = forest.places[point] - land.places[cell]
                squared = min(squared, offset.real**2 + offset.imag**2 + 400 * (forest.veins[point] != kind))
            own = np.sqrt(squared)
        want = own + _SHARED * min(own, distance_at(forest.grids[1 - kind, cell]))
        want *= need[cell] ** 0.63 if attempt < _MAIN else need[cell]
        # The fovea's surroundings are left to twigs.
        want *= 1 - 0.29 * (attempt < _MIDDLING) * land.macula[cell] ** 4
        if want > worst:
            chosen, gap, worst = cell, own, want
    return chosen, gap
