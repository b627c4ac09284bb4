"""Frangi's vesselness filter, with the arguments and the result of `skimage.filters.frangi`."""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from fundusbench.core.case import Floats
from fundusbench.core.errors import InputError

Hessian = tuple[Floats, Floats, Floats]

# Central differences of the sixth order. From this σ up, they equal Gaussian derivatives to 0.1%.
_SMOOTH_SIGMA = 2.5
_FIRST = np.array([-1, 9, -45, 0, 45, -9, 1]) / 60
_SECOND = np.array([2, -27, 270, -490, 270, -27, 2]) / 180
_NONE = np.ones(1)
# Pixels per block of the pointwise arithmetic, which then stays in the cache.
_BLOCK = 32768


def frangi(
    image: NDArray[Any],
    sigmas: Iterable[float] = (1, 3, 5, 7, 9),
    *,
    beta: float = 0.5,
    gamma: float | None = None,
    black_ridges: bool = True,
    scale_power: float = 0.0,
) -> Floats:
    """How much each pixel of a 2-D image looks like a tube (Frangi et al. 1998): float32 in [0, 1].

    Args:
        sigmas: Gaussian scales in pixels; the strongest response wins.
        beta: How round a structure may be.
        gamma: The curvature that counts as structure. Default: half the largest at the first scale.
        black_ridges: Whether tubes are darker than their surroundings.
        scale_power: Curvatures are multiplied by σ to this power. The paper has 2, scikit-image 0.
    """
    if image.ndim != 2:
        raise InputError(f"frangi got an array of shape {image.shape}; expected one channel, such as green.")
    grey = np.ascontiguousarray(image, np.float32)
    best = np.zeros(grey.size, np.float32)
    for sigma in sigmas:
        xx, xy, yy = (part.ravel() for part in hessian(grey, sigma))
        gain = float(sigma) ** scale_power
        blocks = [slice(start, start + _BLOCK) for start in range(0, grey.size, _BLOCK)]
        if gamma is None:
            strongest = max((xx[b] ** 2 + 2 * xy[b] ** 2 + yy[b] ** 2).max() for b in blocks)
            gamma = gain * float(strongest) ** 0.5 / 2 or 1.0
        for b in blocks:
            response = _vesselness(xx[b], xy[b], yy[b], beta, gamma / gain, black_ridges)
            np.maximum(best[b], response, out=best[b])
    return best.reshape(grey.shape)


def hessian(grey: Floats, sigma: float) -> Hessian:
    """The second Gaussian derivatives xx, xy and yy of a float32 image."""
    rim = int(4 * sigma) + 1
    if sigma < _SMOOTH_SIGMA or min(grey.shape) < 4 * rim:
        return _hessian_in_two_passes(grey, sigma)
    # One wide blur and three short differences cost a third of the five wide filters.
    bell = cv2.getGaussianKernel(2 * int(4.5 * sigma) + 1, sigma)
    smooth = _filter(grey, bell, bell)
    parts = _filter(smooth, _SECOND, _NONE), _filter(smooth, _FIRST, _FIRST), _filter(smooth, _NONE, _SECOND)
    # At the frame the two ways differ, because scikit-image mirrors the gradient as well as the image.
    for near, edge in (np.s_[: 2 * rim], np.s_[:rim]), (np.s_[-2 * rim :], np.s_[-rim:]):
        for strip, kept in (near, edge), (np.s_[:, near], np.s_[:, edge]):
            for part, mirrored in zip(parts, _hessian_in_two_passes(grey[strip], sigma), strict=True):
                part[kept] = mirrored[kept]
    return parts


def _hessian_in_two_passes(grey: Floats, sigma: float) -> Hessian:
    half = sigma / np.sqrt(2)
    reach = int(5 * half + 0.5)
    bell = cv2.getGaussianKernel(2 * reach + 1, half).ravel()
    slope = bell * np.arange(-reach, reach + 1) / half**2
    x, y = _filter(grey, slope, bell), _filter(grey, bell, slope)
    return _filter(x, slope, bell), _filter(y, slope, bell), _filter(y, bell, slope)


def _filter(grey: Floats, along_x: Floats, along_y: Floats) -> Floats:
    return cv2.sepFilter2D(grey, -1, along_x, along_y, borderType=cv2.BORDER_REFLECT)


def _vesselness(xx: Floats, xy: Floats, yy: Floats, beta: float, gamma: float, black_ridges: bool) -> Floats:
    """Equation 15. The eigenvalues are mean ± spread, and a tube's larger one has the sign of their mean."""
    mean = (xx + yy) * (0.5 if black_ridges else -0.5)
    spread = np.sqrt(0.25 * (xx - yy) ** 2 + xy**2)
    across, along = np.abs(mean) + spread + 1e-10, mean - spread
    tube = np.exp((along / across) ** 2 * (-0.5 / beta**2)) * (mean > 0)
    return tube * (1 - np.exp(np.maximum((across**2 + along**2) * (-0.5 / gamma**2), -30)))
