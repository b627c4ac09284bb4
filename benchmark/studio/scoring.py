"""Scores the phantom on screen, as `run` would. That blocks, so pages call it in a thread."""

import dataclasses
from concurrent.futures import CancelledError
from dataclasses import dataclass
from pathlib import Path

from fundusbench.core.case import Case
from fundusbench.core.errors import InputError

from ..config.composition import compose
from ..config.scoring import RunConfig
from ..evaluation.cache import open_cache
from ..evaluation.dispatch import score_cases
from ..evaluation.jobs import Job, Source
from ..evaluation.planning import plan_jobs
from ..evaluation.scores import Scores
from ..evaluation.steps import ScoredCase
from ..execution.pool import Pool
from .settings import Settings


@dataclass(frozen=True)
class _Shown:
    """The one case that is rendered already."""

    case: Case

    @property
    def ids(self) -> list[str]:
        return [self.case.id]

    def __len__(self) -> int:
        return 1

    def __getitem__(self, index: int) -> Case:
        return self.case


@dataclass(frozen=True)
class Reading:
    """One phantom's settings and scores.

    Attributes:
        files: The hashes of the user's code and weights.
        notices: What a run would say of these scores, such as a leak.
    """

    settings: Settings
    scored: ScoredCase
    threshold: float
    files: dict[str, str]
    notices: list[str]


class Scorer:
    """Holds the segmenter in a worker, so that no crash or hang of it harms the studio.

    Attributes:
        latest: The last reading in which the segmenter worked.
        before: The last such reading before the user's latest step, such as a whole drag or an edit.
    """

    def __init__(self) -> None:
        self.latest: Reading | None = None
        self.before: Reading | None = None
        self._pool, self._busy = Pool(1), False
        self._loaded: dict[str, dict[str, str]] = {}  # The hashes of each segmenter's files in the worker.

    def score(self, settings: Settings, case: Case) -> Reading | None:
        """Degrade and score the original `case`, as a run does. None if it was stopped."""
        (job,) = plan_jobs([compose(RunConfig, settings.words())], keep="overlay")
        job = dataclasses.replace(job, source=Source(_Shown(case), "", job.source.generator))
        # Only a new process is sure to hold nothing of the code as it was before an edit.
        name, files = repr(settings.under("segmenter", "measurer", "target")), _hashes(job)
        if self._loaded.get(name, files) != files:
            self.stop()
        self._loaded[name] = files
        pool, self._busy = self._pool, True
        try:
            ((_, _, scored),) = score_cases(pool, {job: {0: None}}, [job])
        except (InputError, OSError, CancelledError):
            if pool is self._pool:
                raise
            return None
        finally:
            self._busy = False
        if not scored or pool is not self._pool:
            return None
        reading = Reading(settings, scored, job.scoring.threshold, files, _notices(job, scored))
        if not scored.error:
            if self.latest and (self.latest.settings.step, self.latest.files) != (settings.step, files):
                self.before = self.latest
            self.latest = reading
        return reading

    def stop(self, only_if_busy: bool = False) -> None:
        """End the worker; the next score starts another."""
        if self._busy or not only_if_busy:
            pool, self._pool, self._loaded = self._pool, Pool(1), {}
            pool.close()


def _notices(job: Job, scored: ScoredCase) -> list[str]:
    with open_cache(Path(":memory:"), shared=True) as cache:
        cache.add(job.key, scored)
        return [text for text in Scores(job, 1, cache).notices if "cases failed" not in text]


def _hashes(job: Job) -> dict[str, str]:
    return job.method.identity | {f"measurer.{key}": value for key, value in job.measurer_identity.items()}
