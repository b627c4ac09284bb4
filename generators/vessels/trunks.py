"""The main vessels. In each half of the retina an artery and a vein arch round the macula side by side, and
the widest branches leave them.

Each half is drawn as if it were the lower one. Headings are in radians from the fovea's direction.
"""

from typing import NamedTuple

import numpy as np

from fundusbench.core.case import Floats, Mask

from ..frame import Places
from ..traits import Traits
from .tree import Indices

STEP = 0.14  # mm between points
_ARC = STEP * np.arange(1, 100)
_ARCADE = np.radians(
    np.interp(_ARC, (0, 0.46, 0.76, 1.7, 3, 5, 7, 10, 14), (83, 83, 68, 61, 56, 19, 8.4, -16, -20))
)
_PARTING = np.interp(_ARC, (0, 1, 2.5, 7, 14), (0, 0.2, 0.26, 0.59, 1.1))  # mm from the shared course


class _Branch(NamedTuple):
    """A main branch. One of each artery and vein leads, and the two take the first and the second value."""

    chances: tuple[float, float]
    headings: tuple[float, float]
    forks: tuple[float, float]  # the least and most mm along the arcade
    bend: float  # radians per mm


_BRANCHES = {
    "nasal": _Branch((1, 1), (2.35, 1.97), (0.1, 0.49), 0),
    "level nasal": _Branch((0.28, 0.28), (2.85, 2.85), (0.1, 0.5), 0),
    "upright": _Branch((0.72, 0.39), (1.58, 1.58), (0.4, 1.7), -0.02),
    "macular": _Branch((0.12, 0.27), (0.23, 0.23), (1.8, 3.8), -0.053),
    "inward": _Branch((0.21, 0.21), (-0.42, -0.42), (4.0, 6.3), -0.04),
    "outward": _Branch((0.24, 0.24), (0.9, 0.9), (3.5, 6.3), 0),
}


def grow_trunks(traits: Traits, rng: np.random.Generator) -> tuple[Places, Indices, Mask]:
    """Places, parents, and which are veins. The first two points are the artery's root and the vein's."""
    # A wide cup pushes the central vessels towards the nose. The vein leaves temporal of the artery.
    hilum = complex(-0.6 * traits["cdr"] * traits["disc_radius"] + rng.normal(0, 0.07), rng.normal(0, 0.06))
    apart = complex(rng.normal(0.12, 0.08), rng.normal(0, 0.08)) * np.array([-1, 1])
    places, parents, veins = [hilum + apart], [np.arange(2)], [np.array([False, True])]

    def add(course: Places, side: int, fork: int, vein: int) -> int:
        first = sum(map(len, places))
        places.append(course if side > 0 else course.conj())
        parents.append(np.arange(first - 1, first + len(course) - 1))
        parents[-1][:1] = fork
        veins.append(np.full(len(course), bool(vein)))
        return first

    shared = rng.standard_normal()
    for side in (-1, 1):
        leader = rng.integers(2)
        for vein, arcade in enumerate(_arcades(0.062 * (shared + rng.standard_normal()), rng)):
            start = hilum + apart[vein] * np.exp(-_ARC[: len(arcade)] / 0.8)
            course = arcade + (start if side > 0 else start.conj())
            first = add(course, side, vein, vein)
            for branch in _BRANCHES.values():
                if rng.random() < branch.chances[vein ^ leader]:
                    fork = int(rng.uniform(*branch.forks) / STEP)
                    ray = _ray(course[fork : fork + 2], branch.headings[vein ^ leader], branch.bend, rng)
                    add(ray, side, first + fork, vein)
    return np.concatenate(places), np.concatenate(parents), np.concatenate(veins)


def _arcades(openness: float, rng: np.random.Generator) -> list[Places]:
    """An artery and a vein that twine round one course, and part as they go."""
    headings = (
        _ARCADE + openness * np.interp(_ARC, (0, 1.5, 5, 9), (0.5, 1, 1, -0.3)) + 0.046 * _sway(2.0, rng)
    )
    along = np.exp(1j * (headings + rng.normal(0, 0.46) * np.exp(-_ARC / 0.5)))
    twine = np.tanh(4 * np.sin(rng.uniform(0, 2 * np.pi) + rng.uniform(0.4, 1.6) * np.sqrt(_ARC)))
    twine *= rng.lognormal(0, 0.3)
    courses = (
        STEP * along.cumsum() + 1j * along * _PARTING * (sign * twine + 0.25 * _sway(2.0, rng))
        for sign in (-1, 1)
    )
    return [course[: int(rng.uniform(7.7, 14) / STEP)] for course in courses]


def _ray(parent: Places, heading: float, bend: float, rng: np.random.Generator) -> Places:
    """A branch from the first of two points on its parent. It stops short of the fovea and the raphe."""
    hook = rng.normal(0, 0.3) * (np.angle(parent[1] - parent[0]) - heading) * np.exp(-_ARC / 0.9)
    headings = rng.normal(heading, 0.17) + bend * _ARC + hook + 0.094 * _sway(1.0, rng)
    ray = parent[0] + STEP * np.exp(1j * headings[: int(rng.uniform(4, 8) / STEP)]).cumsum()
    return ray[np.logical_and.accumulate((ray.imag > 1.1) | (ray.real < 2))]


def _sway(distance: float, rng: np.random.Generator) -> Floats:
    """Noise along a trunk that changes over this many mm."""
    knots = np.arange(0, _ARC[-1] + distance, distance)
    return np.interp(_ARC, knots, rng.standard_normal(len(knots)))
