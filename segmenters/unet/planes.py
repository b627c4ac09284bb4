"""What the network sees: contrast against the local background, which depends little on the camera."""

from typing import Any

import cv2
import numpy as np

from fundusbench.core.case import Floats, Image
from fundusbench.core.scale import Scale, extend_border

CHANNELS = 3

# Grey levels added before the logarithm, as a share of the median and at least, lest shadows become noise.
_PEDESTAL, _LEAST_PEDESTAL = 0.15, 3.0
# The background is a median, so that neither vessels nor lesions leave halos, taken on this coarse a grid.
_COARSE_WIDTH, _COARSE_WINDOW = 160, 11


def contrast_planes(image: Image, scale: Scale) -> Floats:
    """Green contrast, red contrast and green background level: (height, width, 3) at the working size.

    Contrast is the logarithm of a pixel over its background, in units of green's typical contrast.
    """
    working = scale.to_working(image)
    trim = max(2, round(0.007 * max(scale.fov.shape)))
    sample = scale.fov[::4, ::4] if scale.fov[::4, ::4].any() else np.s_[:]
    green, level = _contrast(extend_border(working[..., 1], scale.fov, trim), sample)
    red, _ = _contrast(extend_border(working[..., 0], scale.fov, trim), sample)
    # The spread of the dark side alone follows the vessels, and ignores exudates and the disc.
    typical = max(-float(np.percentile(green[::4, ::4][sample], 5)), 0.01) / 2
    return cv2.merge([green / typical, red / typical, level])


def compress(planes: Floats) -> Floats:
    """Bring trunks and capillaries, whose contrasts differ tenfold, within one range."""
    return np.arcsinh(planes)


def _contrast(channel: Floats, sample: Any) -> tuple[Floats, Floats]:
    height, width = channel.shape
    median = max(float(np.median(channel[::4, ::4][sample])), 1.0)
    pedestal = max(_PEDESTAL * median, _LEAST_PEDESTAL)
    shrink = _COARSE_WIDTH / max(height, width)
    size = max(1, round(width * shrink)), max(1, round(height * shrink))
    coarse = cv2.resize(channel, size, interpolation=cv2.INTER_AREA).round().astype(np.uint8)
    coarse = cv2.GaussianBlur(cv2.medianBlur(coarse, _COARSE_WINDOW).astype(np.float32), (0, 0), 1.5)
    background = cv2.resize(np.log(coarse + pedestal), (width, height), interpolation=cv2.INTER_LINEAR)
    return np.log(channel + pedestal) - background, background - np.float32(np.log(median + pedestal))
