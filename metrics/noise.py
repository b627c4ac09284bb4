"""How noisy a picture is: Garcia's evar, whole or in windows, and the noise power spectrum."""

import math
import warnings
from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from fundusbench.core.case import Floats, Mask
from fundusbench.core.errors import InputError
from fundusbench.core.kernels import njit

_GROUP_FROM = 200_000  # Larger arrays are summed over groups of nearly equal eigenvalues.


class EvarSearch(NamedTuple):
    """evar's result, the smoothing s behind it, and the bound on which the search ended, if any."""

    variance: float
    smoothing: float
    bound: str | None


class EvarBoundWarning(UserWarning):
    """evar's search ended on a bound, so its result may be no noise variance."""


class Spectrum(NamedTuple):
    """Power in squared grey levels, by cycles per pixel. White noise is flat at its variance."""

    frequencies: Floats
    power: Floats


def evar(array: ArrayLike, tolerance: float = 0.1) -> float:
    """The variance of white noise on smooth data of any number of dimensions (Garcia 2010).

    Warns when the search ends on a bound, as it does for a camera's correlated noise. `evar_search` returns
    that instead of warning.
    """
    variance, _, bound = evar_search(array, tolerance)
    if bound:
        meaning = (
            "the noise is correlated or absent, and the result is not its variance; see noise_spectrum"
            if bound == "lower"
            else "the data look like noise about a constant"
        )
        warnings.warn(f"evar ended on its {bound} bound: {meaning}.", EvarBoundWarning, stacklevel=2)
    return variance


def evar_search(array: ArrayLike, tolerance: float = 0.1) -> EvarSearch:
    """Find the thin-plate smoothing with the least generalised cross-validation score.

    Args:
        tolerance: In log10 s. The original's is 0.1, and its result at a bound depends on that.
    """
    from scipy.optimize import minimize_scalar

    data = np.squeeze(np.asarray(array))
    if (
        data.size < 2
        or data.dtype.kind not in "buif"
        or (data.dtype.kind == "f" and not np.isfinite(data).all())
    ):
        raise InputError(
            f"evar needs two or more finite numbers; got {data.dtype} of shape {np.shape(array)}."
        )
    energies, energy_eigenvalues, counts, eigenvalues = _modes(data)

    def variance(exponent: float) -> float:
        return float(energies @ _removed(exponent, energy_eigenvalues) ** 2) / data.size

    def cross_validation(exponent: float) -> float:
        return variance(exponent) / float(counts @ _removed(exponent, eigenvalues) / data.size) ** 2

    low, high = (_exponent(leverage, data.ndim) for leverage in (0.99, 1e-6))
    best = minimize_scalar(
        cross_validation, bounds=(low, high), method="bounded", options={"xatol": tolerance}
    ).x
    near = max(tolerance, 1e-4)
    return EvarSearch(
        variance(best),
        float(10**best),
        "lower" if best < low + near else "upper" if best > high - near else None,
    )


def windowed_evar(
    image: NDArray[Any], usable: Mask | None = None, count: int = 50, size: int = 50, rng: Any = 0
) -> Floats:
    """evar of random square windows that lie wholly in `usable` (Fiorini 2014, section 4.3).

    Args:
        image: (height, width), or with a colour axis, which each window keeps.
        usable: The vessel-free field of view; default: everything.
        rng: A seed or a generator.

    Returns:
        `count` variances, or none if no window fits.
    """
    return np.array([evar_search(window).variance for window in _windows(image, usable, count, size, rng)])


