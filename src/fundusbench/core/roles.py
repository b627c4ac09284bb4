"""What a plugin subclasses. Each is a dataclass whose fields, declared with `knob`, are its config."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from numpy.typing import NDArray

from fundusbench.core.case import Case, Cases, Photo
from fundusbench.core.errors import InputError
from fundusbench.core.knobs import knob
from fundusbench.core.model import Model

# Like the built-in `map`: lazy and in order. The application's runs on all cores, with a progress bar.
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]


@dataclass
class Generator:
    """Makes phantoms: `generator=`."""

    def make(self, seed: int, index: int, split: str = "test") -> Case:
        """Case number `index`, which depends on nothing but the arguments and this config."""
        raise NotImplementedError

    def identity(self) -> dict[str, str]:
        """Versions and file hashes that decide the phantoms, beyond the config."""
        return {}

    def seen(self) -> frozenset[str]:
        """Fingerprints of the real cases that it was fitted on."""
        return frozenset()

    def notices(self) -> list[str]:
        """What every output must say, such as that the phantoms hold patients' pixels."""
        return []


@dataclass(frozen=True)
class Request:
    """What a command asks of a data set.

    Attributes:
        n: At most this many cases; None is all of a real set.
        training: Whether the command learns from them, which picks the split where the user named none.
        labelled: Whether missing vessel labels are an error.
    """

    generator: Generator
    n: int | None = None
    seed: int = 0
    training: bool = False
    labelled: bool = True


@dataclass
class Dataset:
    """A source of cases: `dataset=`."""

    real: ClassVar[bool] = True

    def open(self, request: Request) -> Cases:
        """Check the source and list its cases, without reading them."""
        raise NotImplementedError


@dataclass
class Segmenter:
    """An algorithm under test: `segmenter=`. Load heavy state on first use, since workers get a pickle."""

    # Whether one process must hold it and be fed by the other workers, as a model on a GPU needs.
    exclusive: ClassVar[bool] = False

    def check(self, ids: list[str]) -> None:
        """Before the run, raise `InputError` for a wrong path or key, or a case that it cannot serve."""

    def segment(self, photo: Photo) -> NDArray[Any]:
        """A mask, or a score map in [0, 1], of the photo's height and width."""
        raise NotImplementedError

    def threshold(self) -> float:
        """Scores at or above this are foreground, unless the user names another."""
        return 0.5

    def seen(self) -> frozenset[str]:
        """Fingerprints of the cases that its weights or threshold came from."""
        return frozenset()

    def identity(self) -> dict[str, str]:
        """Hashes of the files that decide its output, so that changed ones never get an old result."""
        return {}


@dataclass(frozen=True)
class Training:
    """How to train: `truth` is the key in `Case.masks` to learn."""

    seed: int = 0
    truth: str = "vessels"
    map: Mapper = map


@dataclass
class Trainable(Segmenter):
    """A segmenter whose weights or threshold `fundusbench train` makes."""

    name: ClassVar[str]
    shipped: ClassVar[Path]

    weights: str | None = knob(None, "A model that `train` wrote; default: the shipped one.", path=True)

    def train(self, cases: Cases, training: Training) -> Model:
        raise NotImplementedError

    @property
    def weights_path(self) -> Path:
        return Path(self.weights).expanduser() if self.weights else self.shipped

    @cached_property
    def model(self) -> Model:
        model = Model.load(self.weights_path)
        if model.segmenter != self.name:
            raise InputError(
                f"{self.weights_path} was trained for segmenter={model.segmenter}, not {self.name}."
            )
        return model

    def check(self, ids: list[str]) -> None:
        _ = self.model

    def threshold(self) -> float:
        return self.model.threshold

    def seen(self) -> frozenset[str]:
        return frozenset(self.model.seen)

    def identity(self) -> dict[str, str]:
        return {"weights": hash_file(self.weights_path)}


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
