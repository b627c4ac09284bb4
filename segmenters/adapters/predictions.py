"""`segmenter=predictions`: masks, score maps or biomarkers that were made elsewhere."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fundusbench.core.case import Photo
from fundusbench.core.decoding import decode, highest_value
from fundusbench.core.errors import InputError
from fundusbench.core.file_names import list_images, pair_by_id
from fundusbench.core.knobs import knob
from fundusbench.core.picture import as_stored, upright
from fundusbench.core.targets import BIOMARKERS
from fundusbench.metrics.two_maps import Numbers, Output

from .from_files import FromFiles
from .numbers import read_number_table
from .sources import hash_files


@dataclass
class Predictions(FromFiles):
    """A folder of masks or score maps, as images or `.npy`, paired with the cases by id."""

    root: str | None = knob(
        None, "The folder of predictions, one file per case, or a CSV file of biomarkers.", path=True
    )
    exif: str | None = knob(
        None,
        "Whether the predictions follow their photographs' orientation tag.",
        choices=("follow", "ignore"),
    )

    def __post_init__(self) -> None:
        self._paths: dict[Path, dict[str, Path]] = {}
        self._highest: dict[Path, float] = {}
        self._numbers: dict[str, Numbers] = {}

    @property
    def folder(self) -> Path:
        if not self.root:
            raise InputError("segmenter=predictions needs segmenter.root, the folder of masks or score maps.")
        return Path(self.root).expanduser().absolute()

    def check(self, ids: list[str]) -> None:
        if self._is_table():
            self._numbers = read_number_table(self.folder, ids)
        else:
            self._paths, self._highest = {folder: pair_by_id(ids, folder) for folder in self._folders()}, {}

    def segment(self, photo: Photo) -> Output:
        if self._is_table():
            return (self._numbers or read_number_table(self.folder, [photo.id]))[photo.id]
        outputs = []
        for folder in (folders := self._folders()):
            path = self._paths.get(folder, {}).get(photo.id) or pair_by_id([photo.id], folder)[photo.id]
            others = tuple(list_images(folder)) if self.label else ()
            read = self.read if len(folders) == 1 else self.read_one
            outputs.append(read(path, photo, others, partial(self._highest_value, folder)))
        return outputs[0] if len(outputs) == 1 else np.stack([np.asarray(each) for each in outputs])

    def place(self, output: NDArray[Any], path: Path, photo: Photo) -> NDArray[Any]:
        tag, followed = photo.exif
        if tag > 1 and self._is_upright(output.shape, path, photo) != followed:
            output = (upright if followed else as_stored)(output, tag)
        return super().place(output, path, photo)

    def _is_upright(self, shape: tuple[int, ...], path: Path, photo: Photo) -> bool:
        """Whether it lies as a viewer shows its photograph. OpenCV follows the tag, and Pillow does not."""
        tag, followed = photo.exif
        if decode(path).orientation == tag:
            return True
        if self.exif:
            return self.exif == "follow"
        if tag > 4 and shape == photo.fov.shape != shape[::-1]:  # After a quarter turn, the size tells.
            return followed
        raise InputError(
            f"The photograph of case {photo.id} has the EXIF orientation tag {tag}, which turns or mirrors "
            f"it, and {path} has not. If they match as a viewer shows them, set segmenter.exif=follow; if "
            "they match as they are stored, set segmenter.exif=ignore."
        )

    def files(self) -> set[Path]:
        return set()  # Like real images, they must lie at the same path on every machine.

    def identity(self) -> dict[str, str]:
        if self._is_table():
            return {"predictions": hash_files([self.folder])}
        return {"predictions": "".join(hash_files(list_images(folder)) for folder in self._folders())}

    def _is_table(self) -> bool:
        return self._target == BIOMARKERS and self.folder.is_file()

    def _folders(self) -> list[Path]:
        """The root, or for two structures its subfolders of their names, if it has both."""
        own = [self.folder / part for part in self.parts]
        return own if own and all(map(Path.is_dir, own)) else [self.folder]

    def _highest_value(self, folder: Path) -> float:
        if folder not in self._highest:
            self._highest[folder] = highest_value(list_images(folder))
        return self._highest[folder]
