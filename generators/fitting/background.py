"""The background's colour, and its texture by scale, place and direction."""

from collections.abc import Callable
from itertools import islice

import cv2
import numpy as np

from fundusbench.core.case import Floats, Image, Mask
from fundusbench.metrics.appearance.background import unweight, weighted_pyramid

from ..background.colour_map import PEDESTAL
from ..background.texture import centrality
from ..fibres import fibre_direction, fibre_thickness
from ..frame import Places
from ..traits import TEXTURE_CELLS
from .measure import Measure, Readings
from .picture import Picture
from .reduced import CELL, Reduced, widen

MEASURES = {
    "colour": Measure("Log level of the background", 0.01, "channel"),
    "texture": Measure("Log amplitude of each octave, over the local mean", 0.08, "scale channel"),
    "texture_link": Measure("Correlation of red's and of blue's octaves with green's", 0.07, "scale colour"),
    "patchiness": Measure("Deviation of the log amplitude from place to place", 0.06, "layer"),
    "calm": Measure("The coarse one's fall towards the posterior pole", 0.25),
    "mottle": Measure("The fine one's rise with the nerve fibres' thickness", 0.15),
    "choroid": Measure("Log amplitude of the red bands that run outward", 0.2),
    "striation": Measure("Log amplitude of the finest streaks along the nerve fibres", 0.12),
    "bundles": Measure("The same for the broad ones", 0.2),
    "sheen": Measure("How far the brightest of the texture exceeds the darkest", 0.012),
    "halo": Measure("Fall of the log green with the share of vessel nearby", 0.03),
}
_SAMPLES = 12_000


def probe(picture: Picture) -> Readings:
    reduced = picture.reduced
    if np.count_nonzero(reduced.clear) < 500:
        return {}
    # A coarse photograph lacks the finest scales.
    lacking = round(np.log2(1 / (CELL * reduced.frame.scale)))
    # Lesions and glints have stages of their own, and would else come back as mottling all over the eye.
    plain = reduced.clear & ~reduced.lesions
    bands = octaves(reduced.image, plain, len(TEXTURE_CELLS) - lacking)
    amplitudes, links = (np.pad(each, ((lacking, 0), (0, 0)), constant_values=np.nan) for each in bands)
    if TEXTURE_CELLS[0] * picture.frame.scale < 0.95:
        amplitudes[0] = links[0] = np.nan

    # The choroid shows in red and hardly in green, whereas the rest of the texture shows in both.
    red, green = (reduced.band(layer, 0.05, 0.2) for layer in (reduced.red, reduced.green))
    places, clear = reduced.places, reduced.clear
    outer, near_disc = clear & (np.abs(places - 3.2) > 3), clear & (np.abs(places) < 6)
    fine = reduced.band(reduced.green, 0.012, 0.05)
    mottle, fine_scatter = _by_place(reduced, plain, fine, fibre_thickness)
    central, coarse_scatter = _by_place(
        reduced, plain, reduced.band(reduced.green + reduced.red, 0.1, 0.3), centrality
    )
    return {
        "colour": np.log(np.array(cv2.mean(reduced.image, clear.view(np.uint8))[:3]) + PEDESTAL),
        "texture": amplitudes,
        "texture_link": links,
        "patchiness": (fine_scatter, coarse_scatter),
        "mottle": mottle,
        "calm": -central,
        "choroid": _streaks(reduced, red - 0.4 * green, outer, lambda at: (at - 3.2) / np.abs(at - 3.2)),
        "striation": _streaks(reduced, fine, near_disc, fibre_direction),
        "bundles": _streaks(reduced, reduced.band(reduced.green, 0.05, 0.12), near_disc, fibre_direction),
        "sheen": _sheen(reduced),
        "halo": _halo(reduced, plain),
    }


