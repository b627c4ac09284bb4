"""Lays the choroid, the quilts and the nerve fibres over the correspondence map."""

import cv2
import numpy as np

from fundusbench.core.case import Floats
from fundusbench.core.kernels import njit
from fundusbench.core.seeds import stream

from ..frame import Frame
from ..pigment import dimming
from ..stage import Eye
from .choroid import CHOROID_CELL, choroid
from .record import BackgroundRecord
from .striation import striation
from .texture import enlarge, guided_quilts, mixed_quilts, patches, quilted_scales, trends

FIBRE_COLOUR = np.array([0.35, 1.0, 0.85])
_CHOROID_COLOUR = np.array([1.0, 0.4, 0.05])
_PATCH_CELL = 0.4  # mm per pixel


def textured(log_map: Floats, drawn: BackgroundRecord, eye: Eye, frame: Frame) -> Floats:
    """The map with its texture, nerve fibres and choroid, in log RGB on the finest scale's grid."""
    if eye.atlas.pixels or drawn["weights"] is not None:
        source = guided_quilts(eye, log_map, frame, drawn["texture"])
    else:
        source = mixed_quilts(eye, drawn["texture"])
    fine, coarse = quilted_scales(source, frame, drawn["seed"])
    places = frame.with_cell(_PATCH_CELL).places()
    (surface, depth), (fine_trend, coarse_trend) = patches(eye, places, drawn["seed"]), trends(eye, places)

    deep = frame.with_cell(CHOROID_CELL)
    # Where a patch stands out it is mostly by its choroid or its fibres, and less by the quilts' mottling.
    coarse *= cv2.resize(coarse_trend * np.sqrt(depth), coarse.shape[1::-1])[..., None]
    below = enlarge(enlarge(log_map, Frame(frame.view, *coarse.shape[1::-1])) + coarse, deep)
    # The pigment hides the choroid, while the fibres lie in front of it and stand out the more.
    tint = drawn["choroid"] * eye.traits["choroid"] * np.exp(-0.3 * drawn["pigment"]) * _CHOROID_COLOUR
    below += cv2.transform(choroid(deep, depth, stream(drawn["seed"], "choroid")), tint[:, None])

    grid = Frame(frame.view, *fine.shape[1::-1])
    thin, broad = float(eye.traits["striation"]), float(eye.traits["bundles"])
    cells = {0.1: broad, 0.05: 0.5 * broad, 0.025: 0.45 * thin, 0.0125: thin}
    streaks = striation(grid, cells, surface, stream(drawn["seed"], "fibres"))
    tint = drawn["fibres"] * FIBRE_COLOUR / dimming(drawn["pigment"])
    below, strength = (
        cv2.resize(layer, grid.shape[::-1]) for layer in (below, fine_trend * np.sqrt(surface))
    )
    _add_surface(below, fine, strength, streaks, tint.astype(np.float32))
    return below


@njit(cache=True, fastmath=True)
def _add_surface(total: Floats, texture: Floats, strength: Floats, streaks: Floats, tint: Floats) -> None:
    red, green, blue = tint
    out, quilted, factors, fibres = total.ravel(), texture.ravel(), strength.ravel(), streaks.ravel()
    for pixel in range(len(factors)):
        out[3 * pixel] += factors[pixel] * quilted[3 * pixel] + red * fibres[pixel]
        out[3 * pixel + 1] += factors[pixel] * quilted[3 * pixel + 1] + green * fibres[pixel]
        out[3 * pixel + 2] += factors[pixel] * quilted[3 * pixel + 2] + blue * fibres[pixel]
