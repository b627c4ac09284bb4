"""Measures widths on the photograph. The masks only say where the vessels run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import cv2
import numpy as np

from fundusbench.core.biomarkers.bands import draw_bands
from fundusbench.core.biomarkers.branches import Branches, Indices, Positions
from fundusbench.core.biomarkers.definitions import Disc
from fundusbench.core.case import Floats, Image, Mask
from fundusbench.core.fov import fov_circle

from .along import normals
from .correction import correction, section_features
from .section_fit import SectionFit, band

_WORKING_RADIUS = 56  # A photograph is shrunk by a whole factor until the disc's radius is about this.
_ROUNDS = 3
# In disc radii.
_STRETCH = 2.0
_REACH, _SAMPLES = 0.235, 27  # A section's half length, and how many samples lie across it.
_INNER, _OUTER = 1.2, 7.0  # Vessels on the disc are out of focus, and those far from it are not needed.
_FAINTEST = 0.004  # Under this depth, the photograph does not show the vessels that the masks mark.


@dataclass
class _Stretches:
    """The points of all branches near the disc, in working pixels, in runs of about one width each."""

    points: Positions
    normals: Positions
    linked: Mask
    numbers: Indices
    firsts: Indices

    @classmethod
    def of(cls, points: Positions, across: Positions, owners: Indices, stretches: Indices) -> Self:
        _, firsts, numbers = np.unique(stretches, return_index=True, return_inverse=True)
        linked = (np.diff(owners, prepend=-1) == 0) & (np.abs(points - np.roll(points, 1)) < 20)
        return cls(points, across, linked, numbers, firsts)

    def total(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.firsts)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return self.total(values) / np.bincount(self.numbers)


class Sections(NamedTuple):
    """What the fit found for each stretch of vessel near the disc.

    Attributes:
        owners: (points,) the stretch of each point of the arteries and then of the veins, or -1.
        widths: In the photograph's pixels; NaN if it shows no vessels where the masks do.
        features: (stretches, features) what the correction reads.
        usable: Whether a stretch is off the disc and in plain view.
    """

    owners: Indices
    widths: Floats
    features: Floats
    usable: Mask


def with_photograph_widths(
    trees: Sequence[Branches], image: Image, fov: Mask, disc: Disc, corrected: bool = True
) -> list[Branches]:
    """The arteries and the veins, with their widths near the disc taken from the green channel.

    The fitted width is that of the vessel's shadow at half depth, with the picture's blur taken out. If
    `corrected`, it is then brought nearer to the vessel's true width.
    """
    if (found := fit_sections(trees, image, fov, disc)) is None:
        return list(trees)
    fitted = found.widths * correction(found.features) if corrected else found.widths
    widths = np.where(found.owners < 0, np.concatenate([tree.widths for tree in trees]), fitted[found.owners])
    parts = np.split(widths, [len(trees[0].points)])
    return [replace(tree, widths=own) for tree, own in zip(trees, parts, strict=True)]


def fit_sections(trees: Sequence[Branches], image: Image, fov: Mask, disc: Disc) -> Sections | None:
    """None if no vessel near the disc is in plain view."""
    factor = max(1, round(disc.radius / _WORKING_RADIUS))
    radius, sizes = disc.radius / factor, [len(tree.points) for tree in trees]
    points, widths = (
        np.concatenate([getattr(tree, name) for tree in trees]) for name in ("points", "widths")
    )
    kinds, numbers = np.repeat([0, 1], sizes), _joined([_stretch_numbers(tree, disc) for tree in trees])
    near = np.abs(points - disc.centre) < _OUTER * disc.radius
    used = np.flatnonzero(near & (np.arange(len(near)) % factor == 0))
    if not len(used):
        return None
    across, owners = (
        np.concatenate([normals(tree) for tree in trees]),
        _joined([tree.owners for tree in trees]),
    )
    to_working = (points[used] + (0.5 + 0.5j)) / factor - (0.5 + 0.5j)
    stretches = _Stretches.of(to_working, across[used], owners[used], numbers[used])

    green, shown = _working_planes(image, fov, factor, radius)
    offsets = np.linspace(-_REACH, _REACH, _SAMPLES) * radius
    start = np.maximum(0.9 * stretches.mean(widths[used]) / factor, 1)
    x, y, field_radius = fov_circle(fov)
    outward = (np.abs(stretches.mean(points[used]) - complex(x, y)) / field_radius) ** 2
    fit = SectionFit(offsets, kinds[used][stretches.firsts], start, outward - outward.mean(), radius)
    distances = np.abs(stretches.mean(points[used]) - disc.centre) / disc.radius
    for turn in range(_ROUNDS):
        sections, counts = _sections(stretches, fit, green, shown, without_neighbours=turn > 0)
        if not (usable := (distances > _INNER) & (counts > 1)).any():
            return None
        stretches.points += fit.improve(sections, counts, usable)[stretches.numbers] * stretches.normals

    fitted = np.full(numbers[-1] + 1, -1)
    fitted[numbers[used][stretches.firsts]] = np.arange(len(start))
    is_blank = np.quantile(fit.areas[usable], 0.9) < _FAINTEST * np.quantile(start[usable], 0.9)
    features = section_features(fit, counts, distances, usable)
    return Sections(fitted[numbers], fit.widths * (np.nan if is_blank else factor), features, usable)


def _stretch_numbers(tree: Branches, disc: Disc) -> Indices:
    counts = np.maximum(1, np.round(tree.lengths / (_STRETCH * disc.radius))).astype(np.intp)
    shares = (tree.arcs - tree.arcs[tree.starts[:-1]][tree.owners]) / (tree.lengths[tree.owners] + 1e-6)
    return (np.cumsum(counts) - counts)[tree.owners] + (shares * counts[tree.owners]).astype(np.intp)


def _joined(numbers: list[Indices]) -> Indices:
    """The arteries' numbers, and after them the veins'."""
    return np.concatenate([numbers[0], numbers[1] + numbers[0].max(initial=-1) + 1])


def _working_planes(image: Image, fov: Mask, factor: int, radius: float) -> tuple[Floats, Floats]:
    """The green light, and the field without its dim edge."""
    rows, columns = (slice(side // factor * factor) for side in fov.shape)
    green, shown = (
        cv2.resize(
            plane[rows, columns].astype(np.float32), None, None, 1 / factor, 1 / factor, cv2.INTER_AREA
        )
        for plane in (image[..., 1], fov)
    )
    margin = np.ones((2 * round(0.06 * radius) + 1,) * 2, np.uint8)
    return _blurred(green + 1, 0.5 * (radius / 50) ** 2), cv2.erode(shown, margin, borderValue=0)


def _blurred(plane: Floats, variance: float) -> Floats:
    if variance > 0.35:
        return cv2.GaussianBlur(plane, (0, 0), variance**0.5)
    kernel = np.array([variance / 2, 1 - variance, variance / 2], np.float32)
    return cv2.sepFilter2D(plane, -1, kernel, kernel)


def _sections(
    stretches: _Stretches, fit: SectionFit, green: Floats, shown: Floats, without_neighbours: bool
) -> tuple[Floats, Floats]:
    """Each stretch's mean section, and how many went into it."""
    places = stretches.points[:, None] + fit.offsets * stretches.normals[:, None]
    light, weights = _sampled(green, places), (_sampled(shown, places).min(axis=1) > 0.99).astype(float)
    if without_neighbours:
        # All vessels as fitted so far are divided out, and the stretch's own is put back.
        widths, numbers = fit.flat_widths, stretches.numbers
        depths = np.minimum(fit.areas / widths, 0.9)
        drawn = draw_bands(stretches.points, stretches.linked, widths[numbers], depths[numbers], *green.shape)
        every = _sampled(_blurred(drawn, fit.blur - 0.25), places)  # Drawing and sampling add that much.
        own = ((depths * widths)[:, None] * band(fit.offsets, widths[:, None], fit.blur))[numbers]
        light = light * (1 - own) / (1 - every)
        weights /= (1 + ((every - own).max(axis=1) / 0.12) ** 2) ** 2
    light = (light + 1e-3) / (light.mean(axis=1, keepdims=True) + 1e-3)
    counts = stretches.total(weights + 1e-6)
    return stretches.total(light * (weights + 1e-6)[:, None]) / counts[:, None], counts


def _sampled(plane: Floats, places: Positions) -> Floats:
    pairs = places.astype(np.complex64).view(np.float32).reshape(*places.shape, 2)
    parts = np.array_split(pairs, len(pairs) // 32_000 + 1)  # OpenCV takes no more rows at once.
    return np.concatenate([cv2.remap(plane, part, None, cv2.INTER_LINEAR) for part in parts])
