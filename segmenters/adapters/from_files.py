"""Reads the outputs of every segmenter that leaves them in files, and lays them on the photograph."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fundusbench.core.case import Mask, Photo
from fundusbench.core.decoding import decode
from fundusbench.core.errors import InputError
from fundusbench.core.fov import fov_box
from fundusbench.core.image_files import size_text
from fundusbench.core.knobs import knob
from fundusbench.core.label_codings import split_disc_cup
from fundusbench.core.mask_values import looks_inverted
from fundusbench.core.picture import Picture
from fundusbench.core.score_files import read_scores
from fundusbench.core.targets import BIOMARKERS, DISC_CUP
from fundusbench.metrics.two_maps import Output, from_channels

from ..inference import paste, resize
from .adapter import MOST_MARKED, Adapter
from .numbers import read_numbers

_SAME_SHAPE = 0.02  # How far two ratios of width to height may differ, as rounding the sides makes them.


@dataclass
class FromFiles(Adapter):
    """The keys of every segmenter whose output is a file."""

    resize: bool = knob(False, "Resize an output of its photograph's shape, but of another size.")
    label: str | None = knob(None, "The target among several labels: a value, a colour, a+b, or any.")
    covers: str | None = knob(
        None,
        "What an output of any size shows: the image, padded or not, or the field's square or box.",
        choices=("image", "padded", "field", "box"),
    )
    channel: int | None = knob(None, "The page or channel that holds the target, from 0.", bounds=(0, 1024))
    maximum: float | None = knob(
        None, "The value that stands for a score of 1; default: 1, 255 or 65535.", bounds=(1e-9, 2**32)
    )
    invert: bool | None = knob(None, "Whether the target is dark on light; by default that is an error.")

    def read(
        self, path: Path, photo: Photo, others: tuple[Path, ...] = (), highest: Callable[[], float] = float
    ) -> Output:
        """An output on its photograph. `others` and `highest` are those of `read_scores`."""
        if self._target == BIOMARKERS and path.suffix == ".json":
            return read_numbers(path)
        if self.parts:
            return np.stack(
                [self.place(each, path, photo) for each in self._read_both(path, others, highest)]
            )
        return self.read_one(path, photo, others, highest)

    def _read_both(self, path: Path, others: tuple[Path, ...], highest: Callable[[], float]) -> NDArray[Any]:
        for key in ("label", "invert"):
            if getattr(self, key):
                raise InputError(f"segmenter.{key} is for files of one structure, but {path} must hold two.")
        pages = decode(path).pages
        count = len(pages) if len(pages) > 1 or pages[0].ndim == 2 else pages[0].shape[2]
        if self.channels or len(pages) > 1 or count == 2 or (count > 1 and pages[0].dtype.kind == "f"):
            maps = [
                read_scores(path, None, channel, self.maximum, others, highest) for channel in range(count)
            ]
            return from_channels(self._target, np.stack(maps), self.channels)
        if self._target != DISC_CUP:
            return self.kinds(Picture.read(path).drawing())
        masks = split_disc_cup(Picture.read(path), "segmenter.channels")
        return np.stack([masks["disc"], masks.get("cup", np.zeros_like(masks["disc"]))])

    def read_one(
        self, path: Path, photo: Photo, others: tuple[Path, ...], highest: Callable[[], float]
    ) -> NDArray[Any]:
        """The same for a file of one structure."""
        output = read_scores(path, self.label, self.channel, self.maximum, others, highest)
        if self.invert:
            output = ~output if output.dtype == bool else 1 - output
        output = self.place(output, path, photo)
        if self.invert is None:
            _refuse_inverted(output, photo.fov, path)
        return output

    def place(self, output: NDArray[Any], path: Path, photo: Photo) -> NDArray[Any]:
        """Lay a mask or score map on the part of the photograph that it shows."""
        height, width = size = photo.fov.shape
        side = max(size)
        if self.covers in ("field", "box"):
            box = fov_box(photo.fov, square=self.covers == "field")
        elif self.covers == "padded":
            box = -((side - height) // 2), -((side - width) // 2), side, side
        elif output.shape == size:
            return output
        else:
            box = 0, 0, height, width
            self._check_resizing(output.shape, path, photo)
        placed = paste(resize(output, box[2:]), box, size)
        return placed >= 0.5 if output.dtype == bool else placed

    def _check_resizing(self, shape: tuple[int, ...], path: Path, photo: Photo) -> None:
        height, width = photo.fov.shape
        sizes = f"{path} is {size_text(shape)}, but case {photo.id} is {size_text(photo.fov.shape)}."
        stretch = abs(np.log(shape[1] / shape[0] * height / width))
        if not self.covers and stretch > max(_SAME_SHAPE, 1 / min(shape)):
            raise InputError(
                f"{sizes} That is another shape, which segmenter.resize=true does not stretch. Say what it "
                "shows: segmenter.covers=image for the whole photograph, padded for that padded to a square, "
                "field for the square round the field of view, or box for the field's bounding box."
            )
        if not self.covers and not self.resize:
            raise InputError(f"{sizes} To resize predictions, add segmenter.resize=true.")


def _refuse_inverted(output: NDArray[Any], fov: Mask, path: Path) -> None:
    """Marking the whole field is a fair baseline. Marking all but thin lines is a picture for print."""
    inside = output[fov]
    low, high = (float(inside.min()), float(inside.max())) if inside.size else (0, 0)
    if low >= 0 and 0.5 < high <= 1 and looks_inverted(marked := output > (low + high) / 2, fov, MOST_MARKED):
        share = marked[fov].mean()
        raise InputError(
            f"{path} marks {share:.0%} of the field of view, so it is probably dark on light. If so, set "
            "segmenter.invert=true; to score it as it is, set segmenter.invert=false."
        )
