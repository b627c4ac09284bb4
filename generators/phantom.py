"""The phantom: draw an eye, then render it stage by stage."""

import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from fundusbench.core.case import Case, Landmarks
from fundusbench.core.knobs import Drawn, draw, knob, knob_files
from fundusbench.core.provenance import Provenance
from fundusbench.core.roles import Generator, hash_file
from fundusbench.core.seeds import stream

from .aim import Aim
from .atlas import CAMERAS, Atlas, find_atlas, open_atlas
from .background import Background
from .camera import Camera
from .disc import Disc
from .frame import Frame
from .lesions import Lesions
from .stage import Canvas, Eye, Stage
from .tracing import Tracing
from .traits import FOVEA_DISTANCE, MM_PER_DEGREE, Traits, draw_traits, roundness
from .vessels import Vessels

VERSION = "5"  # changes whenever the same config would give other phantoms
SLOTS = ("background", "disc", "lesions", "vessels", "extra", "camera", "tracing")


@dataclass
class Phantom(Generator):
    """Synthetic fundus photographs with exact truth."""

    atlas: str | None = knob(
        None,
        "A built-in camera (hrf, fives or chase), or a file that `fit` wrote; default: hrf.",
        path=True,
        built_in=tuple(CAMERAS),
    )
    width: int | None = knob(None, "Image width; default: the atlas's.", unit="pixels", bounds=(64, 8192))
    spread: Drawn = knob(1.0, "How far eyes differ; 1 is as fitted.", unit="×", bounds=(0, 2), drawn=True)
    view: Aim = field(default_factory=Aim)
    background: Stage = field(default_factory=Background)
    disc: Stage = field(default_factory=Disc)
    lesions: Stage = field(default_factory=Lesions)
    vessels: Stage = field(default_factory=Vessels)
    extra: Stage = field(default_factory=Stage)
    camera: Stage = field(default_factory=Camera)
    tracing: Stage = field(default_factory=Tracing)

    def make(self, seed: int, index: int, split: str = "test") -> Case:
        return self.render(self.draw(seed, index, split), f"{index:04d}")

    def draw(self, seed: int, index: int, split: str = "test") -> Eye:
        atlas = open_atlas(self.atlas_path)
        row = self.row_of(seed, index, split)
        rng = stream(seed, split, index, "traits")
        return self.draw_from(
            atlas, row, draw_traits(atlas.traits, row, draw(self.spread, rng), rng), seed, split, index
        )

    def row_of(self, seed: int, index: int, split: str = "test") -> int:
        """The atlas's row, and so the photograph, that a case lies near."""
        # Each run of as many cases as rows visits every row once, so that few phantoms cover the population.
        rows = len(open_atlas(self.atlas_path))
        lap, place = divmod(index, rows)
        return int(stream(seed, split, lap, "rows").permutation(rows)[place])

    def draw_from(self, atlas: Atlas, row: int, traits: Traits, *names: int | str) -> Eye:
        """An eye with given traits; `names` choose its random streams."""
        view = self.view.draw(traits, atlas.size[1] / atlas.size[0], stream(*names, "view"))
        eye = Eye(atlas, row, traits, view)
        for slot in SLOTS:
            stage = getattr(self, slot)
            eye.drawn[slot] = stage.draw(eye, stream(*names, slot, stage.redraw))
        return eye

    def render(self, eye: Eye, id: str) -> Case:
        canvas = self.blank(eye)
        for slot in SLOTS:
            getattr(self, slot).render(eye.drawn[slot], canvas)
        return finish(canvas, id)

    def blank(self, eye: Eye) -> Canvas:
        frame = Frame.of(eye.view, self.width or eye.atlas.width)
        return Canvas(eye, frame, np.zeros((*frame.shape, 3), np.float32))

    @property
    def atlas_path(self) -> Path:
        return find_atlas(self.atlas)

    def identity(self) -> dict[str, str]:
        open_atlas(self.atlas_path)  # a damaged file gets the atlas's own message
        files = {
            f"{slot}.{key}": value for slot in SLOTS for key, value in getattr(self, slot).identity().items()
        }
        return {"version": VERSION, "atlas": hash_file(self.atlas_path), **files}

    def seen(self) -> frozenset[str]:
        atlas = open_atlas(self.atlas_path)
        return frozenset([*atlas.seen, *atlas.notes.get("marks", [])])

    def notices(self) -> list[str]:
        copied = (
            "These phantoms are made from pictures that their keys name, so they may hold patients' pixels."
        )
        return open_atlas(self.atlas_path).notices() + [copied] * self._copies_files()

    def provenance(self) -> Provenance:
        atlas = open_atlas(self.atlas_path)
        labeller = re.search(r"model-labelled by (.+)\.$", atlas.notes.get("labels", ""))
        real_pixels = bool(atlas.pixels) or self._copies_files()
        return Provenance(real_pixels, None, tuple(sorted(self.seen())), labeller and labeller[1])

    def _copies_files(self) -> bool:
        return any(knob_files(getattr(self, slot)) for slot in SLOTS)


def finish(canvas: Canvas, id: str) -> Case:
    """The case that a canvas holds, with its truth cut to the field of view."""
    eye, frame = canvas.eye, canvas.frame
    fov = frame.fov().copy()
    masks = {name: mask & fov if mask.any() else mask for name, mask in canvas.masks.items()}
    if "vessels" in masks:
        masks.setdefault("traced", masks["vessels"])
    image = (
        canvas.image if canvas.image.dtype == np.uint8 else canvas.image.round().clip(0, 255).astype(np.uint8)
    )
    radius = float(eye.drawn["disc"].get("radius") or eye.traits["disc_radius"])
    landmarks = Landmarks(frame.point(0j), radius * frame.scale, frame.point(FOVEA_DISTANCE))

    parameters: dict[str, float | str] = {
        "view.side": eye.view.side,
        "view.field": eye.view.field / MM_PER_DEGREE,
    }
    for slot, drawn in eye.drawn.items():
        parameters |= {f"{slot}.{key}": float(v) for key, v in drawn.items() if isinstance(v, int | float)}
    record: dict[str, Any] = {
        "generator_version": VERSION,
        "pixels_per_mm": frame.scale,
        "roundness": roundness(eye.traits),
        "landmarks": {**asdict(landmarks), "side": landmarks.side},
        "parameters": parameters,
        "traits": {name: np.asarray(value).tolist() for name, value in eye.traits.items()},
        **canvas.truth,
    }
    return Case(id, np.asarray(image, np.uint8), fov, masks, canvas.maps, landmarks, parameters, record)
