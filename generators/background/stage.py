"""The background stage: a correspondence map, textured by quilting at several scales."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

import cv2
import numpy as np

from fundusbench.core.case import Floats
from fundusbench.core.errors import InputError
from fundusbench.core.image_files import read_photo
from fundusbench.core.kernels import njit
from fundusbench.core.knobs import Drawn, draw, knob
from fundusbench.core.roles import hash_file
from fundusbench.core.seeds import stream

from ..frame import Frame
from ..noise import retinal_noise
from ..pigment import dimming
from ..stage import Canvas, Eye, Stage, draw_seed, multiple
from ..traits import FOVEA_DISTANCE
from .choroid import CHOROID_CELL, choroid
from .colour_map import (
    DETAIL_STEP,
    MACULA_TERMS,
    PEDESTAL,
    REGISTERED,
    colour_terms,
    resample,
)
from .quilting import quilt
from .striation import striation
from .texture import enlarge, guided_quilts, mixed_quilts, patches, quilted_scales, trends
from .tiles import dictionary_of

_THESIS_WEIGHTS = (0.1, 1.5, 3.0)
_MAP_CELL = 0.2
_CHOROID_COLOUR = np.array([1.0, 0.4, 0.05])
_FIBRE_COLOUR = np.array([0.35, 1.0, 0.85])


class BackgroundRecord(TypedDict):
    """The knobs of `Background` as drawn; `weights` add up to 1."""

    pigment: float
    texture: float
    choroid: float
    fibres: float
    macula: float
    reflex: float
    seed: str
    weights: list[float] | None


@dataclass
class Background(Stage):
    """Colour, macula, choroid, nerve fibres and fine texture."""

    pigment: Drawn = knob(
        0.0,
        "More (+) or less (−) melanin behind the vessels than the atlas has. It spares the disc.",
        unit="steps",
        bounds=(-1, 2),
        realistic=(-0.4, 1.2),
        drawn=True,
    )
    texture: Drawn = multiple("Strength of the quilted texture.", 5, (0.5, 2))
    choroid: Drawn = multiple("Visibility of the choroid's bands (tessellation).", 8, (0, 3))
    fibres: Drawn = multiple("Sheen and striation of the nerve fibres.", 8, (0, 3))
    macula: Drawn = multiple("Darkness of the macula.", 3, None)
    reflex: Drawn = knob(None, "Brightness of the foveal reflex.", unit="share", bounds=(0, 1), drawn=True)
    one_scale: bool = knob(False, "Quilt only at the pixel's scale, as the thesis does; too smooth.")
    average: bool = knob(False, "Take a weighted average of the atlas's backgrounds, as the thesis does.")
    weights: list[float] | None = knob(
        None, "A weight per atlas image for that average; default: 0.1, 1.5 or 3."
    )
    map: str | None = knob(None, "Any picture, to serve as the correspondence map.", path=True)

    def draw(self, eye: Eye, rng: np.random.Generator) -> BackgroundRecord:
        return {
            "pigment": draw(self.pigment, rng),
            "texture": draw(self.texture, rng),
            "choroid": draw(self.choroid, rng),
            "fibres": draw(self.fibres, rng),
            "macula": draw(self.macula, rng),
            "reflex": draw(self.reflex, rng, max(0.0, rng.normal(0, 0.12))),
            "seed": draw_seed(rng),
            "weights": self._weights(eye, rng),
        }

    def _weights(self, eye: Eye, rng: np.random.Generator) -> list[float] | None:
        weights = rng.choice(_THESIS_WEIGHTS, len(eye.atlas)) if self.average else None
        if self.weights is not None:
            weights = np.array(self.weights, float)
            if len(weights) != len(eye.atlas) or weights.min() < 0 or not weights.any():
                raise InputError(
                    f"generator.background.weights is {self.weights}; expected {len(eye.atlas)} numbers, one "
                    "per image of the atlas, none negative and not all 0."
                )
        return None if weights is None else (weights / weights.sum()).tolist()

    def render(self, drawn: BackgroundRecord, canvas: Canvas) -> None:
        eye, frame = canvas.eye, canvas.frame
        log_map = self.correspondence_map(drawn, eye, frame)
        if self.one_scale:
            dictionary = dictionary_of(eye.atlas)
            guide = np.maximum(cv2.exp(log_map) - PEDESTAL, 1)
            texture = quilt(dictionary, guide, frame.shape, stream(drawn["seed"], "quilt"))
            canvas.image = texture * enlarge(guide / dictionary.reference, frame)
        else:
            light = _textured(log_map, drawn, eye, frame)
            cv2.exp(light, light)
            light -= PEDESTAL
            canvas.image = cv2.resize(light, frame.shape[::-1], canvas.image, interpolation=cv2.INTER_LINEAR)
        window = frame.window(FOVEA_DISTANCE, 0.25)
        glint = drawn["reflex"] * np.exp(-0.5 * (np.abs(frame.places(window) - FOVEA_DISTANCE) / 0.045) ** 2)
        canvas.image[window] *= 1 + glint[..., None] * _FIBRE_COLOUR

    def correspondence_map(self, drawn: BackgroundRecord, eye: Eye, frame: Frame) -> Floats:
        """The smooth colour that guides the quilting, in log RGB, on a coarse grid over the frame."""
        weights, backgrounds = drawn["weights"], eye.atlas.pixels.get("backgrounds")
        grid = frame.with_cell(_MAP_CELL if backgrounds is None and not self.map else 0.05)
        coefficients = (
            eye.traits["colour"] if weights is None else np.tensordot(weights, eye.atlas.traits["colour"], 1)
        )
        terms = colour_terms(grid.places(), eye.view)
        if self.map:
            picture = cv2.resize(read_photo(Path(self.map)), grid.shape[::-1], interpolation=cv2.INTER_AREA)
            log_map = np.log(picture + PEDESTAL)
        elif backgrounds is None:
            log_map = terms @ coefficients
        else:
            detail = backgrounds[eye.row] if weights is None else np.tensordot(weights, backgrounds, 1)
            log_map = terms @ coefficients + resample(detail, REGISTERED, grid) * DETAIL_STEP
        # The macula's pigment lies unevenly, unless the map is the thesis's or the user's.
        uneven = 0.06 * (weights is None and not self.map)
        macula = drawn["macula"] * (
            1 + uneven * retinal_noise(grid.places(), 0.6, stream(drawn["seed"], "macula"))
        )
        log_map += (macula[..., None] - 1) * terms[..., MACULA_TERMS] @ coefficients[MACULA_TERMS]
        light = np.exp(log_map) * eye.traits["gain"] - PEDESTAL
        return np.log(
            np.minimum(light, 0) + np.maximum(light, 0) * dimming(drawn["pigment"]) + PEDESTAL
        ).astype(np.float32)

    def identity(self) -> dict[str, str]:
        if self.map:
            read_photo(Path(self.map))
        return {"map": hash_file(Path(self.map))} if self.map else {}


def _textured(log_map: Floats, drawn: BackgroundRecord, eye: Eye, frame: Frame) -> Floats:
    """The map with its texture, nerve fibres and choroid, in log RGB on the finest scale's grid."""
    if eye.atlas.pixels or drawn["weights"] is not None:
        source = guided_quilts(eye, log_map, frame, drawn["texture"])
    else:
        source = mixed_quilts(eye, drawn["texture"])
    fine, coarse = quilted_scales(source, frame, drawn["seed"])
    (surface, depth), (fine_trend, coarse_trend) = patches(eye, frame, drawn["seed"]), trends(eye, frame)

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
    tint = drawn["fibres"] * _FIBRE_COLOUR / dimming(drawn["pigment"])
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
