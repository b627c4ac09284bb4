"""Size, colour and whereabouts of each kind of lesion, at full severity. Sizes are radii in mm."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from fundusbench.core.case import Floats

from ..fibres import fibre_direction
from ..frame import Places
from ..traits import FOVEA_DISTANCE
from .blobs import blobs

_BLOOD = np.array([-0.3, -1.0, -0.35])
_LIPID = np.array([0.3, 1.0, 0.4])
_SWOLLEN = np.array([0.25, 1.0, 1.1])
_MELANIN = np.array([-1.0, -0.75, -0.3])


def microaneurysms(rng: Generator) -> Floats:
    places = _scattered(rng, 220, 3.4)
    return blobs(
        rng,
        places,
        0.012 + 0.038 * rng.random(220) ** 1.6,
        _tint(rng, places, _BLOOD, 0.22),
        softness=0.6,
        raggedness=0.03,
    )


def dot_haemorrhages(rng: Generator) -> Floats:
    size = 0.035 + 0.055 * rng.random((130, 1)) ** 1.5
    places = _scattered(rng, 130, 4.0)[:, None] + size * _jitter(rng, (130, 3), 0.35)
    radius = size * rng.uniform(0.6, 1, places.shape)
    return blobs(rng, places, radius, _tint(rng, places, _BLOOD, 0.22), softness=0.6, elongation=1.4)


def blot_haemorrhages(rng: Generator) -> Floats:
    """Mottled ones of many small leaks, and at the end a few that have run together."""
    size = rng.lognormal(np.log(0.17), 0.45, (60, 1)) * (1 + 4 * _late(rng, 60))
    places = _scattered(rng, 60, 4.4)[:, None] + size * _jitter(rng, (60, 5), 0.6)
    radius = size * np.linspace(1.1, 0.45, 5) * rng.uniform(0.7, 1.1, places.shape)
    tint, fray = _tint(rng, places, _BLOOD, 0.34), rng.uniform(0.03, 0.3, (60, 1))
    tint *= (size[..., None] / 0.17) ** 0.25
    return blobs(
        rng, places, radius, tint, softness=0.6, raggedness=0.2, fray=fray, grain=0.5 * size, elongation=1.4
    )


def flame_haemorrhages(rng: Generator) -> Floats:
    """Feathered at both ends; the nearest lie across the disc's edge."""
    middles = rng.uniform(0.8, 5.5, 30) * np.exp(1j * rng.choice([-1, 1], 30) * rng.normal(1.1, 0.5, 30))
    course, size = fibre_direction(middles)[:, None], rng.lognormal(np.log(0.19), 0.35, (30, 1))
    places = middles[:, None] + course * size * (
        rng.normal(0, 0.6, (30, 3)) + rng.normal(0, 0.3, (30, 3)) * 1j
    )
    radius, tint = size * rng.uniform(0.55, 1.1, places.shape), _tint(rng, places, _BLOOD, 0.3)
    angle = np.angle(fibre_direction(places))
    return blobs(rng, places, radius, tint, softness=0.55, fray=0.2, grain=0.05, elongation=4, angle=angle)


def hard_exudates(rng: Generator) -> Floats:
    """Crumbs in clouds of specks, on rings round a few leaks. By the fovea they point at it."""
    count = 200
    leaks, rings = FOVEA_DISTANCE + 0.4 + _jitter(rng, 6, 1.6), rng.uniform(0.5, 1.9, 6)
    leak = (6 * rng.random(count) * np.linspace(0.3, 1, count)).astype(int)
    bearing = rng.vonmises(rng.uniform(0, 7, 6)[leak], 0.9)
    middles = leaks[leak] + rings[leak] * np.exp(1j * bearing) + _jitter(rng, count, 0.22)
    size = (rng.lognormal(np.log(0.04), 0.5, count) * np.linspace(0.8, 1.6, count))[:, None]
    # A few have grown into plaques, which are thicker as well.
    size += 0.42 * _late(rng, count) ** 3
    places = middles[:, None] + np.minimum(size, 0.15) * _jitter(rng, (count, 3), 1.1)
    # The first part of each is the cloud, thick or all but absent.
    radius = (size * (1.1, 1.1, 0.75) + [0.055, 0, 0]) * rng.uniform(0.7, 1.2, places.shape)
    fray = np.minimum(0.02 / radius, 0.2) + rng.uniform(0.7, 1.3, (count, 1)) * (1, 0, 0)
    from_fovea = places - FOVEA_DISTANCE
    macular = np.exp(-((np.abs(from_fovea) / 1.6) ** 2))
    # They hide the macula's dark pigment, and so stand out most there.
    thickness = (size / 0.07) ** 0.3 * (0.6, 1, 1) * (1 + 0.6 * macular)
    tint = _tint(rng, places, _LIPID, 0.45) * thickness.clip(max=1.7)[..., None]
    return blobs(
        rng,
        places,
        radius,
        tint,
        softness=0.35 + 0.8 * fray,
        raggedness=0.2,
        fray=fray,
        grain=0.045,
        elongation=1.1 + 0.8 * macular,
        angle=np.angle(from_fovea),
    )


