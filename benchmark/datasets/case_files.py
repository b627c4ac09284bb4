"""Reads one case from its files, and checks that they belong together."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fundusbench.core.case import Case, Landmarks, Mask
from fundusbench.core.errors import InputError
from fundusbench.core.fov import find_fov
from fundusbench.core.image_files import read_mask, read_photo, read_pixels, size_text

# What one step of a 16-bit map is worth.
MAP_STEPS = {"width": 0.01, "contrast": 0.0001}
_TRACINGS = ("vessels", "other_observer")


@dataclass
class CaseFiles:
    """Where one case lies.

    Attributes:
        layers: Files by their key in `Case.masks` or `Case.maps`, or as `fov`, `av` or `truth`.
        label: Which label of the vessel masks is foreground.
        inverted: Whether vessels are the darker value.
    """

    id: str
    image: Path
    split: str | None = None
    patient: str | None = None
    layers: dict[str, Path] = field(default_factory=dict)
    label: str | None = None
    inverted: bool = False

    def read(self) -> Case:
        image = read_photo(self.image)
        fov = self._fov(image.shape) if "fov" in self.layers else find_fov(image)
        case = Case(self.id, image, fov, patient=self.patient)
        for key, path in self.layers.items():
            if key in MAP_STEPS:
                case.maps[key] = self._sized(read_pixels(path), path, image.shape) * np.float32(
                    MAP_STEPS[key]
                )
            elif key == "av":
                red, green, blue = np.moveaxis(self._sized(read_photo(path), path, image.shape) > 127, 2, 0)
                case.masks |= {"arteries": red | green, "veins": blue | green}
            elif key == "truth":
                _add_record(case, path)
            elif key != "fov":
                case.masks[key] = self._structure(key, path, fov)
        return case

    def _sized(self, array: NDArray[Any], path: Path, shape: tuple[int, ...]) -> NDArray[Any]:
        if array.shape[:2] != shape[:2]:
            turned = " One of them may be turned by its EXIF tag." if array.shape[:2] == shape[1::-1] else ""
            raise InputError(
                f"{path} is {size_text(array.shape)}, but its photograph {self.image} is {size_text(shape)}."
                f"{turned} A reference is never resized: export both at one size."
            )
        return array

    def _fov(self, shape: tuple[int, ...]) -> Mask:
        path = self.layers["fov"]
        fov = self._sized(read_mask(path), path, shape)
        middle = fov[shape[0] // 4 : -(shape[0] // 4) or None, shape[1] // 4 : -(shape[1] // 4) or None]
        if not fov.any() or (middle.mean() < 0.1 and fov[[0, 0, -1, -1], [0, -1, 0, -1]].all()):
            raise InputError(
                f"The field of view in {path} is {'inverted' if fov.any() else 'empty'}; expected a white "
                "disc on black. Mend it, or remove it to have the field found in the photograph."
            )
        return fov

    def _structure(self, key: str, path: Path, fov: Mask) -> Mask:
        is_tracing = key in _TRACINGS
        mask = read_mask(path, self.label if is_tracing else None, "dataset.label")
        mask = self._sized(~mask if is_tracing and self.inverted else mask, path, fov.shape)
        share = np.count_nonzero(mask & fov) / np.count_nonzero(fov)
        if share > (0.6 if is_tracing else 0.85):
            remedy = (
                f"set dataset.invert={str(not self.inverted).lower()}" if is_tracing else "save it inverted"
            )
            raise InputError(
                f"{path} marks {share:.0%} of the field of view as {'vessel' if is_tracing else key}, so it "
                f"is probably inverted, or a field-of-view mask. To undo an inversion, {remedy}."
            )
        return mask


@dataclass
class FileCases:
    """Cases that are read when indexed."""

    files: list[CaseFiles]

    @property
    def ids(self) -> list[str]:
        return [files.id for files in self.files]

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> Case:
        return self.files[index].read()


def _add_record(case: Case, path: Path) -> None:
    try:
        case.record = json.loads(path.read_bytes())
        case.parameters = dict(case.record.get("parameters", {}))
        if marks := case.record.get("landmarks"):
            case.landmarks = Landmarks(tuple(marks["disc"]), marks["disc_radius"], tuple(marks["fovea"]))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is not a truth file as `generate` writes them ({error!r}).") from error