def noise_spectrum(
    channel: NDArray[Any], usable: Mask | None = None, count: int = 200, size: int = 32, rng: Any = 0
) -> Spectrum:
    """The radial power spectrum of one channel, averaged over random windows that lie wholly in `usable`.

    Each window loses its best plane and is tapered. The power is NaN if no window fits.
    """
    if channel.ndim != 2:
        raise InputError(f"noise_spectrum takes one channel, (height, width); got shape {channel.shape}.")
    rings = np.arange(1, size // 2 + 1)
    windows = np.array(_windows(channel, usable, count, size, rng), float).reshape(-1, size * size)
    if not len(windows):
        return Spectrum(rings / size, np.full(len(rings), np.nan))
    planes, _ = np.linalg.qr(np.vstack([np.ones(size * size), np.indices((size, size)).reshape(2, -1)]).T)
    taper = np.outer(*[np.hanning(size + 2)[1:-1]] * 2)
    tapered = (windows - windows @ planes @ planes.T).reshape(-1, size, size) * taper
    power = (np.abs(np.fft.fft2(tapered)) ** 2).mean(axis=0) / (taper**2).sum()
    cycles = np.fft.fftfreq(size) * size
    ring = np.rint(np.hypot(cycles[:, None], cycles)).astype(int).ravel()
    return Spectrum(rings / size, (np.bincount(ring, power.ravel()) / np.bincount(ring))[rings])


def _windows(image: NDArray[Any], usable: Mask | None, count: int, size: int, rng: Any) -> list[NDArray[Any]]:
    free = np.ones(image.shape[:2], np.uint8) if usable is None else (usable != 0).view(np.uint8)
    corners = np.flatnonzero(cv2.erode(free, np.ones((size, size), np.uint8), anchor=(0, 0), borderValue=0))
    chosen = np.random.default_rng(rng).choice(corners, count) if len(corners) else corners
    return [
        image[y : y + size, x : x + size] for y, x in zip(*np.divmod(chosen, image.shape[1]), strict=True)
    ]


def _removed(exponent: float, eigenvalues: Floats) -> Floats:
    """The share of each cosine that smoothing takes away."""
    stiffness = 10**exponent * eigenvalues**2
    return stiffness / (1 + stiffness)


def _exponent(leverage: float, axes: int) -> float:
    """log10 of the smoothing that has this mean leverage."""
    q = leverage ** (2 / axes)
    return math.log10((((1 + math.sqrt(1 + 8 * q)) / (4 * q)) ** 2 - 1) / 16)


def _modes(data: NDArray[Any]) -> Sequence[Floats]:
    """The cosines' energies and their eigenvalues, then their numbers and their eigenvalues.

    The search sums smooth functions of the eigenvalue, so a group that spans 0.4% can stand at its mean.
    """
    from scipy.fft import dctn

    grouped = data.size >= _GROUP_FROM
    data = data.transpose(np.argsort(data.shape))  # Long rows transform fastest.
    single = grouped and data.itemsize == 1  # Its rounding is far below that of 8 bits.
    cosines = dctn(data.astype(np.float32 if single else float, order="C"), norm="ortho", overwrite_x=True)
    *outer, inner = (2 - 2 * np.cos(np.pi * np.arange(length) / length) for length in data.shape)
    rows = reduce(np.add.outer, outer, np.zeros(1)).ravel()
    if not grouped:
        eigenvalues = np.add.outer(rows, inner).ravel()
        return cosines.ravel() ** 2, eigenvalues, np.ones(data.size), eigenvalues
    sums = _group(cosines.reshape(len(rows), -1), rows, inner)
    energies, energy_moments, counts, moments = sums[sums[:, 2] > 0].T
    return energies, energy_moments / np.maximum(energies, 1e-300), counts, moments / counts


@njit(cache=True)
def _group(cosines: Floats, rows: Floats, columns: Floats) -> Floats:
    """A float's upper bits are a logarithmic bin number."""
    sums = np.zeros((1 << 16, 4))
    eigenvalues = np.empty(len(columns), np.float32)
    bits = eigenvalues.view(np.uint32)
    for i, row in enumerate(rows):
        for j, column in enumerate(columns):
            eigenvalues[j] = row + column
        for j in range(len(columns)):
            group, eigenvalue, energy = bits[j] >> 15, eigenvalues[j], np.float64(cosines[i, j]) ** 2
            sums[group, 0] += energy
            sums[group, 1] += energy * eigenvalue
            sums[group, 2] += 1
            sums[group, 3] += eigenvalue
    return sums
