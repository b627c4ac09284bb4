"""A photograph as the U-Nets see it at one working size."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from fundusbench.core.case import Floats, Photo
from fundusbench.core.scale import Scale

from ..inference import Forward
from .planes import compress, contrast_planes

# The second view shrinks a photograph this many times, but keeps within these multiples of the first's size.
_SHRINKING, _SECOND_SIZES = 3, (0.8, 1.4)
_BLANK_SIDE, _BLANK_CONTRAST = 65, 1e-3


@dataclass(frozen=True)
class View:
    """`diameter` is the field of view's width in working pixels. A `turned` view is scored upside down."""

    photo: Photo
    diameter: float
    turned: bool = False

    @cached_property
    def scale(self) -> Scale:
        return Scale.of(self.photo.fov, self.diameter)

    @cached_property
    def planes(self) -> Floats:
        return contrast_planes(self.photo.image, self.scale)

    @cached_property
    def second(self) -> Self:
        """A view that errs elsewhere. It is finer if the photograph has the detail, and coarser if not."""
        size = float(np.clip(1 / (_SHRINKING * self.scale.factor), *_SECOND_SIZES))
        return replace(self, diameter=size * self.diameter, turned=not self.turned)

    def scores(self, network: Forward) -> Floats:
        """A network's first score map at the working size, the right way up."""
        axes = (-2, -1) if self.turned else ()
        scores = np.flip(network(np.flip(compress(self.planes).transpose(2, 0, 1), axes)), axes)[0]
        # No phantom has a wide area of one exact colour, so a network may give anything there.
        is_blank = cv2.blur(np.abs(self.planes[..., 0]), (_BLANK_SIDE, _BLANK_SIDE)) < _BLANK_CONTRAST
        return scores.clip(0, 1) * ~(is_blank & self.scale.fov)


def run_mirrored(network: Forward, planes: Floats) -> Floats:
    """The mean scores of the four mirror images of planes of (channels, height, width)."""
    mirrors = ((), (-1,), (-2,), (-2, -1))
    return np.mean([np.flip(network(np.flip(planes, axes)), axes) for axes in mirrors], axis=0)