def cotton_wool_spots(rng: Generator) -> Floats:
    middles = rng.uniform(1.8, 6.5, 18) * np.exp(1j * rng.choice([-1, 1], 18) * rng.normal(0.9, 0.45, 18))
    size = rng.lognormal(np.log(0.21), 0.35, (18, 1))
    places = middles[:, None] + size * _jitter(rng, (18, 4), 0.5)
    radius, tint = size * rng.uniform(0.6, 1.1, places.shape), _tint(rng, places, _SWOLLEN, 0.26)
    angle = np.angle(fibre_direction(places))
    return blobs(rng, places, radius, tint, softness=0.8, fray=0.1, grain=0.04, elongation=1.8, angle=angle)


def laser_scars(rng: Generator) -> Floats:
    """Pale burns a spot apart outside the macula, some with clumps of pigment, laid sector by sector."""
    lattice = (np.arange(-19, 20)[:, None] + np.arange(-19, 20) * np.exp(1j * np.pi / 3)).ravel() * 0.72
    lattice = lattice[(np.abs(lattice) > rng.uniform(1.8, 3.2)) & (np.abs(lattice) < 11)]
    order = np.argsort(
        np.abs(np.angle(lattice * np.exp(1j * rng.normal(0, 1)))) + rng.normal(0, 1.5, len(lattice))
    )
    middles = (FOVEA_DISTANCE + lattice[order] + _jitter(rng, len(lattice), 0.16))[:, None]
    # Pigment gathers in the burns nearest to the macula, and where the treatment was heavy.
    chance = rng.uniform(0.3, 1) * np.exp(-((np.abs(middles - FOVEA_DISTANCE) / 4.5) ** 2)) + 0.05
    chance *= np.linspace(0.1, 2, len(middles)).clip(max=1)[:, None]
    pigmented = (1.5 * (1 - rng.random(middles.shape) / chance)).clip(0, 1)
    # Such a burn went deep, so it is the larger and paler round its clumps.
    size = rng.uniform(0.17, 0.23) * rng.lognormal(0, 0.25, middles.shape) * (1 + 0.3 * pigmented)
    pallor = _tint(rng, middles, _LIPID * (0.4, 1, 1.2), 0.22) * (1 + 0.7 * pigmented[..., None])
    clumps = middles + size * _jitter(rng, (len(middles), 3), 0.25)
    radius = size * rng.uniform(0.2, 0.6, clumps.shape) * pigmented.clip(0.4) ** 1.5
    pigment = pigmented[..., None] * _tint(rng, clumps, _MELANIN, 0.7)
    layers = [
        blobs(rng, middles, size, pallor, softness=0.5, fray=0.1),
        blobs(rng, clumps, radius, pigment, softness=0.35, fray=0.18, elongation=1.3),
    ]
    return np.concatenate(layers, axis=1)


def drusen(rng: Generator) -> Floats:
    """In loose groups: small hard ones first, and large soft ones as they grow many."""
    count = 900
    groups = FOVEA_DISTANCE + _jitter(rng, 30, rng.uniform(1.2, 2.8))
    places = rng.choice(groups, count) + _jitter(rng, count, 0.6)
    radius = rng.lognormal(np.log(0.04), 0.42, count) * np.linspace(0.8, 2, count)
    return blobs(rng, places, radius, _tint(rng, places, _LIPID * (0.7, 1, 0.75), 0.17), softness=0.65)


KINDS: dict[str, Callable[[Generator], Floats]] = {
    kind.__name__: kind
    for kind in (
        laser_scars,
        drusen,
        hard_exudates,
        blot_haemorrhages,
        dot_haemorrhages,
        microaneurysms,
        cotton_wool_spots,
        flame_haemorrhages,
    )
}  # deepest first


def _jitter(rng: Generator, shape: int | tuple[int, ...], sigma: float) -> Places:
    return rng.normal(0, sigma, shape) + 1j * rng.normal(0, sigma, shape)


def _late(rng: Generator, count: int) -> Floats:
    """(count, 1) in [0, 1]: near 0 but for a few lesions, which come at high severity."""
    return (rng.random(count) ** 10 * np.linspace(0, 1, count) ** 0.5)[:, None]


def _scattered(rng: Generator, count: int, sigma: float) -> Places:
    """Over the posterior pole, in loose groups."""
    groups = FOVEA_DISTANCE + 0.5 + _jitter(rng, 24, sigma * 0.8)
    return rng.choice(groups, count) + _jitter(rng, count, sigma * 0.3)


def _tint(rng: Generator, places: Places, colour: Floats, strength: float) -> Floats:
    per_lesion = rng.lognormal(0, 0.3, len(places)).reshape(-1, *[1] * (places.ndim - 1))
    return (strength * per_lesion * rng.uniform(0.8, 1.2, places.shape)).clip(0, 0.8)[..., None] * colour
