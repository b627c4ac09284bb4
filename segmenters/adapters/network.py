"""How a photograph becomes a network's input, and its output a score map."""

import dataclasses
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fundusbench.core.case import Floats, Photo
from fundusbench.core.errors import InputError
from fundusbench.core.fov import fov_box, fov_circle
from fundusbench.core.knobs import knob

from ..inference import Box, Forward, crop, paste, resize
from .adapter import Adapter
from .batches import Batches, usual_batch
from .score_maps import OutputReader
from .windows import Windows

# Each input channel as a mixture of red, green and blue.
COLOURS = {
    "rgb": np.eye(3),
    "bgr": np.eye(3)[::-1],
    "green": np.array([[0, 1, 0]]),
    "grey": np.array([[0.299, 0.587, 0.114]]),
}


@dataclass
class Network(Adapter):
    """The keys that ONNX models and PyTorch modules share."""

    crop: bool = knob(False, "A network is fed only the square round the field of view.")
    size: list[int] | None = knob(None, "A network's input is resized to [height,width].", unit="pixels")
    diameter: int | None = knob(
        None, "Or resized until the field of view is this wide.", unit="pixels", bounds=(16, 16384)
    )
    tile: int | None = knob(None, "Feed the network square tiles.", unit="pixels", bounds=(8, 16384))
    overlap: float = knob(0.25, "The share of a tile that its neighbour also covers.", bounds=(0, 0.9))
    multiple: int = knob(32, "Pad a free-sized input to a multiple of this.", unit="pixels", bounds=(1, 1024))
    colours: str = knob("rgb", "The channels that the network takes.", choices=tuple(COLOURS))
    scale: float = knob(1.0, "The input's value for white, before mean and std.", bounds=(1e-6, 65535))
    mean: list[float] = knob([0.0], "Subtracted from the input: one value, or one per channel.")
    std: list[float] = knob([1.0], "Divides the input: one value, or one per channel.")
    activation: str = knob("none", "Turns logits into scores.", choices=("none", "sigmoid", "softmax"))
    channel: int | None = knob(
        None,
        "The output channel that holds the target; default: the only one, or the one after the background.",
        bounds=(0, 1024),
    )
    output: str | None = knob(None, "Which of several outputs to score: its name, or its place from 0 or -1.")
    flips: bool = knob(False, "Average the scores of the input's four mirror images.")
    batch: int | None = knob(
        None,
        "Feed so many tiles or photographs at once; default: a photograph's tiles, if that changes no score.",
        bounds=(1, 4096),
    )

    def check(self, ids: list[str]) -> None:
        if self.size is not None and (len(self.size) not in (1, 2) or min(self.size) < 1):
            raise InputError(f"segmenter.size is {self.size}; expected [height,width] in pixels.")
        if self.size and self.diameter:
            raise InputError("segmenter.size and segmenter.diameter both resize the input; keep one.")
        channels = len(COLOURS[self.colours])
        for key, values in (("mean", self.mean), ("std", self.std)):
            if len(values) not in (1, channels):
                raise InputError(
                    f"segmenter.{key} has {len(values)} values; expected one, or one for each of the "
                    f"{channels} channels of segmenter.colours={self.colours}."
                )
        if min(self.std) <= 0:
            raise InputError(f"segmenter.std is {self.std}; expected values above 0.")
        if (self.batch or 1) > 1 and not (self.tile or self.flips or self.exclusive):
            raise InputError(
                "segmenter.batch has nothing to gather, since each worker has a network of its own and one "
                "input at a time. Add segmenter.exclusive=true, or remove the key."
            )

    def batch_size(self) -> int:
        """Tiles fill the batches by themselves."""
        return (
            math.ceil((self.batch or 1) / (4 if self.flips else 1)) if self.exclusive and not self.tile else 1
        )

    def refuse_network_keys(self, reason: str) -> None:
        """A key that changed nothing would make a sweep over it lie."""
        defaults = Network()
        for key in (field.name for field in dataclasses.fields(Network)):
            if key not in ("output", "channels", "av_coding") and getattr(self, key) != getattr(
                defaults, key
            ):
                raise InputError(f"segmenter.{key} applies to PyTorch modules, but {reason}. Remove the key.")

    def apply(
        self, forward: Forward, photos: Sequence[Photo], fixed: tuple[int, int] | None = None
    ) -> list[Floats]:
        """Score photographs with a network, which may take only inputs of a `fixed` height and width."""
        boxes = [self._box(photo) for photo in photos]
        windows = [self._windows(photo, box, fixed) for photo, box in zip(photos, boxes, strict=True)]
        count, pixels = len(windows[0]), math.prod(windows[0].size)
        size = min(self.batch, count * self.batch_size()) if self.batch else usual_batch(count, pixels)
        outputs = self._batches.outputs(forward, itertools.chain(*windows), size)
        return [self._score_map(*each, outputs) for each in zip(photos, boxes, windows, strict=True)]

    @cached_property
    def _batches(self) -> Batches:
        return Batches(asked=bool(self.batch))

    def _box(self, photo: Photo) -> Box:
        height, width = photo.fov.shape
        return fov_box(photo.fov, square=True) if self.crop else (0, 0, height, width)

    def _windows(self, photo: Photo, box: Box, fixed: tuple[int, int] | None) -> Windows:
        tile = (self.tile, self.tile) if self.tile else None
        size = self._input_size(photo, box[2:]) or (None if tile else fixed)
        image = resize(crop(photo.image, box) if self.crop else photo.image, size or box[2:])
        planes = image @ (COLOURS[self.colours].T * self.scale / 255).astype(np.float32)
        planes = (planes - np.array(self.mean, np.float32)) / np.array(self.std, np.float32)
        multiple = 1 if self.size else self.multiple
        return Windows(planes.transpose(2, 0, 1), fixed or tile, self.overlap, multiple, self.flips)

    def _score_map(self, photo: Photo, box: Box, windows: Windows, outputs: Iterator[Floats]) -> Floats:
        reader = OutputReader(self, self._target, self.activation, self.channel)
        scores = windows.join(reader.scores(output, windows.size) for output in outputs)
        maps = [resize(each, box[2:]).clip(0, 1) for each in (scores if self.parts else [scores])]
        maps = [paste(each, box, photo.fov.shape) for each in maps] if self.crop else maps
        reader.check(maps[0], photo.fov)
        return np.stack(maps) if self.parts else maps[0]

    def _input_size(self, photo: Photo, shown: tuple[int, ...]) -> tuple[int, int] | None:
        if self.size:
            return self.size[0], self.size[-1]
        if self.diameter:
            factor = self.diameter / (2 * fov_circle(photo.fov)[2])
            return round(shown[0] * factor), round(shown[1] * factor)
        return None
