"""A labelled picture at one scale on the retina, and the spots that stand out in it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from fundusbench.core.case import Floats, Image, Mask
from fundusbench.core.scale import extend_border

from ..frame import Frame, Places
from ..traits import FOVEA_DISTANCE

CELL = 0.02  # mm per pixel, unless the photograph is coarser
_DARKEST = 8.0  # grey levels added before a logarithm, so that noise in the dark is not taken for structure
MACULA = 3.2  # mm


@dataclass(frozen=True)
class Reduced:
    """A labelled picture at the probes' scale. `clear` is away from vessels, disc and rim."""

    frame: Frame
    image: Image
    fov: Mask
    vessels: Mask
    clear: Mask
    places: Places
    red: Floats
    green: Floats
    _greens: dict[float, Floats] = field(default_factory=dict)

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
        return cls(frame, image, fov, labelled > 127, clear, places, red, green)

    def band(self, layer: Floats, fine: float, coarse: float) -> Floats:
        """Detail between two Gaussians' sigmas, in mm."""
        return self._blurred(layer, fine) - self._blurred(layer, coarse)

    def _blurred(self, layer: Floats, sigma: float) -> Floats:
        """Most probes read green, and at the same few scales."""
        kept = self._greens if layer is self.green else {}
        if sigma not in kept:
            kept[sigma] = cv2.GaussianBlur(layer, (0, 0), sigma * self.frame.scale)
        return kept[sigma]

    def deviation(self, layer: Floats) -> float:
        return float(1.4826 * np.median(np.abs(layer[self.clear][::5])))

    def darkness(self) -> Floats:
        """How far each place lies under its surroundings, in log green and at the scale of vessels."""
        green = np.log(extend_border(self.image[..., 1], self.fov, 2) + _DARKEST)
        return -self.band(green, 0.018, 0.07)

    @cached_property
    def spots(self) -> dict[str, Floats]:
        """By size and sign: how far each place stands out, where that is far beyond the texture, else 0."""
        from_fovea = np.abs(self.places - FOVEA_DISTANCE)
        coarse = cv2.resize(self.green, self.frame.with_cell(0.1).shape[::-1], interpolation=cv2.INTER_AREA)
        around = cv2.medianBlur((coarse * 45).astype(np.uint8), 17).astype(np.float32) / 45
        large = cv2.resize(coarse - cv2.blur(around, (5, 5)), self.frame.shape[::-1])
        large -= np.median(large[self.clear][::5])
        deviation = self.deviation(large)
        dark, bright = self._roundness(0.035)
        small = max(0.022, 3.5 * self.deviation((dark - bright) / 2))
        # Where pale spots are many they are the texture, so the dark ones tell what chance gives.
        by_chance, pale = self._roundness(0.1)
        macular = from_fovea < MACULA
        inner, outer = (_quantile(by_chance[self.clear & zone], 0.98) for zone in (macular, ~macular))
        sharp = large * (((bright > small) & (large > 0.06)) | (large > max(0.3, 5 * deviation)))
        # Exudates are pale and round in places too, and must not be counted twice.
        pale *= cv2.blur((sharp > 0).astype(np.float32), (round(0.5 * self.frame.scale),) * 2) < 0.08
        found = {
            "dark_small": dark * (dark > small),
            "dark_large": -large * (large < -max(0.1, 3.5 * deviation)) * (from_fovea > 1.2),
            "bright_sharp": sharp,
            "bright_macular": pale * (pale > max(0.014, 1.7 * inner)) * macular,
            "bright_peripheral": pale * (pale > max(0.014, 1.7 * outer)) * ~macular,
        }
        return {name: height * self.clear for name, height in found.items()}

    @cached_property
    def lesions(self) -> Mask:
        return widen(np.any(list(self.spots.values()), axis=0), 0.1 * self.frame.scale)

    def _roundness(self, sigma: float) -> tuple[Floats, Floats]:
        """Of dark spots and of bright ones. Both curvatures must be high, unlike a vessel's."""
        pixels = sigma * self.frame.scale
        smooth = cv2.GaussianBlur(self.green, (0, 0), pixels)
        xx, xy, yy = (cv2.Sobel(smooth, -1, order, 2 - order, scale=pixels**2 / 4) for order in (2, 1, 0))
        mean, uneven = (xx + yy) / 2, cv2.magnitude((xx - yy) / 2, xy)
        return mean - uneven, -mean - uneven


def widen(mask: Mask, pixels: float) -> Mask:
    side = 2 * max(1, round(pixels)) + 1
    return cv2.dilate(mask.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))).view(
        bool
    )


def _quantile(values: Floats, share: float) -> float:
    return float(np.quantile(values[::5], share)) if len(values) else np.inf
