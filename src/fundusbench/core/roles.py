"""What a plugin subclasses. Each is a dataclass whose fields, declared with `knob`, are its config."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from .case import Case, Cases, Photo
from .errors import InputError
from .knobs import knob, knob_files, relocate_knobs
from .model import Model
from .provenance import Provenance

# Like the built-in `map`: lazy and in order. The application's runs on all cores, with a progress bar.
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]


@dataclass
class Generator:
    """Makes phantoms: `generator=`. A plugin writes `make`, and the other methods where they apply."""

    def make(self, seed: int, index: int, split: str = "test") -> Case:
        """Make one phantom. It must depend on nothing but the arguments and this generator's keys.

        Args:
            seed: The run's seed.
            index: The case's number, from 0.
            split: `train` or `test`. The two share no eye.

        Returns:
            The picture, with at least `masks["vessels"]`.
        """
        raise NotImplementedError

    def identity(self) -> dict[str, str]:
        """Versions and file hashes, by name, that decide the phantoms beyond the keys.

        They go into `manifest.json`, and kept scores are reused only while they stay the same.
        """
        return {}

    def seen(self) -> frozenset[str]:
        """The `Case.marks` of each real case that it was fitted on, so that leaks can be reported."""
        return frozenset()

    def notices(self) -> list[str]:
        """Sentences that every output must carry, such as that the phantoms hold patients' pixels."""
        return []

    def provenance(self) -> Provenance:
        """Where its phantoms come from. By default, one with a notice or a file may hold real pixels."""
        return Provenance(bool(self.notices() or knob_files(self)), photographs=tuple(sorted(self.seen())))


@dataclass(frozen=True)
class Request:
    """What a command asks of a data set.

    Attributes:
        n: At most this many cases; None is all of a real set.
        training: Whether the command learns from them, which picks the split where the user named none.
        labelled: Whether missing labels of the target are an error.
        target: The structure that is scored or learned.
        other_truth: Whether it also uses truth that is not the target's, such as lesions in a vessel run.
    """

    generator: Generator
    n: int | None = None
    seed: int = 0
    training: bool = False
    labelled: bool = True
    target: str = "vessels"
    other_truth: bool = True


@dataclass
class Dataset:
    """A source of cases: `dataset=`.

    Attributes:
        real: Whether its cases are read from files. They are then read again when a run resumes, since a
            file may have changed, and the generator has no part in them.
    """

    real: ClassVar[bool] = True

    def open(self, request: Request) -> Cases:
        """Check the source and list its cases, without reading them.

        Args:
            request: How many cases the command wants, and for what.

        Returns:
            A small, picklable sequence that reads a case when it is indexed.

        Raises:
            InputError: If a key or file is wrong.
        """
        raise NotImplementedError

    def identity(self) -> dict[str, str]:
        """Versions or hashes, by name, of whatever decides the cases and does not show in them."""
        return {}


@dataclass
class Tool:
    """What segmenters and measurers share: their files are hashed, and sent to other machines."""

    def identity(self) -> dict[str, str]:
        """Hashes, by name, of the files that decide its output. Changed ones never get an old result."""
        return {}

    def files(self) -> set[Path]:
        """The files that a worker on another machine is sent; by default those that its keys name."""
        return knob_files(self)

    def relocate(self, moved: Callable[[Path], Path]) -> None:
        """Point at the copies of `files` on another machine.

        Args:
            moved: Gives the copy of a file or folder.
        """
        relocate_knobs(self, moved)


