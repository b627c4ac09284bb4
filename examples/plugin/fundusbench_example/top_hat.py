"""A segmenter: `segmenter=top_hat segmenter.reach=1.5`."""

from dataclasses import dataclass

import cv2
import numpy as np

from fundusbench.core.case import Floats, Photo
from fundusbench.core.knobs import knob
from fundusbench.core.roles import Segmenter


@dataclass
class TopHat(Segmenter):
    """Marks whatever is darker than its surroundings and narrower than a vessel can be."""

    reach: float = knob(1.5, "The widest vessel.", unit="% of the image's width", bounds=(0.1, 10))
    depth: float = knob(0.08, "A pixel this much darker scores 0.5.", unit="share", bounds=(0.001, 1))

    def segment(self, photo: Photo) -> Floats:
        green = cv2.GaussianBlur(photo.image[..., 1].astype(np.float32), (0, 0), 0.8)
        side = 2 * round(self.reach / 200 * green.shape[1]) + 1
        closed = cv2.morphologyEx(green, cv2.MORPH_CLOSE, np.ones((side, side), np.uint8))
        darkness = (closed - green) / (closed + 1)
        return darkness / (darkness + self.depth) * photo.fov
