"""Lets the many U-Nets of a study share their input, which takes a third of each one's time.

A run does not do so, since it reports each segmenter's own seconds.
"""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from fundusbench.core.case import Floats, Photo
from fundusbench.core.roles import Segmenter
from fundusbench.segmenters.unet import UNet

# By working size: the last photograph, and what an `Anatomy` made of it without using any weights.
_last: dict[int, tuple[Photo, dict[str, Any]]] = {}
_SHARED = ("scale", "planes")


@dataclass
class _Sharing(UNet):
    def segment(self, photo: Photo) -> Floats:
        found, diameter = self.anatomy(photo), self.model.settings["diameter"]
        before, made = _last.get(diameter, (None, {}))
        if before and np.array_equal(before.image, photo.image) and np.array_equal(before.fov, photo.fov):
            vars(found).update(made)
        vessels = found.vessels
        _last[diameter] = photo, {key: each for key, each in vars(found).items() if key.strip("_") in _SHARED}
        return vessels


def sharing_planes(segmenter: Segmenter) -> Segmenter:
    """A segmenter of vessels that gives the same scores."""
    if type(segmenter) is not UNet:
        return segmenter
    return _Sharing(**{field.name: getattr(segmenter, field.name) for field in fields(segmenter)})
