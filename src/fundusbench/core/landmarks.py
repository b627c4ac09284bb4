"""Finding the optic disc and the fovea, after Giachetti et al. 2014."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from .case import Floats, Image, Landmarks, Mask
from .convergence import AXES, convergence, vessel_strength
from .scale import Scale, extend_border

# Sizes here are pixels in a field of view this wide, and the frame leaves room for a ring beyond it.
_DIAMETER = 256
_FRAME = 300
# A disc's radius is about 4% of a 60° field and 10% of a 30° one.
_RADII = _DIAMETER * np.geomspace(0.034, 0.14, 12)
_USUAL_RADIUS = _DIAMETER * 0.068
# The fovea lies this many disc radii from the disc's centre, and this far below the horizontal.
_FOVEA_DISTANCE = 5.0
_FOVEA_TILT = np.radians(7)
# Of convergence squared times symmetry. Crops of HRF's training eyes without the disc stay below this.
_LEAST_MERIT = 0.1


def locate(image: Image, fov: Mask, vessels: Mask | None = None) -> Landmarks | None:
    """The disc and fovea of a photograph with a field of 30° to 60°, or None if no disc is in view.

    The disc is where vessels converge on something bright and round. The fovea is the dark, vessel-free spot
    at the right distance from it; where none shows, it is put where anatomy expects it.

    Args:
        image: RGB, (height, width, 3).
        vessels: Labels, if there are any, to use in place of a quick segmentation.
    """
    scale = Scale.of(fov, _DIAMETER)
    small, field = scale.to_working(image), scale.fov
    red, green = (np.log(extend_border(small[..., channel], field) + 4) for channel in (0, 1))
    if vessels is not None and vessels.any():
        strength = scale.to_working(vessels.astype(np.float32)) * field
    else:
        strength = vessel_strength(green, field)
    bare = cv2.dilate(strength, np.ones((3, 3), np.uint8)) < 0.4
    red, green = (cv2.medianBlur(extend_border(channel, bare, trim=0), 5) for channel in (red, green))

    agreement = convergence(strength, _DIAMETER)
    density = cv2.resize(agreement.max(axis=0), field.shape[::-1], interpolation=cv2.INTER_CUBIC).clip(0)
    # Vessels meet up to half a radius from the disc's centre.
    density = cv2.dilate(density, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9)))
    symmetry = _radial_symmetry(red, green, field)
    merit = density**2 * (symmetry.max(axis=0).clip(0) + 0.05) * field
    y, x = divmod(int(merit.argmax()), merit.shape[1])
    if merit[y, x] < _LEAST_MERIT:
        return None

    disc, radius = _best_circle(symmetry, complex(x, y), _USUAL_RADIUS, 0.6)
    _, rows, columns = agreement.shape
    by_axis = agreement[:, y * rows // field.shape[0], x * columns // field.shape[1]]
    fovea = _find_fovea(green, strength, field, disc, radius, by_axis / density[y, x])
    # The fovea's distance tells the disc's edge from that of its cup.
    disc, radius = _best_circle(symmetry, complex(x, y), abs(fovea - disc) / _FOVEA_DISTANCE, 0.35)
    centre, spot = (tuple(scale.points_to_photo((z.real, z.imag)).tolist()) for z in (disc, fovea))
    return Landmarks(centre, radius / scale.factor, spot)


def _radial_symmetry(red: Floats, green: Floats, fov: Mask) -> Floats:
    """(radii, height, width) how much of each circle has the light rising inward, up to 1.

    Steep edges count no more than clear ones, so a whole faint disc beats one side of an exudate.
    """
    from scipy import fft

    # Green shows the cup more than the disc, but red is often saturated.
    votes = np.zeros(fov.shape, np.complex64)
    for channel, share in ((red, 0.75), (green, 0.25)):
        smooth = cv2.GaussianBlur(channel, (0, 0), 1.2)
        gradient = (cv2.Sobel(smooth, -1, 1, 0) + 1j * cv2.Sobel(smooth, -1, 0, 1)) / 8
        votes += share * fov * gradient / (np.abs(gradient) + 0.02)
    sums = fft.ifft2(fft.fft2(votes, (_FRAME, _FRAME)) * _rings(), overwrite_x=True).real
    # A disc on the rim shows only a part of its edge.
    shown = cv2.GaussianBlur(fov.astype(np.float32), (0, 0), 12, borderType=cv2.BORDER_CONSTANT)
    return sums[:, : fov.shape[0], : fov.shape[1]] / shown.clip(0.4)


@cache
def _rings() -> NDArray[np.complex64]:
    """Spectra of a ring of inward unit vectors for each radius, soft enough to hold an oval disc."""
    from scipy import fft

    steps = fft.fftfreq(_FRAME) * _FRAME
    offset = (steps + 1j * steps[:, None] + 1e-6).astype(np.complex64)
    radii = _RADII[:, None, None].astype(np.float32)
    rings = np.exp(-(((np.abs(offset) / radii - 1) / 0.12) ** 2).clip(max=50))
    rings /= rings.sum(axis=(1, 2), keepdims=True)
    return np.conj(fft.fft2(rings * (-offset / np.abs(offset))))


def _best_circle(symmetry: Floats, near: complex, radius: float, spread: float) -> tuple[complex, float]:
    """The most symmetric circle around a point, given a likely radius and the spread of its logarithm."""
    left, top = (max(0, int(start) - 12) for start in (near.real, near.imag))
    window = symmetry[:, top : top + 25, left : left + 25].clip(1e-6)
    rows, columns = np.indices(window.shape[1:])
    centres, radii = left + columns + 1j * (top + rows), _RADII[:, None, None]
    doubt = (np.log(radii / radius) / spread) ** 2 + (np.abs(centres - near) / radius) ** 2
    merit = window * np.exp(-doubt / 2)
    # A mean over the peak places it between the pixels and between the radii.
    weights = (merit / merit.max()) ** 30
    weights /= weights.sum()
    return complex((weights * centres).sum()), float((weights * radii).sum())


def _find_fovea(
    green: Floats, strength: Floats, fov: Mask, disc: complex, radius: float, by_axis: Floats
) -> complex:
    """The likeliest place on a polar grid round the disc; each term below is a rough log-likelihood."""
    angles = np.radians(np.arange(360))
    to_rim = cv2.distanceTransform(np.pad(fov, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    aimed_at_disc = cv2.getRectSubPix(to_rim, (1, 1), (disc.real, disc.imag)).item() > 0.7 * to_rim.max()
    # The radius may be the cup's, so the usual field has a say. Pictures of the disc often have a narrow one.
    usual = _USUAL_RADIUS * (1.5 if aimed_at_disc and radius > _USUAL_RADIUS else 1)
    expected = _FOVEA_DISTANCE * radius**0.6 * usual**0.4
    distances = expected * np.geomspace(0.6, 1.6, 81)[:, None]
    places = (disc + distances * np.exp(1j * angles)).astype(np.complex64)

    # Exudates would make the retina between them look dark.
    dimmed = np.minimum(green, cv2.GaussianBlur(green, (0, 0), 8))
    darkness = cv2.GaussianBlur(dimmed, (0, 0), 12) - cv2.GaussianBlur(dimmed, (0, 0), 3)
    crowding = cv2.GaussianBlur(strength, (0, 0), 10) / max(strength[fov].mean(), 1e-6)
    # The rim is dark and bare of vessels too. A photograph shows the fovea, unless it is aimed at the disc.
    inland = np.minimum(to_rim / 30, 1)
    shown = -0.5 if aimed_at_disc else 4
    looks = (inland * (2 * np.arcsinh(darkness / 0.03) + shown - 2 * crowding)).astype(np.float32)

    tilts = np.arcsin(np.sin(angles)) - _FOVEA_TILT
    likelihood = (
        cv2.remap(looks, places.real.copy(), places.imag.copy(), cv2.INTER_LINEAR)
        + 8 * np.interp(angles, AXES, by_axis, period=2 * np.pi)
        - (np.log(distances / expected) / 0.2) ** 2 / 2
        # Heavy tails, for a picture that was turned.
        - 1.5 * np.log1p((tilts / np.radians(12)) ** 2)
    )
    return complex(places.flat[likelihood.argmax()])
