"""The evaluator, through which every command reaches a score."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

from fundusbench.core.errors import InputError

from ..config.scoring import EvaluatorConfig
from ..console import track
from ..execution.engine import Engine
from ..execution.pool import Pool
from ..outputs import STATE
from .cache import Cache, open_cache
from .dispatch import score_cases
from .jobs import Job
from .recheck import Recheck
from .scores import Scores
from .shortlist import Shortlist
from .steps import ScoredCase

J = TypeVar("J", bound=Job)


@contextmanager
def open_evaluator(
    config: EvaluatorConfig, out: Path, store: Path | None = None, shared: bool = False
) -> Iterator["Evaluator"]:
    """An evaluator on the config's engine. It keeps scores in `out`, or in a `store` that may be `shared`."""
    engine: Engine
    if config.engine.name == "dask":
        from ..execution.cluster import Cluster

        engine = Cluster(config.engine.address, config.workers)
    elif config.engine.address:
        raise InputError("engine.address is set, but the engine is local; add engine=dask.")
    else:
        engine = Pool(config.workers)
    with engine, open_cache((store or out / STATE) / "outcomes.sqlite", shared) as cache:
        yield Evaluator(engine, cache)


class Evaluator:
    """Scores jobs on an engine, whose workers stay warm, and redoes only what its cache lacks."""

    def __init__(self, engine: Engine, cache: Cache) -> None:
        self.engine, self.cache = engine, cache

    def evaluate(self, jobs: Sequence[J], stop_after: int = 0) -> list[Scores[J]]:
        """The scores of each job, in their order."""
        finished = {scores.job: scores for scores in self.as_finished(jobs, stop_after)}
        return [finished[job] for job in jobs]

    def as_finished(
        self, jobs: Sequence[J], stop_after: int = 0, check: Callable[[J, ScoredCase], None] | None = None
    ) -> Iterator[Scores[J]]:
        """Yield each job's scores as it ends.

        Args:
            stop_after: A job is given up when so many of its first cases all fail; 0 never gives up.
            check: Sees each case as it is scored, and may raise to end the work.
        """
        recheck = Recheck(self.engine, self.cache, jobs)
        recheck.drop_stale_scores()
        todo = {job: self._todo(job) for job in jobs}
        left = {job: len(todo[job]) for job in jobs if todo[job]}
        first_failures, ended, shortlist = dict.fromkeys(jobs, 0), [], Shortlist(len(jobs))
        yield from (Scores(job, len(job.source.ids), self.cache) for job in jobs if not todo[job])
        with closing(score_cases(self.engine, todo, left)) as stream:
            for job, index, scored in track(stream, "Scoring", sum(left.values())):
                if job not in left:
                    continue
                if scored:
                    if check:
                        check(job, scored)
                    shortlist.trim(job, index, scored)
                    self.cache.add(job.key, scored)
                    recheck.note(job)
                    first_failures[job] += index < stop_after and bool(scored.error)
                left[job] -= 1
                if (hopeless := first_failures[job] == stop_after > 0) or not left[job]:
                    del left[job]
                    ended.append((job, stop_after if hopeless else len(job.source.ids)))
                # No job is handed on until its segmenter has been found unchanged.
                if ended and (not left or recheck.is_due()):
                    recheck.refuse_changed_methods()
                    yield from (Scores(job, count, self.cache) for job, count in ended)
                    ended.clear()
                if not left:
                    return

    def _todo(self, job: Job) -> dict[int, str | None]:
        """A phantom follows from its job's key. A file may have changed, so it is read again and compared."""
        kept = {case: content for case, (content, _) in self.cache.succeeded(job.key).items()}
        ids = enumerate(job.source.ids)
        return {index: kept.get(case) for index, case in ids if job.source.real or case not in kept}
