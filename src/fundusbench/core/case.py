"""One eye: its photograph and whatever truth is known about it."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from .arrays import Floats, Image, Mask
from .provenance import Provenance, look_of

Point = tuple[float, float]

LESION_KINDS = (
    "microaneurysms",
    "dot_haemorrhages",
    "blot_haemorrhages",
    "flame_haemorrhages",
    "hard_exudates",
    "cotton_wool_spots",
    "laser_scars",
    "drusen",
)


@dataclass(frozen=True)
class Landmarks:
    """Disc and fovea as (x, y) in pixels, x being the column. Either may lie outside the picture."""

    disc: Point
    disc_radius: float
    fovea: Point

    @property
    def side(self) -> str:
        """The disc is nasal, so it lies to the right of the fovea in a right eye."""
        return "right" if self.disc[0] > self.fovea[0] else "left"


class Exif(NamedTuple):
    """A file's orientation tag, 1 being none, and whether the picture was turned by it."""

    tag: int = 1
    followed: bool = True


@dataclass(frozen=True)
class Photo:
    """All that a segmenter may see of a case.

    Attributes:
        id: The case's name, by which saved predictions are found.
        image: uint8 RGB, (height, width, 3).
        fov: The field of view, bool (height, width).
        exif: How its file is turned, for laying saved predictions on it.
    """

    id: str
    image: Image
    fov: Mask
    exif: Exif = Exif()


@dataclass
class Case:
    """A photograph or a phantom with its truth.

    Attributes:
        image: RGB, (height, width, 3).
        fov: The field of view.
        masks: `vessels`, and where known `arteries`, `veins`, `centrelines`, `disc`, `cup`, each of
            `LESION_KINDS`, `traced` (a phantom's simulated tracing) and `other_observer`.
        maps: On vessel pixels, and 0 elsewhere: `width`, the true diameter in pixels, and `contrast`, the
            share of green light that the centre line takes away.
        parameters: A phantom's drawn values by key, such as `camera.noise`; they become table columns.
        record: Everything drawn for a phantom, with its vessel graph: its JSON file, lists being arrays.
        patient: Cases of one patient are resampled together.
        provenance: Whether it holds real pixels, and which eyes it comes from.
        annotations: A photograph's further cells in `splits.csv`, by their header in lower case.
        exif: As in `Photo`.
    """

    id: str
    image: Image
    fov: Mask
    masks: dict[str, Mask] = field(default_factory=dict)
    maps: dict[str, Floats] = field(default_factory=dict)
    landmarks: Landmarks | None = None
    parameters: dict[str, float | str] = field(default_factory=dict)
    record: dict[str, Any] = field(default_factory=dict)
    patient: str | None = None
    provenance: Provenance = field(default_factory=Provenance)
    annotations: dict[str, str] = field(default_factory=dict)
    exif: Exif = Exif()

    @property
    def photo(self) -> Photo:
        return Photo(self.id, self.image, self.fov, self.exif)

    @cached_property
    def fingerprint(self) -> str:
        """Names the picture by its pixels, so that weights and atlases know it under any file name."""
        return hashlib.sha256(np.ascontiguousarray(self.image).data).hexdigest()[:16]

    @property
    def marks(self) -> list[str]:
        """All that this eye is known by: its fingerprint, its look in any copy, and a phantom's eye."""
        return list(filter(None, [self.fingerprint, look_of(self.image, self.fov), self.provenance.eye]))

    @cached_property
    def biomarkers(self) -> dict[str, float]:
        """A phantom's true values, from its graph, with the keys of `fundusbench.biomarkers`, in µm.

        They are worked out on first use. A case without a graph, such as a photograph, has none.

        Example:
            >>> case = next(fundusbench.generate(n=1))
            >>> case.biomarkers["crae"] < case.biomarkers["crve"]
            True
        """
        from .biomarkers.values import Disc, true_biomarkers

        if "graph" not in self.record or not self.landmarks:
            return {}
        disc = Disc(*self.landmarks.disc, self.landmarks.disc_radius)
        return true_biomarkers(self.record["graph"], self.fov, disc, self.record["pixels_per_mm"])

    def _repr_html_(self) -> str:
        from .notebook import case_html

        return case_html(self.id, self.image, self.masks, self.parameters)


class Cases(Protocol):
    """Cases that are made or read only when indexed. Small and picklable, so workers can be sent them."""

    @property
    def ids(self) -> list[str]: ...

    def __len__(self) -> int: ...

    def __getitem__(self, index: int, /) -> Case: ...
