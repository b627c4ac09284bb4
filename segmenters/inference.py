"""Running networks on pictures: onnxruntime sessions, padding and resizing."""

import os
import warnings
from collections.abc import Callable
from importlib.metadata import distributions
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from fundusbench.core.case import Floats

# A function of an input of (batch, channels, height, width).
Forward = Callable[[Floats], Floats]
# Top, left, height and width.
Box = tuple[int, int, int, int]


def open_session(model: bytes | str) -> Any:
    """An onnxruntime session, on a GPU where its build has one, within this process's share of the cores."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS") or 0)
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 4  # Errors arrive as exceptions anyway.
    local = ("CUDAExecutionProvider", "CPUExecutionProvider")
    providers = [name for name in local if name in onnxruntime.get_available_providers()]
    if len(providers) == 1 and any(distributions(name="onnxruntime-gpu")):
        repair = "pip install --force-reinstall --no-deps onnxruntime-gpu"
        warnings.warn(f"onnxruntime's CPU build hides its GPU build. Mend that with: {repair}", stacklevel=2)
    return onnxruntime.InferenceSession(model, options, providers=providers)


def resize(array: NDArray[Any], size: tuple[int, ...]) -> Floats:
    """To (height, width) in float32, averaging when it shrinks so that thin vessels do not alias."""
    method = cv2.INTER_AREA if size[0] * size[1] < array.shape[0] * array.shape[1] else cv2.INTER_LINEAR
    return cv2.resize(array.astype(np.float32, copy=False), size[::-1], interpolation=method)


def crop(array: NDArray[Any], box: Box) -> NDArray[Any]:
    """The part of an array in a box, with 0 where the box reaches past it."""
    part = np.zeros((*box[2:], *array.shape[2:]), array.dtype)
    in_array, in_box = _overlap(box, array.shape)
    part[in_box] = array[in_array]
    return part


def paste(part: NDArray[Any], box: Box, size: tuple[int, ...]) -> NDArray[Any]:
    """Undo `crop`: an array of this height and width that is 0 outside the box."""
    array = np.zeros((*size, *part.shape[2:]), part.dtype)
    in_array, in_box = _overlap(box, size)
    array[in_array] = part[in_box]
    return array


def run_padded(score: Forward, planes: Floats, multiple: int) -> Floats:
    """Score planes of (channels, height, width) with a network that needs sizes to be a `multiple`."""
    height, width = planes.shape[1:]
    padded = pad(planes, height + -height % multiple, width + -width % multiple)
    return score(padded[None])[..., :height, :width]


def _overlap(box: Box, size: tuple[int, ...]) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    ends = [(max(box[axis], 0), min(box[axis] + box[axis + 2], size[axis])) for axis in (0, 1)]
    in_box = tuple(slice(start - box[axis], stop - box[axis]) for axis, (start, stop) in enumerate(ends))
    return tuple(slice(*each) for each in ends), in_box


def pad(planes: Floats, height: int, width: int) -> Floats:
    """Mirror planes of (channels, height, width) below and on the right, up to this size."""
    margins = ((0, 0), (0, height - planes.shape[1]), (0, width - planes.shape[2]))
    return np.ascontiguousarray(np.pad(planes, margins, mode="reflect"))
