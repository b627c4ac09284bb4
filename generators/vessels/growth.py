"""The course of the vessels: trunks along the nerve fibres, then branches into the worst-served places.

Long branches come first and twigs last, so that stopping earlier gives the same tree with fewer twigs.
"""

import numpy as np

from fundusbench.core.case import Floats, Mask
from fundusbench.core.kernels import njit
from fundusbench.generators.fibres import closed, fibre_direction
from fundusbench.generators.frame import Places, View
from fundusbench.generators.traits import FOVEA_DISTANCE, Traits
from fundusbench.generators.vessels.tree import Indices, step_lengths

STEP = 0.14  # mm between points
AVASCULAR = 0.42  # mm round the fovea that no vessel enters
_MIDDLE, _REACH = FOVEA_DISTANCE / 2, 13.0  # the retina that any view can show
_TRUNK_BUNDLES = ((119, 5), (76, 9), (32, 10))  # degrees from the nasal direction: mean and deviation
_BESIDE = 0.22  # mm between an artery and a vein that run together
_CANDIDATES = 7
_CAPACITY = 40_000


def grow(view: View, length: float, traits: Traits, rng: np.random.Generator) -> tuple[Places, Indices, Mask]:
    """Places, parents and which are veins, with `length` mm of vessel inside `view`."""
    places, parents, veins = _trunks(rng)
    draws = rng.random((int(600 + 11 * length), _CANDIDATES + 1, 2))
    # Targets thin out towards the periphery, as vessels that can be seen do.
    targets = _MIDDLE + _REACH * draws[:, 1:, 0] ** 0.62 * np.exp(2j * np.pi * draws[:, 1:, 1])
    to_fovea = FOVEA_DISTANCE - targets
    macular = np.exp(-((np.abs(to_fovea) / 3.2) ** 2))
    courses = np.exp(
        1j * np.angle(fibre_direction(targets) * (1 - macular) + 1.5 * macular * to_fovea / np.abs(to_fovea))
    )
    need = (
        (1 + 0.9 * macular) * (np.abs(to_fovea) > AVASCULAR + 0.1) * np.exp(-((np.abs(to_fovea) / 15) ** 2))
    )
    tried = 1 + (_CANDIDATES * draws[:, 0, 0] ** 0.45).astype(np.int64).clip(0, _CANDIDATES - 1)
    in_view = view.contains(targets)
    missing = length - step_lengths(places, parents)[view.contains(places)].sum()
    return _branch(
        places,
        parents,
        veins,
        targets,
        courses,
        need,
        tried,
        draws[:, 0, 1].copy(),
        in_view,
        missing,
        0.4 / traits["twigs"],
        np.radians(traits["forking"]),
    )


def _trunks(rng: np.random.Generator) -> tuple[Places, Indices, Mask]:
    places: list[complex] = []
    parents: list[int] = []
    veins: list[bool] = []
    hilum = complex(rng.normal(-0.14, 0.06), rng.normal(0, 0.05))
    between = complex(rng.uniform(0.04, 0.12), rng.normal(0, 0.03))
    arcade = rng.normal(0, 3.5)
    lead = rng.choice([-1, 1], 2)
    for vein in (True, False):
        others = np.array(places)
        root = len(places)
        places.append(hilum + (1 if vein else -1) * between)
        parents.append(root)
        veins.append(vein)
        for half, sign in enumerate((-1, 1)):
            stem = len(places)
            for order, (mean, deviation) in enumerate(_TRUNK_BUNDLES):
                # Artery and vein take turns round the disc, and run closest in the arcades.
                apart = lead[half] * (1 if vein else -1) * (10 if order else 3.5)
                bundle = mean + apart + rng.normal(arcade, deviation * 0.7)
                fork = root if order == 0 else stem + int(rng.integers(*((3, 9), (0, 3))[order - 1]))
                course = _keep_apart(_trunk(places[fork], sign * bundle, order == 0, rng), others)
                parents += [fork, *range(len(places), len(places) + len(course) - 1)]
                places += course.tolist()
                veins += [vein] * len(course)
    return np.array(places), np.array(parents), np.array(veins)


