"""Finds the JPEG quality that a photograph was saved at, from its pixels alone."""

import cv2
import numpy as np

from fundusbench.core.case import Image, Mask
from fundusbench.core.fov import fov_circle

_QUALITIES = np.arange(40, 100)
_DIP = 0.7


def jpeg_quality(image: Image, fov: Mask) -> float:
    """The quality, or 0 for a picture that shows none.

    Compressing again changes a picture less and less as the quality rises, but at the quality that it already
    has, its blocks hardly change at all (Farid's JPEG ghosts). A crop off the 8 px grid lacks that dip.
    """
    x, y, _ = fov_circle(fov)
    top, left = (max(0, int(middle) // 8 * 8 - 128) for middle in (y, x))
    aligned, shifted = (_errors(image[top + shift :, left + shift :][:256, :256]) for shift in (0, 3))
    ratios = aligned / shifted
    return float(_QUALITIES[ratios.argmin()]) if ratios.min() < _DIP else 0.0


def _errors(crop: Image) -> np.ndarray:
    luma = cv2.cvtColor(np.ascontiguousarray(crop), cv2.COLOR_RGB2GRAY)
    files = (
        cv2.imencode(".jpg", luma, [cv2.IMWRITE_JPEG_QUALITY, int(quality)])[1] for quality in _QUALITIES
    )
    return np.array(
        [
            cv2.norm(cv2.imdecode(file, cv2.IMREAD_GRAYSCALE), luma, cv2.NORM_L2SQR) + 0.02 * luma.size
            for file in files
        ]
    )
