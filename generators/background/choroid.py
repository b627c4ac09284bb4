"""The choroid's vessels, which show as long bright bands between strips of pigment."""

import cv2
import numpy as np

from fundusbench.core.case import Floats
from fundusbench.core.kernels import njit

from ..frame import Frame, Places
from ..noise import retinal_noise
from ..traits import FOVEA_DISTANCE

CHOROID_CELL = 0.05  # mm per pixel; the bands are blurred by the pigment above them
_POLE, _REACH = 3.2, 14.0  # mm; the bands cover this circle
_COUNT, _STEPS = 1400, 24
_STEP = 0.13  # mm


def choroid(frame: Frame, patches: Floats, rng: np.random.Generator) -> Floats:
    """Bands that drain from the posterior pole and are hidden under the macula; deviation about 1.

    `patches` is a factor on them, on any coarse grid.
    """
    places, widths = _courses(rng)
    depths = np.sin(np.linspace(0.25, np.pi - 0.25, _STEPS)) ** 0.5 * rng.uniform(0.3, 1.2, (_COUNT, 1))
    bands = np.zeros(frame.shape, np.float32)
    _stamp(bands, frame.to_pixels(places), widths * (frame.scale / 2), depths)
    # The pigment between them and above them lies in clumps.
    half = frame.with_cell(2 * CHOROID_CELL).places()
    clumps = 0.14 * retinal_noise(half, 0.5, rng) + 0.13 * retinal_noise(half, 0.2, rng)
    bands = cv2.GaussianBlur(np.tanh(0.85 * bands + cv2.resize(clumps, frame.shape[::-1])), (0, 0), 0.7)
    bands -= cv2.blur(bands, (31, 31))
    # The pigment is densest at the macula and beyond it, and thinnest below the disc.
    coarse = Frame(frame.view, *patches.shape[::-1]).places()
    thin = 1.15 - np.exp(-((np.abs(coarse - FOVEA_DISTANCE - 0.7) / 3.6) ** 2))
    thin *= patches * np.exp(0.5 * np.exp(-((np.abs(coarse - 4j) / 5) ** 2)))
    return bands * cv2.resize(3.6 * thin, frame.shape[::-1], interpolation=cv2.INTER_CUBIC)


def _courses(rng: np.random.Generator) -> tuple[Places, Floats]:
    """Each band's points, and its width in mm."""
    # A sunflower's spiral spreads their starts evenly.
    turns = np.arange(_COUNT) * (np.pi * (3 - np.sqrt(5))) + rng.uniform(0, 2 * np.pi)
    places = _POLE + _REACH * np.sqrt(np.arange(_COUNT) / _COUNT) * np.exp(1j * turns)
    places += rng.normal(0, 0.15, (_COUNT, 2)) @ (1, 1j)
    outward = places - complex(rng.normal(_POLE, 1.2), rng.normal(0, 0.9))
    # Temporal of the macula they part, for the vortex veins above and below.
    outward += 1j * rng.uniform(0, 9) * np.tanh(outward.imag) * (outward.real / 6).clip(0, 1)
    scatter = 0.3 + 1.3 * np.exp(-((np.abs(outward) / 4) ** 2))
    headings = np.angle(outward) + 0.4 * retinal_noise(places[None], 3.0, rng)[0]
    headings += scatter * rng.laplace(0, 0.7, _COUNT)
    sway = cv2.resize(rng.standard_normal((_COUNT, 10)), (_STEPS, _COUNT), interpolation=cv2.INTER_CUBIC)
    steps = _STEP * np.exp(1j * (headings[:, None] + 0.42 * sway).astype(np.float32))
    courses = steps.cumsum(axis=1)
    widths = (0.085 + 0.011 * np.abs(places - 1j)) * rng.lognormal(0, 0.3, _COUNT)
    return courses + (places - courses[:, _STEPS // 2])[:, None], widths


@njit(cache=True, fastmath=True, error_model="numpy")
def _stamp(bands: Floats, pixels: Places, radii: Floats, depths: Floats) -> None:
    """Add soft spots along each band, so many that it is as deep as given whatever its width."""
    height, width = bands.shape
    for band in range(len(pixels)):
        reach = 1.5 * radii[band] + 0.4
        spots = 2 if reach < 2.6 else 1
        for point in range(1, _STEPS):
            step = pixels[band, point] - pixels[band, point - 1]
            depth = depths[band, point] * abs(step) / (1.07 * reach * spots)
            for spot in range(spots):
                at = pixels[band, point] - step * (spot / spots)
                for y in range(max(int(at.imag - reach) + 1, 0), min(int(at.imag + reach) + 1, height)):
                    for x in range(max(int(at.real - reach) + 1, 0), min(int(at.real + reach) + 1, width)):
                        inside = 1 - ((x - at.real) ** 2 + (y - at.imag) ** 2) / reach**2
                        bands[y, x] += depth * max(inside, 0.0) ** 2
