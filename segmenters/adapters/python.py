"""`segmenter=python`: the user's function, class or PyTorch module."""

import hashlib
import inspect
import pickle
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from fundusbench.core.case import Photo
from fundusbench.core.errors import InputError
from fundusbench.core.knobs import knob
from fundusbench.metrics.two_maps import Output

from . import pytorch
from .address import Address
from .checkpoints import is_torchscript, load_checkpoint, load_torchscript
from .live import copy_live
from .network import Network
from .outputs import choose_output
from .sources import argument_files, code_files, existing_weights, hash_arguments, hash_files, hash_weights

_METHODS = ("segment", "__call__", "predict")


@dataclass
class Python(Network):
    """Your function of an RGB image, or your class or PyTorch module, built once."""

    call: str | None = knob(None, "The function or class: module:name or path/to/file.py:name.")
    args: dict[str, Any] = knob({}, "Keyword arguments for the function, or for building the class.")
    weights: str | None = knob(
        None, "A checkpoint: passed as `weights`, or loaded into a PyTorch module.", path=True
    )
    state: str | None = knob(None, "Which of a checkpoint's sets of weights to load, such as ema.")
    device: str | None = knob(None, "Where a PyTorch module runs; default: cuda if there is one, else cpu.")
    exclusive: bool = knob(  # type: ignore[misc]
        True, "Build it in one process that the others feed; false builds one in every worker."
    )

    def __post_init__(self) -> None:
        self._held: Any = None
        self._file: str | None = None  # Where `call` was found on the user's machine.

    @classmethod
    def holding(cls, function: Callable[..., Any], **keys: Any) -> Self:
        """Wrap a live function, object or module, such as one from a notebook."""
        named = function if hasattr(function, "__qualname__") else type(function)
        segmenter = cls(**{**keys, "call": f"{named.__module__}:{named.__qualname__}"})
        segmenter._held = function
        return segmenter

    @property
    def _is_in_file(self) -> bool:
        """Whether `call` must be imported. A live object needs none, and nor do TorchScript weights."""
        is_script = not self.call and self.weights and is_torchscript(existing_weights(self.weights))
        return self._held is None and not is_script

    def check(self, ids: list[str]) -> None:
        super().check(ids)
        if self._is_in_file:
            (address := Address.find(self.call)).check()
            self._file = str(address.file.absolute())
        if self.weights:
            existing_weights(self.weights)

    def prepare(self) -> None:
        _ = self._segment

    def segment(self, photo: Photo) -> Output:
        return self.segment_batch([photo])[0]

    def segment_batch(self, photos: Sequence[Photo]) -> list[Any]:
        return list(map(pytorch.to_array, self._segment(photos)))

    def identity(self) -> dict[str, str]:
        files: set[Path] = set()
        hashes = {"weights": hash_weights(self.weights)} if self.weights else {}
        if arguments := hash_arguments(self.args):
            hashes["args"] = arguments
        if self._held is None:
            return {"code": hash_files(Address.find(self.call).files() if self.call else []), **hashes}
        module = sys.modules.get(str(self.call).partition(":")[0])
        if (file := getattr(module, "__file__", None)) and Path(file).is_file():
            files |= code_files(Path(file), [Path(file).parent])
        state = hashlib.sha256(copy_live(self._held)).hexdigest()
        return {"code": hash_files(files), "object": state, **hashes}

    def files(self) -> set[Path]:
        if not self._is_in_file or (address := Address.find(self.call)).is_installed:
            return super().files()
        packages = {folder / "__init__.py" for folder in address.file.parents}
        return super().files() | {file.absolute() for file in address.files() | packages if file.is_file()}

    def relocate(self, moved: Callable[[Path], Path]) -> None:
        super().relocate(moved)
        if self._file and (copy := moved(Path(self._file))).is_file():
            self.call = f"{copy}:{str(self.call).rpartition(':')[2]}"

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name != "_segment"}
        return {**state, "_held": self._held if self._held is None else copy_live(self._held)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _held=state["_held"] and pickle.loads(state["_held"]))

    @cached_property
    def _segment(self) -> Callable[[Sequence[Photo]], Any]:
        target, arguments = self._held, dict(self.args)
        weights = str(existing_weights(self.weights)) if self.weights else None
        if self._is_in_file:
            target = Address.find(self.call).load(argument_files({**self.args, "": weights}))
        elif target is None:
            target, weights = load_torchscript(Path(str(weights))), None
        if inspect.isclass(target) or _is_factory(target):
            if weights and (name := self._weights_parameter(target, skip=0)):
                arguments[name], weights = weights, None
            self._check_arguments(target, arguments)
            target, arguments = target(**arguments), {}
        if pytorch.is_module(target):
            if weights:
                load_checkpoint(target, Path(weights), self.state)
                weights = None
            target.eval()
            if pytorch.takes_tensors(target):
                forward = pytorch.forward_on(target, self.device, arguments, self.output)
                return partial(self.apply, forward)
        function = self._bind(target, arguments, weights)
        return lambda photos: [function(photo) for photo in photos]

    def _bind(self, target: Any, arguments: dict[str, Any], weights: str | None) -> Callable[[Photo], Any]:
        """Her code as a function of a photograph."""
        self.refuse_network_keys(f"{self.call} takes an image, not a tensor")
        methods = [getattr(target, name) for name in _METHODS if hasattr(target, name)]
        if not methods:
            raise InputError(
                f"{self.call} gives a {type(target).__name__}; expected a function of an image, or an object "
                "that is callable or has a `segment` or `predict` method."
            )
        function = methods[0] if hasattr(target, "segment") or not callable(target) else target
        if weights:
            if not (name := self._weights_parameter(function, skip=1)):
                raise InputError(f"segmenter.weights is set, but {self.call} has no `weights` parameter.")
            arguments = {**arguments, name: weights}
        wants_fov = "fov" in _parameters(function)
        self._check_arguments(function, {**arguments, **({"fov": None} if wants_fov else {})}, None)
        if wants_fov:
            return lambda photo: self._chosen(function(photo.image, fov=photo.fov, **arguments))
        return lambda photo: self._chosen(function(photo.image, **arguments))

    def _chosen(self, outputs: Any) -> Any:
        """For two structures, a pair of maps or a dict of maps or numbers is one output."""
        output = outputs if self.parts and self.output is None else choose_output(outputs, self.output)
        return (
            self.by_keys(np.asarray(pytorch.to_array(output))) if self.channels or self.av_coding else output
        )

    def _weights_parameter(self, function: Any, skip: int) -> str | None:
        """The parameter named for a checkpoint, else the only required one that nothing else fills."""
        parameters = [p for p in list(_parameters(function).values())[skip:] if p.name not in self.args]
        named = [p.name for p in parameters if p.name in ("weights", "checkpoint")]
        required = [
            p.name
            for p in parameters
            if p.default is p.empty and p.name != "fov" and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
        ]
        if named:
            return named[0]
        return required[0] if len(required) == 1 and not pytorch.is_module(function) else None

    def _check_arguments(self, function: Any, arguments: dict[str, Any], *positional: Any) -> None:
        try:
            inspect.signature(function).bind(*positional, **arguments)
        except TypeError as error:
            raise InputError(
                f"{self.call} takes {inspect.signature(function)}, and cannot be called: {error}. "
                "Give its arguments as segmenter.args.NAME=VALUE, and a checkpoint as segmenter.weights."
            ) from None
        except ValueError:
            pass  # A compiled function does not tell its parameters.


def _parameters(function: Any) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(function).parameters)
    except ValueError:
        return {}


def _is_factory(target: Any) -> bool:
    """A function with no place for an image, such as `load(weights)`, builds the segmenter."""
    if not inspect.isfunction(target):
        return False
    first = next(iter(_parameters(target).values()), None)
    return first is None or first.name in ("weights", "checkpoint") or first.kind is first.KEYWORD_ONLY
