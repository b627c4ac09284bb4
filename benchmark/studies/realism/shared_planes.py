"""Lets the many U-Nets of a study share their input, which takes a third of each one's time.

A run does not do so, since it reports each segmenter's own seconds.
"""

from dataclasses import dataclass, fields

import numpy as np

from fundusbench.core.case import Floats, Photo
from fundusbench.core.roles import Segmenter
from fundusbench.segmenters.unet import UNet
from fundusbench.segmenters.unet.views import View

# By working size: the last photograph's view.
_last: dict[float, View] = {}


@dataclass
class _Sharing(UNet):
    def segment(self, photo: Photo) -> Floats:
        found = self.anatomy(photo)
        view = _last.get(found.view.diameter, found.view)
        if np.array_equal(view.photo.image, photo.image) and np.array_equal(view.photo.fov, photo.fov):
            vars(found)["view"] = view
        _last[view.diameter] = found.view
        return found.vessels


def sharing_planes(segmenter: Segmenter) -> Segmenter:
    """A segmenter of vessels that gives the same scores."""
    if type(segmenter) is not UNet:
        return segmenter
    return _Sharing(**{field.name: getattr(segmenter, field.name) for field in fields(segmenter)})
