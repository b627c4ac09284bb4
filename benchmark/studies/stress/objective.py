"""Scores the segmenter on chosen eyes with chosen knobs, and gives the command that does so again."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import fields
from typing import Any, NamedTuple

from fundusbench.core.case import Floats
from fundusbench.core.errors import InputError
from fundusbench.metrics.biomarker_columns import owners
from fundusbench.metrics.columns import select_columns
from fundusbench.segmenters import truth
from fundusbench.segmenters.adapters.predictions import Predictions

from ...config.composition import compose_plan, with_settings
from ...config.saving import essentials
from ...config.scoring import RunConfig
from ...config.settings import PART_NAME, as_typed, flatten
from ...console import warn
from ...evaluation.evaluator import Evaluator
from ...evaluation.jobs import Keep, RunJob
from ...evaluation.planning import plan_jobs
from ...evaluation.scores import Scores
from ...tracking.recording import command_line
from .ranges import Range

Knobs = dict[str, float]

_USUAL_METRICS = {"av": "mean_dice", "disc_cup": "mean_dice", "biomarkers": "calibre_error"}


class Trial(NamedTuple):
    """Knobs on a run of eyes, which are numbered within the config's seed."""

    knobs: Knobs
    eyes: range


class Objective:
    """Remembers each score, so nothing is rendered twice.

    Attributes:
        sign: 1 if higher scores are better, else −1.
        rows: Everything that was tried, for `trials.csv`.
        failures: How often the segmenter failed, by reason.
    """

    def __init__(self, config: RunConfig, evaluator: Evaluator, ranges: list[Range]) -> None:
        self._usual_metric = _USUAL_METRICS.get(config.target, "dice")
        # A biomarker and its signed error have no bad end, so the size of the error is followed.
        asked = [f"{of[0]}_percent_error" if len(of := owners(n)) == 1 else n for n in config.metrics or []]
        columns = select_columns(asked or [self._usual_metric])
        if len(columns) > 1:
            raise InputError(f"stress follows one column, but metrics= gives {', '.join(columns)}. Name one.")
        if config.by:
            raise InputError("by splits the figures of `run` and `compare`; stress has none to split.")
        if isinstance(config.segmenter, Predictions):
            raise InputError(
                "stress makes new phantoms, for which there are no saved predictions. Name a segmenter."
            )
        ((self.metric, column),) = columns.items()
        if column.metric.better not in ("higher", "lower"):
            raise InputError(
                f"stress needs a score with a better and a worse end, and {self.metric} has none."
            )
        self.sign = 1 if column.metric.better == "higher" else -1
        shared = {field.name: getattr(config, field.name) for field in fields(RunConfig)}
        usual = {span.key: span.usual for span in ranges if span.usual is not None}
        self.config = with_settings(RunConfig(**shared), usual | {"metrics": [self.metric]})
        self.name = plan_jobs([self._config(Trial({}, range(1)))])[0].name
        self.rows: list[dict[str, Any]] = []
        self.failures: Counter[str] = Counter()
        self._evaluator = evaluator
        self._known: dict[tuple[Any, ...], Floats] = {}
        self._seen = 0

    def scores(self, trials: Sequence[Trial]) -> list[Floats]:
        """For each trial, a score per eye. They are worked on together."""
        keys = [(*sorted(trial.knobs.items()), trial.eyes) for trial in trials]
        new = {key: trial for key, trial in zip(keys, trials, strict=True) if key not in self._known}
        for (key, trial), scores in zip(
            new.items(), self.evaluate(list(new.values()), "scores"), strict=True
        ):
            self._known[key] = scores.cases[self.metric].to_numpy(float)
            self.rows += scores.cases[["case", self.metric, "error"]].assign(**trial.knobs).to_dict("records")
            self._seen += len(scores.seen)
            if scores.failures and not self.failures and scores.failures[0].traceback:
                warn(scores.failures[0].traceback)
            self.failures.update(failure.reason for failure in scores.failures)
        return [self._known[key] for key in keys]

    def evaluate(self, trials: Sequence[Trial], keep: Keep) -> list[Scores[RunJob]]:
        return self._evaluator.evaluate(plan_jobs([self._config(trial) for trial in trials], keep=keep))

    def command(self, trial: Trial) -> str:
        """The `run` that scores this trial: its parts, and the keys that differ from their defaults."""
        values = essentials(self._config(trial)) | {
            "metrics": None if self.metric == self._usual_metric else [self.metric]
        }
        wanted, plain = flatten(values), flatten(essentials(compose_plan(RunConfig, []).config))
        parts = {key: name for key, name in _part_names(values).items() if plain.get(key) != name}
        defaults = flatten(essentials(compose_plan(RunConfig, [], values=parts).config))
        changed = parts | {key: value for key, value in wanted.items() if defaults.get(key, ...) != value}
        return command_line("run", [f"{key}={as_typed(value)}" for key, value in changed.items()])

    def notices(self) -> list[str]:
        notices = list(self.config.generator.notices())
        notices += [truth.NOTICE] if isinstance(self.config.segmenter, truth.Truth) else []
        if self._seen:
            notices.append(
                f"Leak: the weights or threshold of {self.name} saw some of these eyes in training."
            )
        for reason, count in self.failures.most_common(3):
            notices.append(
                f"{count} of {len(self.rows)} phantoms failed, and count at the worst {self.metric}: {reason}"
            )
        return notices

    def _config(self, trial: Trial) -> RunConfig:
        first = getattr(self.config.dataset, "first", 0) + trial.eyes.start
        return with_settings(self.config, {"dataset.first": first, "n": len(trial.eyes), **trial.knobs})


def _part_names(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    names = {prefix[:-1]: values[PART_NAME]} if PART_NAME in values else {}
    for key, inner in values.items():
        if isinstance(inner, dict):
            names |= _part_names(inner, f"{prefix}{key}.")
    return names
