"""Image statistics that see what labels do not: lesions, choroid, striation and unlabelled vessels.

They are taken in the same way from a photograph and from a phantom, so their biases cancel in calibration.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from fundusbench.core.case import Floats, Image, Mask
from fundusbench.core.scale import extend_border
from fundusbench.generators.fibres import fibre_direction
from fundusbench.generators.frame import Frame
from fundusbench.generators.traits import FOVEA_DISTANCE

CELL = 0.02  # mm per pixel, unless the photograph is coarser
_DARKEST = 8.0  # grey levels added before a logarithm, so that noise in the dark is not taken for structure
_MACULA = 3.2  # mm


@dataclass(frozen=True)
class Reduced:
    """A labelled picture at the probes' scale. `clear` is away from vessels, disc and rim."""

    frame: Frame
    image: Image
    fov: Mask
    vessels: Mask
    clear: Mask
    red: Floats
    green: Floats

    @classmethod
    def of(cls, image: Image, fov: Mask, vessels: Mask, frame: Frame) -> Self:
        frame = min(frame, frame.with_cell(CELL), key=lambda grid: grid.width)
        image, inside, labelled = (
            cv2.resize(layer, frame.shape[::-1], interpolation=cv2.INTER_AREA)
            for layer in (image, fov.view(np.uint8) * np.uint8(255), vessels.view(np.uint8) * np.uint8(255))
        )
        fov, places = inside == 255, frame.places()
        free = ~widen(labelled > 30, 0.04 * frame.scale) & ~widen(~fov, 0.06 * frame.scale)
        red, green = (np.log(extend_border(image[..., channel], free, 0) + _DARKEST) for channel in (0, 1))
        clear = free & (np.abs(places) > 1.9) & ~widen(~fov, 0.4 * frame.scale)
        return cls(frame, image, fov, labelled > 127, clear, red, green)

    def band(self, layer: Floats, fine: float, coarse: float) -> Floats:
        """Detail between two Gaussians' sigmas, in mm."""
        blurred = [cv2.GaussianBlur(layer, (0, 0), sigma * self.frame.scale) for sigma in (fine, coarse)]
        return blurred[0] - blurred[1]

    def deviation(self, layer: Floats) -> float:
        return float(1.4826 * np.median(np.abs(layer[self.clear][::5])))

    @cached_property
    def spots(self) -> dict[str, Mask]:
        """Places that stand far out of the texture, by size and sign."""
        places = self.frame.places()
        coarse = cv2.resize(self.green, self.frame.with_cell(0.1).shape[::-1], interpolation=cv2.INTER_AREA)
        around = cv2.medianBlur((coarse * 45).astype(np.uint8), 17).astype(np.float32) / 45
        large = cv2.resize(coarse - cv2.blur(around, (5, 5)), self.frame.shape[::-1])
        large -= np.median(large[self.clear][::5])
        from_fovea = np.abs(places - FOVEA_DISTANCE)
        dark_small, bright_small = self._round_spots(0.035, 0.022)
        _, bright_large = self._round_spots(0.1, 0.025)
        found = {
            "dark_small": dark_small,
            "dark_large": (large < -max(0.1, 3.5 * self.deviation(large))) & (from_fovea > 1.2),
            "bright_sharp": (bright_small & (large > 0.06)) | (large > max(0.3, 5 * self.deviation(large))),
            "bright_macular": bright_large & (from_fovea < _MACULA),
            "bright_peripheral": bright_large & (from_fovea >= _MACULA),
        }
        return {name: mask & self.clear for name, mask in found.items()}

    @property
    def lesions(self) -> Mask:
        return widen(np.any(list(self.spots.values()), axis=0), 0.1 * self.frame.scale)

    def _round_spots(self, sigma: float, least: float) -> tuple[Mask, Mask]:
        """Dark and bright ones. Both curvatures must be high, unlike those of vessels and sheen."""
        pixels = sigma * self.frame.scale
        smooth = cv2.GaussianBlur(self.green, (0, 0), pixels)
        xx, xy, yy = (cv2.Sobel(smooth, -1, order, 2 - order, scale=pixels**2 / 4) for order in (2, 1, 0))
        mean, uneven = (xx + yy) / 2, cv2.magnitude((xx - yy) / 2, xy)
        limit = max(least, 3.5 * self.deviation(mean))
        return mean - uneven > limit, -mean - uneven > limit


