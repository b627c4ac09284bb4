"""Measures and scores one set, of photographs or of phantoms."""

import dataclasses
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import joblib

from fundusbench.core.case import Case, Cases, Floats
from fundusbench.core.seeds import stream
from fundusbench.generators.degrade import Degrade
from fundusbench.metrics.appearance import measure_appearance
from fundusbench.metrics.appearance.background import field_diameter
from fundusbench.metrics.judge import Condition, open_encoder
from fundusbench.metrics.realism.judging import patches_of
from fundusbench.metrics.realism.side import (
    NO_FAULT,
    OBSERVER,
    SCORES,
    TRUTHS,
    Fault,
    Measures,
    Side,
    measure_noise,
)
from fundusbench.metrics.scoring import Scoring

from ...datasets.content import hash_case
from ...datasets.derived import Subset
from ...evaluation.evaluator import Evaluator
from ...evaluation.jobs import Job, Method, Source
from ...versions import code_version
from .keys import JudgeKeys, RealismConfig
from .panel import Panel
from .shared_planes import sharing_planes
from .views import take_views

_SHOWN = 4


@dataclass(frozen=True)
class AddFault:
    fault: Fault
    seed: int

    def __call__(self, case: Case) -> Case:
        kind, level = self.fault
        degrade = (
            Degrade(blur=level / 100 * field_diameter(case.fov)) if kind == "blur" else Degrade(noise=level)
        )
        return degrade.apply(case, self.seed)


def measure_side(
    source: Source, parts: Collection[str], config: RealismConfig, evaluator: Evaluator, store: Path
) -> Side:
    """The set's appearance, noise and features for the judge, as far as `parts` name them."""
    labels = "vessels" if source.real else TRUTHS[config.truth]
    shown = _order(source, config.seed)[: _SHOWN * ("appearance" in parts)]
    measure = partial(
        _measure,
        source.cases,
        parts,
        labels,
        shown,
        config.judge,
        config.seed,
        store,
        code_version("metrics"),
    )
    return Side(list(evaluator.engine.map(measure, range(len(source.ids)), "Measuring")), source.real)


def score_side(
    side: Side, source: Source, panel: Panel, faults: list[Fault], config: RealismConfig, evaluator: Evaluator
) -> None:
    """Score the panel against each truth, and the members that get curves under each fault."""
    some = sorted(_order(source, config.seed)[: config.curves.n])
    subset = dataclasses.replace(source, cases=Subset(source.cases, some))
    jobs = {}
    for name, segmenter in panel.segmenters.items():
        method, threshold = Method.open(segmenter, source.ids), panel.thresholds.get(name)
        method.segmenter = sharing_planes(segmenter)
        for fault in [NO_FAULT, *(faults if name in panel.parts.get("curves", []) else [])]:
            cases, degrade = (source, None) if fault == NO_FAULT else (subset, AddFault(fault, config.seed))
            for truth in ["exact"] if source.real else TRUTHS:
                scoring = Scoring(
                    SCORES, segmenter.threshold() if threshold is None else threshold, truth=truth
                )
                jobs[name, fault, truth] = Job(name, cases, method, scoring, config.timeout, degrade)
    for key, scores in zip(jobs, evaluator.evaluate(list(jobs.values())), strict=True):
        side.scores[key] = scores.cases
        if "training" in config.parts and len(scores.observer) == len(side.cases):
            side.scores[OBSERVER, NO_FAULT, "exact"] = scores.observer.assign(error=None)


def _order(source: Source, seed: int) -> list[int]:
    """Photographs are often sorted by diagnosis, whereas the first phantoms cover their atlas evenly."""
    count = len(source.ids)
    return stream(seed, "order").permutation(count).tolist() if source.real else list(range(count))


def _measure(
    cases: Cases,
    parts: Collection[str],
    labels: str,
    shown: list[int],
    judge: JudgeKeys,
    seed: int,
    store: Path,
    code: str,
    index: int,
) -> Measures:
    case = cases[index]
    memory = joblib.Memory(store, verbose=0)
    measure = memory.cache(_measure_part, ignore=["case"])
    key = hash_case(case, real=False), case.fingerprint, code
    found = {
        part: measure(case, part, labels, seed, key) for part in ("appearance", "noise") if part in parts
    }
    if "judge" in parts:
        features = memory.cache(_features, ignore=["case", "model"])
        weights = open_encoder(judge.model).identity
        found["judge"] = features(case, judge.model, labels, judge.patches, seed, (key, weights))
    return Measures(
        case.id, case.marks, case.patient, **found, views=take_views(case) if index in shown else {}
    )


def _measure_part(case: Case, part: str, labels: str, seed: int, key: object) -> dict[str, float]:
    """`key` stands for the case in the store."""
    if part == "noise":
        return measure_noise(case, labels, seed)
    return measure_appearance(case.image, case.fov, case.masks[labels])


def _features(
    case: Case, model: str, labels: str, count: int, seed: int, key: object
) -> dict[Condition, Floats]:
    """`key` stands for the case and the model in the store."""
    encode = open_encoder(model)
    return {
        condition: encode(patches) for condition, patches in patches_of(case, labels, count, seed).items()
    }
