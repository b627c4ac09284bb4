"""Several methods trained on the same cases and scored on the same others, as in a paper's table."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fundusbench.core.case import Case, Cases
from fundusbench.core.roles import Segmenter, Trainable, Training
from fundusbench.metrics.ranking import curve_counts
from fundusbench.metrics.scoring import Scoring
from fundusbench.metrics.summary import summarise

# The second observer on the test cases, and, needing no training, on both splits as papers report it.
OBSERVER, OBSERVER_ON_ALL = "observer", "observer_all"

Scored = tuple[dict[str, Any], NDArray[np.int64]]


@dataclass
class Trial:
    """One method's scores and ROC counts, with an entry for each case."""

    name: str
    rows: list[dict[str, Any]] = field(default_factory=list)
    curves: list[NDArray[np.int64]] = field(default_factory=list)

    @cached_property
    def summary(self) -> dict[str, dict[str, Any]]:
        return summarise(pd.DataFrame(self.rows))


def train_and_test(
    methods: Mapping[str, Segmenter],
    train: Cases,
    test: Cases,
    training: Training,
    folder: Path,
    metrics: Sequence[str],
) -> list[Trial]:
    """The second observer's trials, if there is one, and then each method's. Models are saved in `folder`."""
    ready = {}
    for name, method in methods.items():
        if isinstance(method, Trainable):
            method.train(train, training).save(path := folder / f"{name}.model")
            method = dataclasses.replace(method, weights=str(path))
        method.check(test.ids)
        ready[name] = method

    tested = list(training.map(partial(_score_case, ready, test, metrics), range(len(test))))
    results = {name: [each[name] for each in tested if name in each] for name in (OBSERVER, *ready)}
    if results[OBSERVER]:
        others = training.map(partial(_score_case, {}, train, metrics), range(len(train)))
        if on_train := [each[OBSERVER] for each in others if each]:
            results = {OBSERVER_ON_ALL: on_train + results[OBSERVER], **results}
    return [Trial(name, *map(list, zip(*scored, strict=True))) for name, scored in results.items() if scored]


def _score_case(
    methods: Mapping[str, Segmenter], cases: Cases, metrics: Sequence[str], index: int
) -> dict[str, Scored]:
    case = cases[index]
    scored = {}
    if "other_observer" in case.masks:
        scored[OBSERVER] = _score(case, case.masks["other_observer"], Scoring(metrics), seen=False)
    for name, method in methods.items():
        scoring = Scoring(metrics, method.threshold())
        scored[name] = _score(case, method.segment(case.photo), scoring, case.fingerprint in method.seen())
    return scored


def _score(case: Case, output: Any, scoring: Scoring, seen: bool) -> Scored:
    pair = scoring.pair(case, output)
    return {"case": case.id, **scoring.measure(pair), "seen": seen, "patient": case.patient}, curve_counts(
        pair
    )