def _trunk(start: complex, bundle: float, is_arcade: bool, rng: np.random.Generator) -> Places:
    along = np.linspace(abs(start) / 4.4, 2.6, 160)
    sway = sum(
        rng.normal(0, size) * np.sin(along * rate + rng.uniform(0, 7)) for size, rate in ((3, 2.5), (2.2, 6))
    )
    sway += rng.normal(0, 14) * np.sin(along * 17 + rng.uniform(0, 7)) * np.exp(-along / 0.25)
    # Arcades leave the disc almost upright, and only then turn towards the macula.
    upright = np.sign(bundle) * is_arcade * rng.uniform(15, 50) * np.exp(-along / 0.28)
    coordinates = along * np.exp(1j * np.radians(bundle - upright + sway / (0.6 + 0.6 * along)))
    course = closed(coordinates)
    course += (start - course[0]) * np.exp(-(along - along[0]) / 0.35)
    ends = (np.abs(course - _MIDDLE) > _REACH) | (coordinates.real < -0.88 * FOVEA_DISTANCE**0.5)
    course = course[np.cumsum(ends) == 0]
    arc = np.r_[0, np.abs(np.diff(course)).cumsum()]
    return np.interp(np.arange(STEP, arc[-1], STEP), arc, course)


def _keep_apart(course: Places, others: Places) -> Places:
    """An artery runs beside a vein or crosses it, but does not lie on it for long."""
    if not len(others):
        return course
    others = others[others.imag * course[-1].imag >= 0]
    sideways = 1j * np.gradient(course) / STEP
    offsets = course - others[np.abs(course[:, None] - others).argmin(axis=1)]
    apart = (offsets * np.conj(sideways)).real
    push = (
        np.sign(apart)
        * _BESIDE
        * np.exp(-np.abs(offsets) / _BESIDE)
        * np.minimum(np.arange(len(course)) / 5, 1)
    )
    return course + sideways * np.convolve(push, np.hanning(9) / 4, "same")


@njit(cache=True, fastmath=True)
def _nearest(x: Floats, y: Floats, count: int, place: complex) -> float:
    px, py, least = np.float32(place.real), np.float32(place.imag), np.int32(2**30)
    for i in range(count):
        # An integer minimum vectorises where a floating one does not.
        least = min(least, np.int32(((x[i] - px) ** 2 + (y[i] - py) ** 2) * np.float32(1e5)))
    return np.sqrt(least / 1e5)


@njit(cache=True, fastmath=True, error_model="numpy")
def _best_fork(
    x: Floats,
    y: Floats,
    count: int,
    headings: Places,
    forks: Indices,
    target: complex,
    course: complex,
    gap: float,
    toll: float,
    angle: float,
) -> int:
    """The point from which a branch reaches the target most naturally, or −1.

    A new fork pays `toll`, and carrying on from a tip does not.
    """
    # Long branches leave at a sharp angle and keep to the fibres; twigs leave almost square.
    is_long = min(gap / 2.0, 1.0)
    preferred = np.cos(angle * (1 - 0.5 * is_long))
    best, least = -1, (5 + toll) * gap
    for i in range(count):
        dx, dy = target.real - x[i], target.imag - y[i]
        if dx * dx + dy * dy > least * least or forks[i] > 1:
            continue
        distance = np.sqrt(dx * dx + dy * dy)
        ahead = (dx * headings[i].real + dy * headings[i].imag) / distance
        turn = 1.6 * (1 - ahead) if forks[i] == 0 else toll + 2.6 * (ahead - preferred) ** 2
        astray = 1 - (dx * course.real + dy * course.imag) / distance
        cost = distance * (1 + turn + (0.35 + 1.6 * is_long) * astray)
        if cost < least and ahead > (-0.25 if forks[i] else 0.6) and (forks[i] or astray < 0.9):
            best, least = i, cost
    return best


