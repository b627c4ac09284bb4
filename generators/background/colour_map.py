"""The correspondence map: the fundus's smooth colour, as low-order coefficients or as real backgrounds."""

import cv2
import numpy as np

from fundusbench.core.case import Floats, Image

from ..fibres import opened
from ..frame import Frame, Places, View
from ..noise import look_up
from ..traits import FOVEA_DISTANCE, Traits

# Colours are modelled as log(level + PEDESTAL), which stays tame where a channel is clipped at black.
PEDESTAL = 12.0

_DEGREE = 5
_BELLS = ((FOVEA_DISTANCE, 0.3), (FOVEA_DISTANCE, 0.7), (FOVEA_DISTANCE, 1.6), (0.0, 1.2), (0.0, 2.4))
_ARCS = (-1.9, 1.9)  # the bundles in which the pale nerve fibres lie thickest
_LENS_SPOT, _LENS_HALO = 0.055, 0.12  # radii of the field; measured on HRF
MACULA_TERMS = [1, 2, 3, 28]
VIGNETTE_POWERS = (2, 6, 24)
_LIGHT_CELLS = 12  # from the field's middle to just beyond its rim

# The grid on which real backgrounds are co-registered: 26 mm square, about the papillomacular bundle.
REGISTERED = Frame(View("left", 26.0, FOVEA_DISTANCE / 2, 0.0, (0.5, 0, 0, 1, 1), 1.0), 520, 520)
DETAIL_STEP = (
    1 / 256
)  # what the coefficients leave of a background is stored as int8, in these steps of log RGB


def colour_terms(places: Places, view: View) -> Floats:
    """The `COLOUR_TERMS` shapes that a colour map is a sum of.

    They are a constant, bells on fovea and disc, Chebyshev polynomials over the field, the arcuate bundles,
    the macula's oval, and the spot and halo that the objective mirrors into the field's middle.
    """
    offset = (places - view.centre) / (view.field / 2)
    offset = offset / np.maximum(np.abs(offset), 1)
    across, down = (np.polynomial.chebyshev.chebvander(axis, _DEGREE) for axis in (offset.real, offset.imag))
    bells = [np.exp(-0.5 * (np.abs(places - at) / sigma) ** 2) for at, sigma in _BELLS]
    products = [across[..., i] * down[..., j] for i in range(_DEGREE + 1) for j in range(_DEGREE + 1 - i)]
    fibres = opened(places)
    along = np.abs(fibres) / 0.55
    arcs = [along * np.exp(1 - along - ((np.angle(fibres) - bundle) / 0.4) ** 2) for bundle in _ARCS]
    oval = ((places - FOVEA_DISTANCE) ** 2).real * np.exp(-0.5 * np.abs(places - FOVEA_DISTANCE) ** 2)
    lens = [np.exp(-((np.abs(offset) / _LENS_SPOT) ** 4)), np.exp(-((np.abs(offset) / _LENS_HALO) ** 4))]
    return np.stack([products[0], *bells, *products[1:], *arcs, oval, *lens], axis=-1)


def vignette_terms(eccentricity: Floats) -> Floats:
    return np.minimum(eccentricity, 1)[..., None] ** np.array(VIGNETTE_POWERS)


def smooth_light(places: Places, traits: Traits, view: View) -> Floats:
    """The background's log green without its texture, less its mean over the field."""
    axis = np.arange(-_LIGHT_CELLS, _LIGHT_CELLS + 1) / (_LIGHT_CELLS - 1)
    grid = view.centre + (axis + 1j * axis[:, None]) * view.field / 2
    light = colour_terms(grid, view) @ traits["colour"][:, 1]
    light += vignette_terms(view.eccentricity(grid)) @ traits["vignette"][:, 1]
    light -= light[view.eccentricity(grid) < 1].mean()
    offsets = (places - view.centre) * ((_LIGHT_CELLS - 1) / (view.field / 2))
    columns, rows = (
        axis.clip(-_LIGHT_CELLS, _LIGHT_CELLS)[None] + _LIGHT_CELLS for axis in (offsets.real, offsets.imag)
    )
    return look_up(light.astype(np.float32), columns, rows)[0]


def resample(image: Floats | Image, source: Frame, target: Frame) -> Floats:
    """A picture of the retina in one frame, as another frame sees it."""
    pixels = source.to_pixels(target.places())
    columns, rows = pixels.real.astype(np.float32), pixels.imag.astype(np.float32)
    return cv2.remap(image.astype(np.float32), columns, rows, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
