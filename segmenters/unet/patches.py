"""Training patches, varied so that the network carries over to cameras and diseases that it never saw."""

from functools import partial

import cv2
import numpy as np

from fundusbench.core.case import Floats

from .examples import FIXED_POINT, Example
from .fields import clutter_field, cut, smooth_field
from .planes import compress, with_rough_kinds


class Patches:
    """Cuts batches at random places and angles.

    Args:
        strength: Multiplies every change of size, shape, contrast, blur, noise and clutter; 0 makes none.
    """

    def __init__(self, side: int, strength: float, rng: np.random.Generator) -> None:
        self.side, self.strength, self.rng = side, strength, rng
        self._grid = np.dstack(np.meshgrid(*[np.arange(side, dtype=np.float32) - side / 2] * 2))
        self._noises = [smooth_field(rng, sigma, 2) for sigma in (0.5, 0.9, 1.6)]
        self._bends = [smooth_field(rng, sigma, 2) * sigma for sigma in (3, 5, 9)]
        self._shading = smooth_field(rng, 30, 1)
        self._clutter = [clutter_field(rng, size) for size in (1.5, 3, 6, 12)]
        self._clutter += [clutter_field(rng, size, stretch=4, rarity=0.8) for size in (1.5, 3, 5)]
        self._clutter += [clutter_field(rng, size, rarity=0.5) for size in (1.2, 2.5)]

    def batch(self, examples: list[Example], count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The inputs, and the targets with the field of view. Both are (count, side, side, planes)."""
        self.rng = rng
        chosen = [examples[index] for index in rng.integers(len(examples), size=count)]
        inputs, truths = zip(*map(self._patch, chosen), strict=True)
        return np.stack(inputs), np.stack(truths)

    def _patch(self, example: Example) -> tuple[Floats, Floats]:
        # Linear interpolation would leave every patch softer than the pictures that the network is run on.
        cut_out = partial(cv2.remap, map1=self._places(example), map2=None, interpolation=cv2.INTER_CUBIC)
        planes = cut_out(example.planes, borderMode=cv2.BORDER_REFLECT_101) / np.float32(FIXED_POINT)
        truth = cut_out(example.truth) / np.float32(255)
        blur = self._vary(planes, truth[..., -1]) if self.strength else 0
        if example.rough_kinds is not None:
            return with_rough_kinds(planes, cut_out(example.rough_kinds) / np.float32(255)), truth
        if blur:
            # People trace a blurred vessel wider, and leave out the thinnest ones.
            widened = cv2.GaussianBlur(truth[..., 0], (0, 0), 0.9 * blur) * (1 + 0.6 * blur)
            truth[..., 0] = widened.clip(max=1)
        return compress(planes), truth

    def _places(self, example: Example) -> Floats:
        """(side, side, 2) the x and y in the example of each pixel of the patch."""
        rng = self.rng
        angle = rng.uniform(0, 2 * np.pi)
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        linear = turn * [1, rng.choice([-1, 1])] * self._factor(0.35) * [self._factor(0.1), 1]
        if self._happens(0.2):  # a narrow field, or swollen veins
            linear *= rng.uniform(0.55, 0.9)
        centre = example.centres[rng.integers(len(example.centres))] + rng.normal(0, self.side / 6, 2)
        grid = self._grid
        if self._happens(0.4):  # Disease winds vessels into corkscrews, and beads them.
            grid = grid + self._crop(self._bends[rng.integers(len(self._bends))]) * rng.uniform(0.1, 0.45)
        return cv2.transform(grid, np.column_stack([linear, centre]))

    def _vary(self, patch: Floats, fov: Floats) -> float:
        """Change the planes in place, and return the deviation that they were blurred by."""
        rng, strength = self.rng, self.strength
        green, red, level = cv2.split(patch)
        gain = self._factor(0.8) * np.exp(0.3 * strength * self._crop(self._shading))
        green *= gain
        # Red may be saturated and flat, or, in a grey photograph, the same as green.
        red = (
            green.copy() if self._happens(0.1) else red * gain * self._factor(0.8) * (not self._happens(0.15))
        )
        if self._happens(0.5):
            self._add_lesions(green, red, level)
        if fov.min() == 0 and self._happens(0.7):
            self._add_rim(green, red, fov)
        blur = 0.4 + 2.6 * rng.random() ** 1.5 if self._happens(0.5) else 0
        if blur:
            green, red = (cv2.GaussianBlur(plane, (0, 0), blur) for plane in (green, red))
        if self._happens(0.6):
            noise = self._crop(self._noises[rng.integers(len(self._noises))]) * rng.uniform(0, 0.8) ** 2
            green += noise[..., 0]
            red += noise[..., 1]
        level = level * self._factor(0.7) + np.float32(0.15 * strength * rng.normal())
        cv2.merge([green, red, level], patch)
        return blur

    def _add_lesions(self, green: Floats, red: Floats, level: Floats) -> None:
        rng = self.rng
        spots = self._crop(self._clutter[rng.integers(len(self._clutter))])
        spots = spots * float(np.exp(rng.uniform(0, 2.5))) * (1 if rng.random() < 0.6 else -0.6)
        # Dense spots raise the background that contrast is taken against, so their gaps look dark.
        raised = cv2.blur(spots, (41, 41)) * rng.uniform(0, 1.2)
        green += spots - raised
        red += (spots - raised) * rng.uniform(0.1, 0.9)
        level += raised * rng.uniform(0.02, 0.1)

    def _add_rim(self, green: Floats, red: Floats, fov: Floats) -> None:
        """Apertures cast shadows and flares along their edge, which look like vessels."""
        rng = self.rng
        inward = cv2.distanceTransform((fov > 0.5).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
        across = (inward - rng.uniform(2, 24)) / rng.uniform(1.5, 6)
        shadow, flare = np.exp(-(across**2)), (1 - np.tanh(across + 1)) / 2
        rim = (shadow * rng.uniform(-2, 0.5) + flare * rng.uniform(-1, 3)) * np.minimum(inward / 4, 1)
        green += rim
        red += rim * rng.uniform(0, 1)

    def _factor(self, spread: float) -> float:
        return float(np.exp(self.strength * self.rng.uniform(-spread, spread)))

    def _happens(self, chance: float) -> bool:
        return self.rng.random() < chance * self.strength

    def _crop(self, field: Floats) -> Floats:
        return cut(field, self.side, self.rng)
