"""`segmenter=onnx`: the user's network as an ONNX file."""

import mmap
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fundusbench.core.case import Floats, Photo
from fundusbench.core.errors import InputError
from fundusbench.core.knobs import knob
from fundusbench.core.roles import hash_file

from ..inference import open_session
from .network import COLOURS, Network
from .outputs import choose_output
from .sources import existing_weights, hash_files

_TYPES = {
    "tensor(float)": np.float32,
    "tensor(float16)": np.float16,
    "tensor(double)": np.float64,
    "tensor(uint8)": np.uint8,
}
# How a graph names a file of weights: the entry "location", then the length of its value.
_LOCATION = re.compile(rb"\x0a\x08location\x12([\x80-\xff]?[\x00-\x7f])")


@dataclass(frozen=True)
class _Input:
    """What the model declares of its input; a size that it leaves free is None."""

    name: str
    kind: type
    channels_last: bool
    batch: int | None
    channels: int | None
    size: tuple[int, int] | None


@dataclass
class Onnx(Network):
    """Your network as an ONNX file, with its input size, normalisation and tiling as keys."""

    weights: str | None = knob(None, "The .onnx file.", path=True)
    exclusive: bool = knob(  # type: ignore[misc]
        False, "Load it in one process that the others feed, as a model on a GPU needs."
    )

    @property
    def path(self) -> Path:
        if not self.weights:
            raise InputError("segmenter=onnx needs segmenter.weights, the .onnx file.")
        return existing_weights(self.weights)

    def check(self, ids: list[str]) -> None:
        super().check(ids)
        # A session of its own, so that this process does not go on holding the model.
        self._describe(self._open())

    def prepare(self) -> None:
        _ = self._loaded

    def segment(self, photo: Photo) -> NDArray[Any]:
        return self.segment_batch([photo])[0]

    def segment_batch(self, photos: Sequence[Photo]) -> list[Any]:
        return self.apply(self._forward, photos, self._loaded[1].size)

    def identity(self) -> dict[str, str]:
        data = _external_weights(self.path)
        return {"weights": hash_files([self.path, *data]) if data else hash_file(self.path)}

    def files(self) -> set[Path]:
        return super().files() | _external_weights(self.path)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_loaded"}

    @cached_property
    def _loaded(self) -> tuple[Any, _Input]:
        session = self._open()
        return session, self._describe(session)

    def _open(self) -> Any:
        path = self.path
        try:
            return open_session(str(path))
        except Exception as error:  # onnxruntime's errors share no narrower base.
            raise InputError(f"{path} is not an ONNX model that onnxruntime can load: {error}") from None

    def _forward(self, batch: Floats) -> Floats:
        session, taken = self._loaded
        batch = batch.transpose(0, 2, 3, 1) if taken.channels_last else batch
        batch = batch.round() if taken.kind is np.uint8 else batch
        filled = max(taken.batch or 1, len(batch)), *batch.shape[1:]
        fed: NDArray[Any] = np.resize(batch.astype(taken.kind), filled)
        output = session.run([self._output_name(session)], {taken.name: fed})[0][: len(batch)]
        classes_last = output.ndim == 4 and output.shape[3] < output.shape[1] and taken.channels_last
        return output.transpose(0, 3, 1, 2) if classes_last else output

    def _describe(self, session: Any) -> _Input:
        """Read the model's input, and refuse keys that do not fit it."""
        inputs = session.get_inputs()
        if len(inputs) != 1 or len(inputs[0].shape) != 4 or inputs[0].type not in _TYPES:
            found = ", ".join(f"{each.name} {each.type} {each.shape}" for each in inputs)
            raise InputError(
                f"{self.path} takes {found}; expected one image of (batch, channels, height, width) or "
                "(batch, height, width, channels). Wrap other models in a function: segmenter=python."
            )
        batch, *shape = (side if isinstance(side, int) and side > 0 else None for side in inputs[0].shape)
        channels_last = shape[0] not in (1, 3) and shape[2] in (1, 3)
        channels, height, width = (shape[2], *shape[:2]) if channels_last else shape
        size = (height, width) if height and width else None
        taken = _Input(inputs[0].name, _TYPES[inputs[0].type], channels_last, batch, channels, size)
        self._check_keys(taken)
        self._output_name(session)
        return taken

    def _output_name(self, session: Any) -> str:
        return str(choose_output({each.name: each.name for each in session.get_outputs()}, self.output))

    def _check_keys(self, taken: _Input) -> None:
        if taken.channels not in (None, given := len(COLOURS[self.colours])):
            raise InputError(
                f"{self.path} takes {taken.channels} channels, but segmenter.colours={self.colours} gives "
                f"{given}. Use green or grey for one, and rgb or bgr for three."
            )
        if taken.batch and (self.batch or 1) > taken.batch:
            raise InputError(
                f"{self.path} takes batches of {taken.batch}, but segmenter.batch is {self.batch}. Export it "
                "with a free batch size, or remove the key."
            )
        if taken.kind is np.uint8 and self.scale != 255:
            raise InputError(f"{self.path} takes whole grey levels. Add segmenter.scale=255.")
        if self.tile and taken.size and self.tile not in taken.size:
            raise InputError(
                f"{self.path} takes {taken.size[0]} × {taken.size[1]} pixels, but segmenter.tile is "
                f"{self.tile}. Use segmenter.tile={taken.size[0]}."
            )


def _external_weights(model: Path) -> set[Path]:
    """The files beside a graph that hold its large tensors. onnxruntime does not list them."""
    if not model.is_file() or not model.stat().st_size:
        return set()
    with model.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as graph:
        places = [(found.end(), found[1]) for found in _LOCATION.finditer(graph)]
        names = {graph[at : at + (size[0] & 127) + 128 * sum(size[1:])] for at, size in places}
    return {path for name in names if (path := model.parent / os.fsdecode(name)).is_file()}
