"""The optic disc's outline from a fit of the thesis's own disc model, as the thesis proposes."""

from dataclasses import dataclass

import cv2
import numpy as np

from fundusbench.core.case import Floats, Image, Mask, Photo
from fundusbench.core.disc_fit import fit_disc
from fundusbench.core.landmarks import locate
from fundusbench.core.roles import Segmenter
from fundusbench.core.scale import Scale, extend_border

_DIAMETER = 700


@dataclass
class DiscModel(Segmenter):
    """The optic disc, for `target=disc`: where the fitted plateau stands above half its height."""

    def segment(self, photo: Photo) -> Floats:
        scale = Scale.of(photo.fov, _DIAMETER)
        image = scale.to_working(photo.image)
        landmarks = locate(image, scale.fov)
        if landmarks is None:
            return np.zeros(photo.fov.shape, np.float32)
        fit = fit_disc(image, _bare_retina(image, scale.fov, landmarks.disc_radius), landmarks)
        x, y = np.meshgrid(*(np.arange(size, dtype=np.float32) for size in scale.fov.shape[::-1]))
        if fit.reliable:
            scores = fit.height(x, y)
        else:
            # A swollen or overexposed disc has no plateau, and the locator's circle is the better answer.
            distance = np.hypot(x - landmarks.disc[0], y - landmarks.disc[1])
            scores = 0.5 + 2 * (1 - distance / landmarks.disc_radius)
        return scale.to_photo(scores.clip(0, 1)) * photo.fov


def _bare_retina(image: Image, fov: Mask, disc_radius: float) -> Mask:
    """The field without its dim edge, and without whatever is dark and narrow enough to be a vessel."""
    green = cv2.GaussianBlur(np.log(extend_border(image[..., 1], fov) + 4), (0, 0), 1)
    side = round(disc_radius / 3)
    depth = cv2.morphologyEx(green, cv2.MORPH_BLACKHAT, np.ones((side, side), np.uint8))
    bare = fov & (depth <= np.percentile(depth[fov], 88))
    return cv2.erode(bare.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