@njit(cache=True, fastmath=True, error_model="numpy")
def _branch(
    trunk_places: Places,
    trunk_parents: Indices,
    trunk_veins: Mask,
    targets: Places,
    courses: Places,
    need: Floats,
    tried: Indices,
    bends: Floats,
    in_view: Mask,
    missing: float,
    toll: float,
    forking: float,
) -> tuple[Places, Indices, Mask]:
    places, parents, veins = (
        np.zeros(_CAPACITY, np.complex128),
        np.zeros(_CAPACITY, np.int64),
        np.zeros(_CAPACITY, np.bool_),
    )
    # Per kind, for fast searches: position, heading, number of children (2 also bars a fork), and index.
    x, y = np.zeros((2, _CAPACITY), np.float32), np.zeros((2, _CAPACITY), np.float32)
    headings = np.zeros((2, _CAPACITY), np.complex64)
    forks, index = np.zeros((2, _CAPACITY), np.int64), np.zeros((2, _CAPACITY), np.int64)
    local, counts = np.zeros(_CAPACITY, np.int64), np.zeros(2, np.int64)

    def add(place: complex, parent: int, kind: int) -> None:
        point, i = counts.sum(), counts[kind]
        places[point], parents[point], veins[point], local[point] = place, parent, kind, i
        x[kind, i], y[kind, i], index[kind, i] = place.real, place.imag, point
        headings[kind, i] = (place - places[parent]) / max(abs(place - places[parent]), 1e-9)
        forks[kind, local[parent]] += 1
        if abs(place) < 0.35 or (forks[kind, local[parent]] == 2 and abs(places[parent]) >= 0.35):
            forks[kind, i] = 3
        counts[kind] += 1

    for point in range(len(trunk_places)):
        add(trunk_places[point], trunk_parents[point], int(trunk_veins[point]))

    path = np.zeros(200, np.complex128)
    for attempt in range(len(targets)):
        if missing <= 0 or counts.sum() > _CAPACITY - len(path):
            break
        kind, chosen, gap, worst = attempt % 2, 0, 0.0, 0.0
        for candidate in range(max(tried[attempt], _CANDIDATES * (attempt < 90))):
            own = _nearest(x[kind], y[kind], counts[kind], targets[attempt, candidate])
            other = _nearest(x[1 - kind], y[1 - kind], counts[1 - kind], targets[attempt, candidate])
            want = need[attempt, candidate] * (own + 0.7 * min(other, own))
            if want > worst:
                chosen, gap, worst = candidate, own, want
        target = targets[attempt, chosen]
        if gap < 0.24:
            continue
        fork = _best_fork(
            x[kind],
            y[kind],
            counts[kind],
            headings[kind],
            forks[kind],
            target,
            courses[attempt, chosen],
            gap,
            toll,
            forking,
        )
        if fork < 0:
            continue

        # A quadratic curve that leaves wider than its chord, and then turns downstream.
        start = places[index[kind, fork]]
        chord = target - start
        angle = np.angle(chord / headings[kind, fork])
        turn = -0.8 * angle if forks[kind, fork] == 0 else np.sign(angle) * (0.55 * bends[attempt] - 0.1)
        control = start + 0.42 * chord * np.exp(1j * turn)
        steps = min(max(2, int(1.05 * abs(chord) / STEP + 0.5)), len(path))
        blocked, alongside = False, 0
        for step in range(steps):
            t = (step + 1) / steps
            path[step] = (1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * target
            clearance = min(0.04 * (step + 1), 0.19)
            across_raphe = path[step].real > FOVEA_DISTANCE and path[step].imag * start.imag < -0.25 * abs(
                start.imag
            )
            alongside += _nearest(x[1 - kind], y[1 - kind], counts[1 - kind], path[step]) < 0.11
            if across_raphe or abs(path[step] - FOVEA_DISTANCE) < AVASCULAR + 0.05:
                blocked = True
            if blocked or _nearest(x[kind], y[kind], counts[kind], path[step]) < clearance:
                blocked = True
                break
        if blocked or alongside > (2 + steps // 6) * (steps > 9 or attempt % 3 == 0):
            continue
        parent = index[kind, fork]
        for step in range(steps):
            add(path[step], parent, kind)
            parent = counts.sum() - 1
        missing -= steps * STEP * in_view[attempt, chosen]
    total = counts.sum()
    return places[:total], parents[:total], veins[:total]
