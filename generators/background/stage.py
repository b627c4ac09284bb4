"""The background stage: a correspondence map, textured by quilting at several scales."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from fundusbench.core.case import Floats
from fundusbench.core.errors import InputError
from fundusbench.core.image_files import read_photo
from fundusbench.core.knobs import Drawn, draw, knob
from fundusbench.core.roles import hash_file
from fundusbench.core.seeds import stream

from ..frame import Frame
from ..noise import retinal_noise
from ..pigment import dimming
from ..stage import Canvas, Eye, Stage, draw_seed, multiple
from ..traits import FOVEA_DISTANCE
from .colour_map import (
    DETAIL_STEP,
    MACULA_TERMS,
    PEDESTAL,
    REGISTERED,
    colour_terms,
    resample,
)
from .layers import FIBRE_COLOUR, textured
from .quilting import quilt
from .record import BackgroundRecord
from .texture import enlarge
from .tiles import dictionary_of

_THESIS_WEIGHTS = (0.1, 1.5, 3.0)
_MAP_CELL = 0.2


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
            light = textured(log_map, drawn, eye, frame)
            cv2.exp(light, light)
            light -= PEDESTAL
            canvas.image = cv2.resize(light, frame.shape[::-1], canvas.image, interpolation=cv2.INTER_LINEAR)
        window = frame.window(FOVEA_DISTANCE, 0.25)
        glint = drawn["reflex"] * np.exp(-0.5 * (np.abs(frame.places(window) - FOVEA_DISTANCE) / 0.045) ** 2)
        canvas.image[window] *= 1 + glint[..., None] * FIBRE_COLOUR

    def correspondence_map(self, drawn: BackgroundRecord, eye: Eye, frame: Frame) -> Floats:
        """The smooth colour that guides the quilting, in log RGB, on a coarse grid over the frame."""
        weights, backgrounds = drawn["weights"], eye.atlas.pixels.get("backgrounds")
        grid = frame.with_cell(_MAP_CELL if backgrounds is None and not self.map else 0.05)
        coefficients = (
            eye.traits["colour"] if weights is None else np.tensordot(weights, eye.atlas.traits["colour"], 1)
        )
        places = grid.places()
        terms = colour_terms(places, eye.view)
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
        macula = drawn["macula"] * (1 + uneven * retinal_noise(places, 0.6, stream(drawn["seed"], "macula")))
        log_map += (macula[..., None] - 1) * terms[..., MACULA_TERMS] @ coefficients[MACULA_TERMS]
        light = np.exp(log_map) * eye.traits["gain"] - PEDESTAL
        return np.log(
            np.minimum(light, 0) + np.maximum(light, 0) * dimming(drawn["pigment"]) + PEDESTAL
        ).astype(np.float32)

    def identity(self) -> dict[str, str]:
        if self.map:
            read_photo(Path(self.map))
        return {"map": hash_file(Path(self.map))} if self.map else {}