def widen(mask: Mask, pixels: float) -> Mask:
    side = 2 * max(1, round(pixels)) + 1
    return cv2.dilate(mask.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))).view(
        bool
    )


def probe(reduced: Reduced) -> dict[str, float]:
    area = np.count_nonzero(reduced.clear)
    healthy = reduced.clear & ~reduced.lesions
    # The choroid shows in red and hardly in green, whereas the rest of the texture shows in both.
    red, green = (reduced.band(layer, 0.05, 0.25) for layer in (reduced.red, reduced.green))
    slope = np.clip(np.polyfit(green[healthy][::5], red[healthy][::5], 1)[0], 0, 0.6)
    return {
        **{name: np.count_nonzero(mask) / area for name, mask in reduced.spots.items()},
        "choroid": reduced.deviation(red - slope * green),
        "striation": _striation(reduced, healthy),
        "agreement": _agreement(reduced),
        "unlabelled": _unlabelled_lines(reduced, healthy),
    }


def _striation(reduced: Reduced, healthy: Mask) -> float:
    """How much steeper the fine texture is across the nerve fibres than along them, near the disc."""
    frame, fine = reduced.frame, reduced.band(reduced.green, 0.012, 0.05)
    rows, columns = (axis[::3] for axis in np.nonzero(healthy & (np.abs(frame.places()) < 5)))
    if len(rows) < 100:
        return np.nan
    places = frame.to_retina(columns + 1j * rows)
    course = (frame.to_pixels(places + fibre_direction(places)) - frame.to_pixels(places)) / frame.scale
    slope = cv2.Sobel(fine, -1, 1, 0)[rows, columns] + 1j * cv2.Sobel(fine, -1, 0, 1)[rows, columns]
    turned = slope * np.conj(course)
    return float(np.median(np.abs(turned.imag)) / max(np.median(np.abs(turned.real)), 1e-9) - 1)


def _agreement(reduced: Reduced) -> float:
    """The best Dice between the labels and a plain top-hat of green, in the labels' own surroundings."""
    scale = reduced.frame.scale
    green = cv2.GaussianBlur(np.log(reduced.image[..., 1] + np.float32(_DARKEST)), (0, 0), 0.015 * scale)
    side = 2 * round(0.1 * scale) + 1
    darkness = cv2.morphologyEx(
        green, cv2.MORPH_BLACKHAT, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
    )
    near = widen(reduced.vessels, 0.08 * scale) & ~widen(~reduced.fov, 0.15 * scale)
    found = reduced.vessels[near][np.argsort(-darkness[near])].cumsum()
    return float((2 * found / (found[-1] + np.arange(1, len(found) + 1))).max())


def _unlabelled_lines(reduced: Reduced, healthy: Mask) -> float:
    """How much more of the background lies on dark lines than on bright ones, which texture has equally."""
    across = max(0.9, 0.02 * reduced.frame.scale)
    axis = np.arange(-round(9 * across), round(9 * across) + 1) / across
    responses = []
    for angle in np.arange(8) * np.pi / 8:
        turned = (axis + 1j * axis[:, None]) * np.exp(1j * angle)
        envelope = np.exp(-0.5 * (turned.imag**2 + (turned.real / 4) ** 2))
        kernel = (turned.imag**2 - np.average(turned.imag**2, weights=envelope)) * envelope
        responses.append(cv2.filter2D(reduced.green, -1, kernel)[healthy][::2])
    dark, bright = np.max(responses, axis=0), -np.min(responses, axis=0)
    return float(np.mean(dark > np.quantile(bright, 0.98)) - 0.02)
