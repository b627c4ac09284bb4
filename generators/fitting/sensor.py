"""The sensor's noise, from a few strips of the picture at its own size."""

import cv2
import numpy as np

from fundusbench.core.case import Floats, Mask

from ..background.colour_map import smooth_light
from ..fibres import fibre_thickness
from .background import octaves
from .measure import AXES, Measure, Readings
from .picture import Picture
from .reduced import widen

MEASURES = {
    "noise": Measure("Log amplitude of the finest octaves, over the local mean", 0.05, "band channel"),
    "noise_link": Measure("Correlation of red's and of blue's with green's", 0.06, "band colour"),
    "dark_noise": Measure("Green's log amplitude in the darker half, less that in the brighter", 0.04),
    "noise_stretch": Measure("Log of its roughness across the rows, over that along them", 0.02, "signal"),
    "noise_tails": Measure("Log of the finest grain's root mean square over its mean size", 0.006),
}
_STRIPS = np.array([-0.6, -0.2, 0.2, 0.6])  # radii below the field's middle
_PIXELS = 300_000
_COARSE = 8  # pixels between the places at which the retina is looked up


def probe(picture: Picture) -> Readings:
    frame = picture.frame
    height = min(_PIXELS // frame.width // len(_STRIPS), round(0.4 * frame.radius))
    within = np.arange(height)
    tops = np.round(frame.middle.imag + _STRIPS * frame.radius - height / 2).astype(int)
    rows = (tops[:, None] + within).ravel().clip(0, frame.height - 1)
    clear = ~widen(picture.vessels[rows] | ~picture.fov[rows], 0.04 * frame.scale)
    clear &= np.tile((within > 3) & (within < height - 4), len(_STRIPS))[:, None]

    places = frame.to_retina(np.arange(0, frame.width, _COARSE) + 1j * rows[:, None])
    # Where the nerve fibres are thick, their own texture would pass for noise.
    calm = (fibre_thickness(places) < 0.5) & (np.abs(places) > 1.5) & (frame.view.eccentricity(places) < 0.92)
    light = smooth_light(places.ravel(), picture.traits, frame.view).reshape(places.shape)
    darker = light < np.median(light[calm]) if calm.any() else calm
    calm, darker = (each.repeat(_COARSE, axis=1)[:, : frame.width] for each in (calm, darker))
    image, clear = picture.image[rows], clear & calm

    amplitudes, links = octaves(image, clear, AXES["band"])
    # Beyond this size an octave shows the retina rather than the sensor.
    too_coarse = 2.0 ** np.arange(AXES["band"]) > max(0.025 * frame.scale, 2)
    amplitudes[too_coarse] = links[too_coarse] = np.nan
    dark, bright = (octaves(image, clear & half, 1)[0][0, 1] for half in (darker, ~darker))
    readings = {"noise": amplitudes, "noise_link": links, "dark_noise": dark - bright}
    if np.count_nonzero(clear) < 500:
        return readings
    signals = cv2.cvtColor(image.astype(np.float32), cv2.COLOR_RGB2YCrCb)
    return readings | {
        "noise_stretch": _stretch(signals, clear),
        "noise_tails": _tails(signals[..., 0], clear),
    }


def _stretch(signals: Floats, clear: Mask) -> tuple[float, float]:
    along, across = (
        np.array(cv2.mean(np.abs(cv2.Sobel(signals, -1, *order, ksize=5)), clear.view(np.uint8))[:3]) + 0.1
        for order in ((2, 0), (0, 2))
    )
    return np.log(across[0] / along[0]), np.log(across[1:].sum() / along[1:].sum())


def _tails(grey: Floats, clear: Mask) -> float:
    grain = np.abs(cv2.Laplacian(grey, -1))
    # Over the size nearby, since noise that differs from place to place would pass for heavy tails.
    sizes = (grain / (cv2.blur(grain, (21, 7)) + 0.05))[clear]
    return float(np.log(np.sqrt(np.mean(sizes**2)) / sizes.mean())) if sizes.any() else np.nan