@dataclass
class Segmenter(Tool):
    """An algorithm under test: `segmenter=`. A plugin writes `segment`, and the rest where it applies.

    A run calls `check`, `identity`, `threshold` and `seen` in the user's process. It then pickles the
    segmenter for the workers, which call `prepare` and `segment`. So heavy state is loaded in those two.
    It inherits `identity`, `files` and `relocate` from `Tool`.

    Attributes:
        exclusive: Whether one process must hold it and be fed by the others, as a model on a GPU needs.

    Example:
        >>> @dataclass
        ... class Dark(Segmenter):
        ...     level: int = knob(60, "Pixels with less green are vessel.", bounds=(0, 255))
        ...
        ...     def segment(self, photo):
        ...         return photo.image[..., 1] < self.level
    """

    exclusive: ClassVar[bool] = False

    def aim(self, target: str) -> None:
        """Learn what is asked for, before `check`. Only a segmenter that serves several targets needs it.

        Args:
            target: The key `target`. For `av` and `biomarkers`, `segment` then returns the score maps of
                arteries and veins as (2, height, width), or labels; for `disc_cup`, those of disc and cup.
        """

    def check(self, ids: list[str]) -> None:
        """Refuse a wrong path or key before any work starts.

        Args:
            ids: The cases that it will be given.

        Raises:
            InputError: With what was found, what was expected and the remedy.
        """

    def prepare(self) -> None:
        """Load the model, outside `timeout` and `seconds`. It is called before each case, so keep it."""

    def segment(self, photo: Photo) -> Any:
        """Segment one photograph, without changing it.

        Args:
            photo: The picture as uint8 RGB, its field of view and its id.

        Returns:
            A mask, or a score map in [0, 1], of the photograph's height and width. `aim` describes targets
            of two structures. For `biomarkers`, a whole pipeline may return its numbers by name.
        """
        raise NotImplementedError

    def threshold(self) -> float:
        """Scores at or above this are foreground, unless the user names another."""
        return 0.5

    def seen(self) -> frozenset[str]:
        """The `Case.marks` of each case that its weights or threshold came from."""
        return frozenset()

    def batch_size(self) -> int:
        """How many photographs an `exclusive` segmenter wants at once, through `segment_batch`."""
        return 1

    def segment_batch(self, photos: Sequence[Photo]) -> list[Any]:
        """Segment several photographs at once. If that fails, each is given to `segment` alone.

        Args:
            photos: At most `batch_size`. No output may depend on the other photographs.

        Returns:
            What `segment` gives, for each.
        """
        return [self.segment(photo) for photo in photos]

    def takes_all_photos(self) -> bool:
        """Whether it must see all of a run's photographs at once, through `segment_all`."""
        return False

    def segment_all(
        self, photos: Iterable[Photo], scratch: Path, timeout: float | None = None
    ) -> "Segmenter":
        """Segment all of a run's photographs in one go, as a program with a slow start does.

        Args:
            photos: The photographs, made as they are asked for.
            scratch: An empty folder, which is kept until the run ends.
            timeout: The seconds allowed for each photograph.

        Returns:
            A segmenter that hands out the results.
        """
        raise NotImplementedError

    def seconds_per_case(self) -> float | None:
        """The time that a case took, if its work was done before `segment` was called."""
        return None


@dataclass(frozen=True)
class Training:
    """How to train.

    Attributes:
        truth: The key in `Case.masks` to learn.
        map: Spreads work over the cores.
        target: One of `Trainable.joint_targets`, to learn more than `truth`; else None.
        checkpoint: A file in which a long training may keep its progress. If it exists, this very training
            wrote it before it was stopped.
    """

    seed: int = 0
    truth: str = "vessels"
    map: Mapper = map
    target: str | None = None
    checkpoint: Path | None = None


@dataclass
class Trainable(Segmenter):
    """A segmenter whose weights or threshold `fundusbench train` makes. `model` holds them in a run.

    Attributes:
        name: Marks its models, so that another segmenter's are refused.
        shipped: The model that is used unless the user names one.
        phantoms_needed: How many phantoms `train` makes by default; None is the usual 16.
        joint_targets: The values of `train`'s `target=` that it can learn beyond a single mask, such as `av`.
    """

    name: ClassVar[str]
    shipped: ClassVar[Path]
    phantoms_needed: ClassVar[int | None] = None
    joint_targets: ClassVar[tuple[str, ...]] = ()

    weights: str | None = knob(None, "A model that `train` wrote; default: the shipped one.", path=True)

    def train(self, cases: Cases, training: Training) -> Model:
        """Learn from labelled cases.

        Args:
            cases: The training cases.
            training: The seed, the mask to learn, and a `map` that spreads work over the cores.

        Returns:
            The weights and threshold, with the fingerprints of the cases that they came from.
        """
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
