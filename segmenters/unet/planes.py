"""What the network sees: contrast against the local background, which depends little on the camera."""

import cv2
import numpy as np

from fundusbench.core.case import Floats, Image, Mask
from fundusbench.core.scale import Scale, extend_border

CHANNELS = 3

# Grey levels added before the logarithm, as a share of the median and at least, lest shadows become noise.
_PEDESTAL, _LEAST_PEDESTAL = 0.15, 3.0
# The background is a median, so that neither vessels nor lesions leave halos, taken on this coarse a grid.
_COARSE_WIDTH, _COARSE_WINDOW = 160, 11
# The aperture's shadow reaches this far into the field, in diameters.
_RIM = 0.007
_LEAST_CONTRAST = 0.004


def contrast_planes(image: Image, scale: Scale) -> Floats:
    """Green contrast, red contrast and green background level: (height, width, 3) at the working size.

    Contrast is the logarithm of a pixel over its background, in units of what is typical nearby in green.
    """
    working = scale.to_working(image)
    trim = max(2, round(_RIM * max(scale.fov.shape)))
    inner = cv2.erode(scale.fov.view(np.uint8), np.ones((3, 3), np.uint8), iterations=trim).view(bool)
    inner = inner if inner.any() else np.ones_like(inner)
    green, level = _contrast(extend_border(working[..., 1], scale.fov, trim), inner)
    red, _ = _contrast(extend_border(working[..., 0], scale.fov, trim), inner)
    planes = cv2.merge([green, red])
    # Extending the border draws streaks, which would pass for vessels: they are blurred, and then fade out.
    np.copyto(planes, cv2.blur(planes, (trim | 1, trim | 1)), where=~inner[..., None])
    planes *= np.minimum(2 * cv2.GaussianBlur(scale.fov.astype(np.float32), (0, 0), 4), 1)[..., None]
    return np.dstack([planes / _typical_contrast(green, inner)[..., None], level])


def compress(planes: Floats) -> Floats:
    """Bring trunks and capillaries, whose contrasts differ tenfold, within one range."""
    return np.arcsinh(planes)


def with_rough_kinds(planes: Floats, rough_kinds: Floats) -> Floats:
    """What the network for crossings sees: (height, width, 5)."""
    return np.dstack([compress(planes), 2 * rough_kinds])


def _contrast(channel: Floats, inner: Mask) -> tuple[Floats, Floats]:
    median = max(float(np.median(channel[inner][::16])), 1.0)
    pedestal = max(_PEDESTAL * median, _LEAST_PEDESTAL)
    coarse = cv2.medianBlur(_shrink(channel, _COARSE_WIDTH).round().astype(np.uint8), _COARSE_WINDOW)
    coarse = cv2.GaussianBlur(coarse.astype(np.float32), (0, 0), 1.5)
    background = cv2.resize(np.log(coarse + pedestal), channel.shape[::-1])
    return np.log(channel + pedestal) - background, background - np.float32(np.log(median + pedestal))


def _typical_contrast(green: Floats, inner: Mask) -> Floats:
    """How dark narrow things are around each pixel. Haze and shadow often cover only part of an eye."""
    fine, weight = (_shrink(plane, 2 * _COARSE_WIDTH) for plane in (green, inner.astype(np.float32)))
    # The root keeps one trunk or bleed from setting the scale for its neighbourhood.
    darkness = np.sqrt(np.maximum(cv2.GaussianBlur(fine, (0, 0), 3) - fine, 0)) * weight
    darkness, weight = (cv2.GaussianBlur(_shrink(plane, 40), (0, 0), 3) for plane in (darkness, weight))
    overall = darkness.sum() / weight.sum()
    nearby = (darkness + 0.2 * overall) / (weight + 0.2)
    return cv2.resize(np.maximum(14 * nearby**2, _LEAST_CONTRAST), green.shape[::-1])


def _shrink(plane: Floats, side: int) -> Floats:
    size = [max(1, round(length * side / max(plane.shape))) for length in plane.shape[::-1]]
    return cv2.resize(plane, size, interpolation=cv2.INTER_AREA)