def octaves(image: Image, clear: Mask, count: int) -> tuple[Floats, Floats]:
    """For the finest octaves: each channel's log amplitude, and red's and blue's correlation with green."""
    amplitudes, links = np.full((count, 3), np.nan), np.full((count, 2), np.nan)
    for octave, layers in enumerate(islice(weighted_pyramid(image, clear), count)):
        # An odd step visits every place in JPEG's blocks.
        step = int(np.sqrt(layers[0][..., 3].size / _SAMPLES)) | 1
        level, blurred = (each[::step, ::step].reshape(-1, 4) for each in layers)
        known = (level[:, 3] > 0.4) & (blurred[:, 3] > 0.4)
        if np.count_nonzero(known) >= 25:
            mean = unweight(blurred[known])
            band = (unweight(level[known]) - mean) / (mean + PEDESTAL)
            # Lesions and glints are cut down to the texture's own size.
            most = 1.5 * np.quantile(np.abs(band), 0.6, axis=0) + 0.002
            band = band.clip(-most, most)
            products = band.T @ band / len(band) + 1e-8 * np.eye(3)
            deviations = np.sqrt(np.diag(products))
            amplitudes[octave] = np.log(deviations)
            links[octave] = (products[1] / deviations / deviations[1])[::2]
    return amplitudes, links


def _sheen(reduced: Reduced) -> float:
    band = reduced.band(reduced.green, 0.025, 0.3)
    central = np.sort(band[reduced.clear & (np.abs(reduced.places - 3) < 6)][::3])
    count = len(central) // 50
    return (
        float(central[-count:].mean() + central[:count].mean() - 2 * central.mean()) if count > 5 else np.nan
    )


def _halo(reduced: Reduced, zone: Mask) -> float:
    vessels = reduced.vessels.astype(np.float32)
    # The vessels' own edges would pass for a halo.
    zone = zone & ~widen(reduced.vessels, 0.08 * reduced.frame.scale)
    cover, green = (
        reduced.band(layer, sigma, 0.3)[zone] for layer, sigma in ((vessels, 0.13), (reduced.green, 0.03))
    )
    return float(-np.cov(cover, green)[0, 1] / (cover.var() + 1e-9)) if len(cover) > 100 else np.nan


def _by_place(
    reduced: Reduced, zone: Mask, band: Floats, trend: Callable[[Places], Floats]
) -> tuple[float, float]:
    """How a band's log strength in squares of 2 mm follows a trend, and its deviation about that."""
    squares = reduced.frame.with_cell(2.0)
    # A root, so that a lesion or a glint does not decide its square.
    total, share = (
        cv2.resize(layer.astype(np.float32), squares.shape[::-1], interpolation=cv2.INTER_AREA)
        for layer in (np.sqrt(np.abs(band)) * zone, zone)
    )
    known = share > 0.3
    if known.sum() < 8:
        return np.nan, np.nan
    strength, central = 2 * np.log(total[known] / share[known] + 1e-3), trend(squares.places()[known])
    slope = np.cov(strength, central)[0, 1] / (central.var() + 0.01)
    return slope, (strength - slope * central).std()


def _streaks(reduced: Reduced, band: Floats, zone: Mask, direction: Callable[[Places], Places]) -> float:
    """The log of how much steeper a band is across a direction than along it."""
    frame = reduced.frame
    rows, columns = (3 * axis for axis in np.nonzero(zone[::3, ::3]))
    if len(rows) < 100:
        return np.nan
    places = reduced.places[rows, columns]
    course = (frame.to_pixels(places + direction(places)) - frame.to_pixels(places)) / frame.scale
    slope = cv2.Sobel(band, -1, 1, 0)[rows, columns] + 1j * cv2.Sobel(band, -1, 0, 1)[rows, columns]
    turned = slope * np.conj(course)
    across, along = np.abs(turned.imag).mean() ** 2, np.abs(turned.real).mean() ** 2
    return float(np.log(max(across - along, 0) + 0.15 * along + 1e-12) / 2)
