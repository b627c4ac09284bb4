"""Banks of one kernel turned to several angles."""

from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from fundusbench.core.case import Floats
from fundusbench.core.kernels import njit


def angles(count: int, turn: float = np.pi) -> Floats:
    """Evenly spaced radians; half a turn is enough for a kernel that is the same at both ends."""
    return np.arange(count) * turn / count


def matched_filters(sigma: float, length: float, count: int, derivative: bool = False) -> list[Floats]:
    """Zero-sum kernels that fit a bright line of Gaussian profile (Chaudhuri et al. 1989), or its slope."""
    reach = int(np.hypot(3 * sigma, length / 2))
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    kernels = []
    for angle in angles(count):
        along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
        inside = (np.abs(along) <= length / 2) & (np.abs(across) <= 3 * sigma + 1e-6)
        profile = np.exp(-(across**2) / (2 * sigma**2)) * (across if derivative else 1)
        kernel = (profile - profile[inside].mean()) * inside
        kernels.append(kernel / np.abs(kernel).sum())
    return kernels


def responses(image: Floats, kernels: Sequence[Floats]) -> Iterator[Floats]:
    """Correlate a (height, width) image with square kernels of one odd size, mirroring it at the frame.

    The cost grows with the weights that are not zero, so long thin kernels are cheap. An image of several
    planes, (planes, height, width), takes kernels of as many planes, and gives the sum over them.
    """
    height, width = image.shape[-2:]
    reach = kernels[0].shape[-1] // 2
    margins = [(0, 0)] * (image.ndim - 2) + [(reach, reach)] * 2
    padded = np.ascontiguousarray(np.pad(image, margins, mode="symmetric"), np.float32)
    for kernel in kernels:
        taps = np.nonzero(kernel)
        # The loop takes four taps at a time; the spare ones weigh nothing.
        spare = (0, -len(taps[0]) % 4)
        offsets = np.pad(np.ravel_multi_index(taps, padded.shape), spare)
        weights = np.pad(kernel[taps].astype(np.float32), spare)
        response = np.zeros((height, width), np.float32)
        _add_taps(padded.ravel(), padded.shape[-1], offsets, weights, response)
        yield response


def strongest(image: Floats, kernels: Sequence[Floats]) -> Floats:
    """Each pixel's largest response."""
    return reduce(lambda best, other: np.maximum(best, other, out=best), responses(image, kernels))


@njit(cache=True)
def _add_taps(pixels: Floats, stride: int, offsets: NDArray[np.intp], weights: Floats, out: Floats) -> None:
    for y in range(out.shape[0]):
        row, rest = out[y], pixels[y * stride :]
        for i in range(0, len(offsets), 4):
            a, b, c, d = (
                rest[offsets[i] :],
                rest[offsets[i + 1] :],
                rest[offsets[i + 2] :],
                rest[offsets[i + 3] :],
            )
            wa, wb, wc, wd = weights[i], weights[i + 1], weights[i + 2], weights[i + 3]
            for x in range(len(row)):
                row[x] += wa * a[x] + wb * b[x] + wc * c[x] + wd * d[x]
