"""Image statistics that see what labels do not: lesions, choroid, unlabelled vessels, fading towards the rim.

They are taken in the same way from a photograph and from a phantom, so their biases cancel in calibration.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from fundusbench.core.case import Floats, Image, Mask
from fundusbench.core.scale import extend_border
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

    def spots(self) -> dict[str, Mask]:
        """Places that stand far out of the texture, by size and sign."""
        small = self.band(self.green, 0.025, 0.1)
        coarse = cv2.resize(self.green, self.frame.with_cell(0.1).shape[::-1], interpolation=cv2.INTER_AREA)
        around = cv2.medianBlur((coarse * 45).astype(np.uint8), 17).astype(np.float32) / 45
        large = cv2.resize(
            cv2.GaussianBlur(coarse, (0, 0), 0.5) - cv2.blur(around, (5, 5)), self.frame.shape[::-1]
        )
        large -= np.median(large[self.clear][::5])
        small_limit, large_limit = max(0.045, 4 * self.deviation(small)), max(0.1, 3 * self.deviation(large))
        off_fovea = np.abs(self.frame.places() - FOVEA_DISTANCE) > 0.9
        return {
            "dark_small": self.clear & (small < -small_limit),
            "bright_small": self.clear & (small > 1.3 * small_limit),
            "dark_large": self.clear & off_fovea & (large < -large_limit),
            "bright_large": self.clear & (large > large_limit),
        }


def widen(mask: Mask, pixels: float) -> Mask:
    side = 2 * max(1, round(pixels)) + 1
    return cv2.dilate(mask.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))).view(
        bool
    )


def probe(reduced: Reduced) -> dict[str, float]:
    spots, area = reduced.spots(), np.count_nonzero(reduced.clear)
    places = reduced.frame.places()
    macular = np.abs(places - FOVEA_DISTANCE) < _MACULA
    bright = spots.pop("bright_large")
    spots |= {"bright_macular": bright & macular, "bright_peripheral": bright & ~macular}
    healthy = reduced.clear & ~widen(np.any(list(spots.values()), axis=0), 0.12 * reduced.frame.scale)

    # The choroid shows in red and hardly in green, whereas the rest of the texture shows in both.
    red, green = (reduced.band(layer, 0.05, 0.25) for layer in (reduced.red, reduced.green))
    slope = np.clip(np.polyfit(green[healthy][::5], red[healthy][::5], 1)[0], 0, 0.6)

    darkening = reduced.green - np.log(reduced.image[..., 1] + _DARKEST)
    outward = reduced.frame.view.eccentricity(places)
    counted = reduced.vessels & reduced.fov & (np.abs(places) > 1.3) & (outward < 0.95)
    outer = outward[counted] > np.median(outward[counted])
    means = [max(darkening[counted][half].mean(), 1e-3) for half in (~outer, outer)]
    return {
        **{name: np.count_nonzero(mask) / area for name, mask in spots.items()},
        "choroid": reduced.deviation(red - slope * green),
        "fading": float(np.log(means[0] / means[1])),
        "unlabelled": _unlabelled_lines(reduced, healthy),
    }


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
