"""A job is one segmenter on one set of cases, checked and ready to be scored."""

import pickle
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import cloudpickle

from fundusbench.core.case import Case, Cases
from fundusbench.core.errors import InputError
from fundusbench.core.measurer import Measurer
from fundusbench.core.provenance import Seen
from fundusbench.core.roles import Generator, Segmenter, Trainable
from fundusbench.core.targets import BIOMARKERS, PARTS
from fundusbench.metrics.measuring.builtin import Builtin
from fundusbench.metrics.scoring import Scoring

from ..config.cases import CasesConfig
from ..config.parts import name_of
from ..config.saving import describe, digest, essentials, part_keys
from ..config.scoring import RunConfig
from ..config.settings import Settings
from ..datasets.case_files import FileCases
from ..versions import code_version
from .identity import identify, metrics_identity

CASE_KEYS = ("seed", "dataset", "generator", "degrade")
# These may change between a command and the one that resumes it.
_FREE_KEYS = ("n", "timeout", "stop_after", "by")

# What is kept of a case besides its scores. `report` adds pictures to the curves, and `overlay` is
# the one picture of the errors, as PNG.
Keep = Literal["scores", "curves", "report", "overlay"]


@dataclass(eq=False)
class Source:
    """Cases that several jobs may share, so that each is made once.

    Attributes:
        key: Names the keys and the code that decide the cases.
        generator: What made them, or None for cases from files, which may change at any time.
        identity: The versions and hashes behind them, for the manifest.
    """

    cases: Cases
    key: str
    generator: Generator | None = None
    identity: dict[str, str] = field(default_factory=dict)

    @classmethod
    def open(cls, config: CasesConfig, labelled: bool = True) -> Self:
        """The config's cases, before `degrade`."""
        generator = None if config.dataset.real else config.generator
        identity = {f"dataset.{key}": value for key, value in identify(config.dataset).items()}
        identity |= identify(generator) if generator else {}
        code = generator and code_version("generators")
        return cls(
            config.open_originals(labelled=labelled),
            digest([source_keys(config), identity, code]),
            generator,
            identity,
        )

    @property
    def real(self) -> bool:
        return self.generator is None

    @property
    def notices(self) -> list[str]:
        if isinstance(self.cases, FileCases):
            return list(self.cases.reading.notices)
        return list(self.generator.notices()) if self.generator else []

    @cached_property
    def ids(self) -> list[str]:
        return self.cases.ids

    @cached_property
    def annotations(self) -> dict[str, dict[str, str]]:
        """By case. They change no score, so they are read afresh and are no part of any hash."""
        files = self.cases.files if isinstance(self.cases, FileCases) else []
        return {each.id: each.annotations for each in files}


@dataclass(eq=False)
class Method:
    """A segmenter that several jobs may share, so that it is built once.

    Attributes:
        key: Names its keys, code and weights.
        portable: False for a live object that cannot be pickled, which then runs in this process.
    """

    segmenter: Segmenter
    key: str
    identity: dict[str, str]
    portable: bool = True

    @classmethod
    def open(cls, segmenter: Segmenter, ids: list[str], target: str = "vessels") -> Self:
        """Aim the segmenter at a target, check it for these cases, and hash it."""
        if target in PARTS and isinstance(segmenter, Trainable) and not segmenter.joint_targets:
            raise InputError(
                f"segmenter={segmenter.name} finds one structure, but target={target} needs "
                f"{' and '.join(PARTS[target])}. Name a segmenter that gives both, or segmenter=truth."
            )
        segmenter.aim(target)
        segmenter.check(ids)
        try:
            cloudpickle.dumps(segmenter)
        except (pickle.PicklingError, TypeError, ValueError, RuntimeError):
            token = uuid.uuid4().hex
            return cls(segmenter, token, {"object": token}, portable=False)
        identity = identify(segmenter)
        return cls(
            segmenter, digest([part_keys(segmenter), identity, code_version("segmenters"), target]), identity
        )

    @cached_property
    def seen(self) -> Seen:
        return Seen(self.segmenter.seen())

    @property
    def is_built_in(self) -> bool:
        """Whether its hashes cover all that it reads."""
        return isinstance(self.segmenter, Trainable) and "plugin" not in self.identity


@dataclass(eq=False)
class Job:
    """What the evaluator is asked for.

    Attributes:
        degrade: Worsens each case before it is segmented. Its `repr` must tell it from any other.
        measurer: Follows the segmenter if the target is `biomarkers`.
    """

    name: str
    source: Source
    method: Method
    scoring: Scoring
    timeout: float
    degrade: Callable[[Case], Case] | None = None
    keep: Keep = "scores"
    measurer: Measurer = field(default_factory=Builtin)

    @property
    def is_audit(self) -> bool:
        return self.scoring.target == BIOMARKERS

    @cached_property
    def measurer_identity(self) -> dict[str, str]:
        return identify(self.measurer) if self.is_audit else {}

    @cached_property
    def measurer_key(self) -> str:
        """Names the measurer's keys and code, if it has a part in this job."""
        return digest([part_keys(self.measurer), self.measurer_identity]) if self.is_audit else ""

    @cached_property
    def key(self) -> str:
        """Names the rows that it gives, whatever the number of cases."""
        degrade = self.degrade and [self.degrade, code_version("generators")]
        measurer = self.measurer_key
        return digest(
            [self.source.key, self.method.key, self.scoring, metrics_identity(), degrade, self.keep, measurer]
        )


@dataclass(eq=False, kw_only=True)
class RunJob(Job):
    """A job that a config of `run` describes, and can therefore repeat."""

    config: RunConfig
    swept: Settings

    @cached_property
    def key(self) -> str:
        return digest([super().key, self.setting])

    @cached_property
    def values(self) -> dict[str, Any]:
        """The config as it is saved."""
        values = {k: v for k, v in case_values(self.config).items() if k != "measurer" or self.is_audit}
        return values | {"n": self.config.n if self.source.real else len(self.source.ids)}

    @cached_property
    def setting(self) -> str:
        """Names what was asked for, whatever the code and the number of cases."""
        return digest(
            {k: value for k, value in self.values.items() if k not in _FREE_KEYS or k in self.swept}
        )


def case_values(config: CasesConfig) -> dict[str, Any]:
    """The config as it is saved. The generator has no part in a real set."""
    return {
        key: value
        for key, value in essentials(config).items()
        if key != "generator" or not config.dataset.real
    }


def source_keys(config: CasesConfig) -> list[Any]:
    return [config.seed, part_keys(config.dataset), config.dataset.real or part_keys(config.generator)]


def method_name(segmenter: Segmenter) -> str:
    """The segmenter's name, with what tells it from its namesakes."""
    kind, values = name_of("segmenter", segmenter), describe(segmenter)
    path = values.get("weights") or values.get("root")
    base = (values["call"] or "TorchScript").removeprefix("__main__:") if kind == "python" else kind
    return f"{base} ({Path(path).name})" if path else base
