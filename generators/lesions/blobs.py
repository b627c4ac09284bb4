"""The one shape that every lesion is made of: a soft, ragged ellipse that tints what lies beneath."""

import numpy as np
from numpy.typing import ArrayLike

from fundusbench.core.case import Floats, Mask
from fundusbench.core.kernels import njit
from fundusbench.generators.frame import Frame, Places

# Per blob: x, y, radius (mm), elongation, angle, softness (radii), raggedness, phase, change of log RGB.
COLUMNS = 11


def blobs(
    rng: np.random.Generator,
    places: Places,
    radius: ArrayLike,
    tint: Floats,
    *,
    softness: ArrayLike,
    raggedness: float = 0.12,
    elongation: ArrayLike = 1.2,
    angle: ArrayLike | None = None,
) -> Floats:
    """A table of blobs in the shape of `places`, whose axes count lesions and then their parts."""
    turn, phase = rng.uniform(0, 100, (2, *places.shape))
    columns = [
        places.real,
        places.imag,
        radius,
        elongation,
        turn if angle is None else angle,
        softness,
        raggedness,
        phase,
    ]
    return np.stack(np.broadcast_arrays(*columns, *np.moveaxis(tint, -1, 0)), axis=-1).reshape(
        len(places), -1, COLUMNS
    )


def scaled(table: Floats, size: float, contrast: float) -> Floats:
    """The same lesions in the same places, grown and tinted by these factors."""
    middles = np.zeros_like(table)
    middles[..., :2] = table[..., :2].mean(axis=1, keepdims=True)
    return middles + (table - middles) * np.repeat([size, 1, contrast], [3, 5, 3])


def paint(image: Floats, table: Floats, frame: Frame) -> Mask:
    """Tint the image in place, and return the pixels that are at least half covered."""
    mask = np.zeros(frame.shape, bool)
    places = table[:, 0] + 1j * table[:, 1]
    centres = frame.to_pixels(places)
    # Both axes go through the frame, so that a right eye's lesions are the left one's mirrored.
    along = frame.to_pixels(places + np.exp(1j * table[:, 4])) - centres
    across = frame.to_pixels(places + 1j * np.exp(1j * table[:, 4])) - centres
    _paint(
        image,
        mask,
        centres,
        along / frame.scale,
        across / frame.scale,
        table[:, 2] * frame.scale,
        np.ascontiguousarray(table),
    )
    return mask


@njit(cache=True, fastmath=True, error_model="numpy")
def _paint(
    image: Floats, mask: Mask, centres: Places, along: Places, across: Places, radii: Floats, table: Floats
) -> None:
    height, width = mask.shape
    for blob, centre in enumerate(centres):
        elongation, _, softness, raggedness, phase = table[blob, 3:8]
        radius, stretch = radii[blob], np.sqrt(elongation)
        ramp = np.sqrt((softness * radius) ** 2 + 0.5)
        peak = min(1.0, 3 * radius**2 / (0.3 + radius**2 * 2.4))  # one smaller than a pixel only dims it
        lobes = np.exp(1j * phase * np.array([1.0, 2.3, 3.7, 5.1])) * raggedness
        reach = (radius * (1 + 2.2 * raggedness) + ramp) * stretch
        for y in range(max(int(centre.imag - reach), 0), min(int(centre.imag + reach) + 2, height)):
            for x in range(max(int(centre.real - reach), 0), min(int(centre.real + reach) + 2, width)):
                offset = np.conj(complex(x, y) - centre)
                local = complex((offset * along[blob]).real / stretch, (offset * across[blob]).real * stretch)
                distance = np.sqrt(local.real**2 + local.imag**2) + 1e-9
                unit = local * (1 / distance)
                square = unit * unit
                contour = (
                    square
                    * (
                        lobes[0]
                        + unit * (0.8 * lobes[1] + square * (0.5 * lobes[2] + square * 0.35 * lobes[3]))
                    )
                ).real
                t = 0.5 + 0.5 * (radius - distance / (1 + contour * min(1.0, distance / radius))) / ramp
                if t <= 0:
                    continue
                t = min(t, 1.0)
                cover = peak * t * t * (3 - 2 * t)
                mask[y, x] |= cover >= 0.5 or (x == round(centre.real) and y == round(centre.imag))
                red, green = image[y, x, 0], image[y, x, 1]
                for channel in range(3):
                    change = cover * table[blob, 8 + channel]
                    image[y, x, channel] *= 1 + change + 0.5 * change * change
                # A pale lesion sends back red light too, or it would turn green where the fundus has little.
                if image[y, x, 1] > green:
                    image[y, x, 0] = max(image[y, x, 0], red + 1.1 * (image[y, x, 1] - green))
