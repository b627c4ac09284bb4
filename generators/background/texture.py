"""The background's texture: quilted tiles at several scales."""

import zlib
from collections.abc import Callable
from itertools import product

import cv2
import numpy as np

from fundusbench.core.case import Floats
from fundusbench.core.kernels import njit
from fundusbench.core.seeds import stream

from ..fibres import fibre_thickness
from ..frame import Frame, Places
from ..noise import retinal_noise
from ..stage import Eye
from ..traits import FOVEA_DISTANCE, TEXTURE_CELLS
from .choroid import CHOROID_CELL
from .colour_map import PEDESTAL
from .quilting import quilt
from .tiles import TileDictionary, dictionary_of

_SHEET = 1024  # cells along a side
_FINE_SCALES = 3  # of `TEXTURE_CELLS`
_sheets: dict[int, Floats] = {}

# Adds one scale's change of log RGB to a grid, given the scale's number and its random stream.
Source = Callable[[Floats, int, np.random.Generator], None]


def quilted_scales(source: Source, frame: Frame, seed: str) -> tuple[Floats, Floats]:
    """The change of log RGB from the fine scales that the frame can show, and from the coarse ones."""
    layers = []
    for scales in (range(_FINE_SCALES), range(_FINE_SCALES, len(TEXTURE_CELLS))):
        total = np.zeros((1, 1, 3), np.float32)
        for scale in reversed(scales):
            if (cell := TEXTURE_CELLS[scale]) >= CHOROID_CELL or cell * frame.scale >= 0.95:
                total = enlarge(total, frame.with_cell(cell))
                source(total, scale, stream(seed, "quilt", scale))
        layers.append(total)
    return layers[0], layers[1]


def guided_quilts(eye: Eye, log_map: Floats, frame: Frame, strength: float) -> Source:
    """The thesis's way: each tile is chosen for the colour of its place, and keeps its own colours."""
    dictionary = dictionary_of(eye.atlas)
    guide = np.maximum(cv2.exp(enlarge(log_map, frame.with_cell(0.4))) - PEDESTAL, 1)

    def source(total: Floats, scale: int, rng: np.random.Generator) -> None:
        gain = strength * eye.traits["texture"][scale] / dictionary.deviation
        tiled = quilt(dictionary, guide, total.shape[:2], rng)
        total += cv2.transform(tiled, np.c_[np.diag(gain / dictionary.reference), -gain])

    return source


def mixed_quilts(eye: Eye, strength: float) -> Source:
    """For tiles from another camera: three unrelated quilts, mixed so that the channels agree as fitted."""
    sheet = _sheet(dictionary_of(eye.atlas))

    def source(total: Floats, scale: int, rng: np.random.Generator) -> None:
        top, left = (rng.integers(max(_SHEET - side, 0) + 1) for side in total.shape[:2])
        red, blue = eye.traits["texture_link"][scale]
        mixing = np.array([[red, np.sqrt(1 - red**2), 0], [1, 0, 0], [blue, 0, np.sqrt(1 - blue**2)]])
        mixing *= strength * eye.traits["texture"][scale][:, None]
        order = rng.permutation(3)
        # A grid larger than the sheet takes it again with its three quilts exchanged, so nothing repeats.
        for row, column in product(*(range(0, side, _SHEET) for side in total.shape[:2])):
            turned = mixing[:, np.roll(order, (2 * row + column) // _SHEET)].astype(np.float32, order="C")
            _add_mixed(total, row, column, sheet, top, left, turned)

    return source


@njit(cache=True, fastmath={"contract"})
def _add_mixed(
    total: Floats, row: int, column: int, sheet: Floats, top: int, left: int, mixing: Floats
) -> None:
    (rr, rg, rb), (gr, gg, gb), (br, bg, bb) = mixing[0], mixing[1], mixing[2]
    for y in range(min(_SHEET, len(total) - row)):
        out, cut = total[row + y].ravel()[3 * column :], sheet[top + y].ravel()[3 * left :]
        for x in range(min(_SHEET, total.shape[1] - column)):
            first, second, third = cut[3 * x], cut[3 * x + 1], cut[3 * x + 2]
            out[3 * x] += first * rr + (second * rg + third * rb)
            out[3 * x + 1] += first * gr + (second * gg + third * gb)
            out[3 * x + 2] += first * br + (second * bg + third * bb)


def _sheet(dictionary: TileDictionary) -> Floats:
    """Three quilts of unit deviation. Atlases share their tiles, so a process quilts these only once."""
    key = zlib.crc32(dictionary.colours.data)
    if key not in _sheets:
        rng = stream("sheet")
        guide = rng.choice(dictionary.colours, (48, 48))
        green = quilt(dictionary, guide, (_SHEET, _SHEET), rng)[..., 1]
        green = (green - green.mean()) / green.std()
        _sheets[key] = cv2.merge([green, np.rot90(green).copy(), np.roll(green[::-1], _SHEET // 2, 1)])
    return _sheets[key]


def patches(eye: Eye, places: Places, seed: str) -> list[Floats]:
    """Factors around 1: how plainly the surface shows from place to place, and the depth."""
    rng, factors = stream(seed, "patches"), []
    for patchiness in eye.traits["patchiness"].tolist():
        noise = 0.85 * retinal_noise(places, 3.5, rng) + 0.55 * retinal_noise(places, 1.2, rng)
        # The square keeps the mean strength about the same, however patchy it is.
        factors.append(np.exp(patchiness * noise.clip(-2, 1.2) - 0.3 * patchiness**2))
    return factors


def trends(eye: Eye, places: Places) -> tuple[Floats, Floats]:
    """How strong the fine and the coarse texture usually are from place to place.

    The fine one lies in the nerve fibres. The coarse one lies under the retina, whose thick centre hides it.
    """
    glare = 0.5 * np.minimum(eye.view.eccentricity(places), 1) ** 8
    return (
        np.exp(float(eye.traits["mottle"]) * (fibre_thickness(places) - 0.3) - glare),
        np.exp(float(eye.traits["calm"]) * (0.3 - centrality(places)) - glare),
    )


def centrality(places: Places) -> Floats:
    """1 at the posterior pole, where the retina is thickest, falling to 0 in the periphery."""
    return np.exp(-((np.abs(places - 0.7 * FOVEA_DISTANCE) / 4.6) ** 2))


def enlarge(image: Floats, frame: Frame) -> Floats:
    return cv2.resize(image, frame.shape[::-1], interpolation=cv2.INTER_CUBIC)
