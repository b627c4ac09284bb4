"""Trains the segmenters of a study, each only once for the same cases and code."""

import dataclasses
import itertools
import os
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import joblib

from fundusbench.core.case import Case, Cases
from fundusbench.core.model import Model
from fundusbench.core.provenance import PHANTOMS
from fundusbench.core.roles import Mapper, Trainable, Training

from ..config.saving import digest, part_keys
from ..datasets.content import hash_case
from ..datasets.derived import Derived
from ..datasets.phantoms import PhantomCases
from ..execution.engine import Engine
from ..versions import code_version

_MOST_CACHED_BYTES = 2 * 2**30
VESSEL_LABELS = ("vessels", "traced", "other_observer")


@dataclass(frozen=True)
class Cached(Derived):
    """Cases with their vessel labels alone, each read or rendered once as far as they fit in `folder`."""

    folder: Path

    def __getitem__(self, index: int) -> Case:
        if (path := self.folder / str(index)).exists():
            return joblib.load(path)
        case = self.originals[index]
        case.masks = {key: mask for key, mask in case.masks.items() if key in VESSEL_LABELS}
        case.masks.setdefault("traced", case.masks["vessels"])  # A plugin's phantoms may have no tracing.
        case.maps, case.record = {}, {}
        # A worker on another machine has no such folder.
        if (index + 1) * 2 * case.image.nbytes <= _MOST_CACHED_BYTES and self.folder.is_dir():
            joblib.dump(case, partial := path.with_suffix(f".{os.getpid()}"))
            partial.replace(path)
        return case


@dataclass(frozen=True)
class TrainingSet:
    """Cases to learn from. `truth` is the key in `Case.masks` to learn."""

    cases: Cases
    engine: Engine
    truth: str = "vessels"

    @cached_property
    def marks(self) -> list[str]:
        return learned_marks(self.cases, partial(self.engine.map, label="Reading"))

    @cached_property
    def key(self) -> str:
        """Names the pictures and labels."""
        hashes = self.engine.map(partial(_hash, self.cases), range(len(self.cases)), "Reading")
        return digest([*hashes, self.truth])


def train_models(
    trainings: dict[str, tuple[Trainable, TrainingSet, int]], folder: Path
) -> dict[str, Trainable]:
    """Each segmenter, trained on its set with its seed. The models are kept in `folder`."""
    code = code_version("segmenters")
    paths = {
        name: folder / f"{digest([part_keys(segmenter), data.key, seed, code])}.model"
        for name, (segmenter, data, seed) in trainings.items()
    }
    lacking = {paths[name]: training for name, training in trainings.items() if not paths[name].exists()}
    # Each training takes one worker, the longest first. A single one gets them all.
    order = sorted(lacking, key=lambda path: -getattr(lacking[path][0], "steps", 0))
    tasks = [
        (segmenter, data.cases, data.truth, seed)
        for segmenter, data, seed in (lacking[path] for path in order)
    ]
    marks = {path: lacking[path][1].marks for path in order}
    if tasks:
        mapper = partial(lacking[order[0]][1].engine.map, label="Training")
        models = mapper(_train, tasks) if len(tasks) > 1 else [_train(tasks[0], mapper)]
        for path, model in zip(order, models, strict=True):
            model.seen = list(dict.fromkeys([*model.seen, *marks[path]]))
            model.save(path)
    return {name: dataclasses.replace(trainings[name][0], weights=str(path)) for name, path in paths.items()}


def _hash(cases: Cases, index: int) -> str:
    return hash_case(cases[index], real=True)


def _train(task: tuple[Trainable, Cases, str, int], mapper: Mapper = map) -> Model:
    segmenter, cases, truth, seed = task
    return segmenter.train(cases, Training(seed, truth, mapper))


def learned_marks(cases: Cases, mapper: Mapper) -> list[str]:
    """The marks of these eyes, and of the photographs that their generator was fitted on."""
    while isinstance(cases, Derived):
        cases = cases.originals
    if isinstance(cases, PhantomCases):  # Their provenance needs no rendering.
        known = [[str(cases.provenance(index).eye)] for index in range(len(cases))]
        known.append([PHANTOMS, *cases.provenance(0).photographs])
    else:
        known = list(mapper(partial(_marks, cases), range(len(cases))))
    return list(dict.fromkeys(itertools.chain(*known)))


def _marks(cases: Cases, index: int) -> list[str]:
    return [
        *(case := cases[index]).marks,
        *case.provenance.photographs,
        *[PHANTOMS] * bool(case.provenance.eye),
    ]
