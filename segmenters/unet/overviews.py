"""Whole eyes at a small size, varied, from which the landmarks' network learns the disc, cup and fovea."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from fundusbench.core.case import Case, Floats
from fundusbench.core.errors import InputError
from fundusbench.core.scale import Scale

from .examples import shares_to_learn
from .fields import clutter_field, cut, smooth_field
from .landmarks import DIAMETER, overview_planes

_SIDE, _BATCH = 192, 4
# The fovea is taught as a Gaussian spot of this deviation, in working pixels.
_FOVEA_SIGMA = 7.0


@dataclass(frozen=True)
class Overview:
    """One case at the landmarks' working size. `truth` holds the disc, cup, fovea and field of view."""

    planes: Floats
    truth: Floats

    @classmethod
    def of(cls, case: Case, vessels: Floats) -> Self:
        """`vessels` is the vessels' score map."""
        scale = Scale.of(case.fov, DIAMETER)
        masks = [shares_to_learn(case, name, scale) / 255 for name in ("disc", "cup")]
        if case.landmarks is None:
            raise InputError(f"Case {case.id} has no fovea to learn. Train target=all on phantoms.")
        x, y = scale.points_to_working(case.landmarks.fovea)
        rows, columns = np.indices(scale.fov.shape)
        fovea = np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (2 * _FOVEA_SIGMA**2))
        truth = np.dstack([*masks, fovea, scale.fov]).astype(np.float16)
        return cls(overview_planes(case.image, vessels, scale).astype(np.float16), truth)


class Overviews:
    """Cuts batches of most of an eye, in which no single cue can be relied on."""

    def __init__(self, overviews: Sequence[Overview], rng: np.random.Generator) -> None:
        self._overviews = overviews
        self._shadings = [smooth_field(rng, sigma) for sigma in (4, 12, 40)]
        self._clutter = [clutter_field(rng, size) for size in (1.5, 4, 10)]

    def batch(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Inputs (count, side, side, 3) and truths (count, side, side, 4)."""
        chosen = [self._overviews[index] for index in rng.integers(len(self._overviews), size=_BATCH)]
        inputs, truths = zip(*(self._vary(*_warp(each, rng), rng) for each in chosen), strict=True)
        return np.stack(inputs), np.stack(truths)

    def _vary(self, planes: Floats, truth: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        green, red, vessels = cv2.split(planes)
        fine, medium, broad = (cut(field, _SIDE, rng) for field in self._shadings)
        shading = rng.uniform(0, 0.04) * fine + rng.uniform(0, 0.12) * medium + rng.uniform(0, 0.3) * broad
        if rng.random() < 0.5:
            shading += cut(self._clutter[rng.integers(3)], _SIDE, rng) * rng.uniform(-1, 1.5)
        gain = float(np.exp(rng.uniform(-0.8, 0.4)))
        green = gain * green + shading
        red = gain * float(np.exp(rng.uniform(-0.5, 0.4))) * red + shading * rng.uniform(0.3, 1)
        if rng.random() < 0.3:  # Red is often saturated round the disc.
            red = np.minimum(red, rng.uniform(0, 0.6))
        if rng.random() < 0.4:
            sigma = rng.uniform(0.4, 1.8)
            green, red = (cv2.GaussianBlur(plane, (0, 0), sigma) for plane in (green, red))
        # On real eyes more vessels are missed than on phantoms.
        vessels = (vessels - rng.uniform(0, 0.5)).clip(0) * (rng.uniform(0.9, 1.5) + 0.3 * medium).clip(0)
        return cv2.merge([green, red, vessels]) * truth[..., 3:], truth


def _warp(overview: Overview, rng: np.random.Generator) -> tuple[Floats, Floats]:
    angle = rng.normal(0, 0.2) if rng.random() < 0.8 else rng.uniform(0, 2 * np.pi)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = turn * rng.choice([-1, 1], 2) * np.exp(rng.uniform(-0.25, 0.25) + rng.uniform(-0.06, 0.06, 2))
    centre = np.array(overview.planes.shape[1::-1]) / 2 + rng.uniform(-0.25, 0.25, 2) * DIAMETER
    matrix = np.column_stack([linear, centre - linear.sum(axis=1) * _SIDE / 2])
    size, flags = (_SIDE, _SIDE), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    layers = (each.astype(np.float32) for each in (overview.planes, overview.truth))
    planes, truth = (cv2.warpAffine(each, matrix, size, flags=flags) for each in layers)
    return planes, truth
