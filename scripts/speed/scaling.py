"""How runs and sweeps scale: with workers, with cases, and with jobs."""

import multiprocessing
import os
import time
from collections.abc import Iterator
from multiprocessing.synchronize import Barrier
from typing import Any
from unittest import mock

from fundusbench.benchmark.execution.pool import usable_cores
from fundusbench.benchmark.execution.worker import THREAD_VARIABLES
from scripts.speed.measure import Bench, Figure

_CASES = 16
_SWEEP = (
    f"segmenter=log_ann,frangi n={_CASES} "
    "generator.camera.noise=range(0,10) generator.camera.blur=0,0.5,1,1.5,2"
)
_jobs: list[Any] = []


def scaling(bench: Bench, quick: bool) -> Iterator[Figure]:
    one, two = (bench.command(f"run n=1000 workers={workers}") for workers in (1, 2))
    yield Figure("Two workers against one, 1,000 cases: times as fast", one.wall / two.wall, at_least=1.8)
    yield Figure(
        "Peak memory at 1,000 over 100 cases", two.peak / bench.command("run n=100 workers=2").peak, 1.25
    )
    largest = max(path.stat().st_size for path in bench.folder.rglob("report.html"))
    yield Figure("The largest report, MB", largest / 1e6, 10)


def sweep_overhead(bench: Bench) -> Iterator[Figure]:
    """The work is generating, segmenting and scoring, with all that the jobs can share done once."""
    workers = min(usable_cores(), 2)
    whole, (wall, cpu) = bench.command(f"run -m {_SWEEP} workers={workers}"), _bare_sweep(workers)
    yield Figure("A 100-job sweep, s", whole.wall)
    yield Figure("A 100-job sweep outside the work, % of its time", 100 * (1 - wall / whole.wall), 5)
    yield Figure("A 100-job sweep outside the work, CPU s", whole.cpu - cpu)


def _bare_sweep(workers: int) -> tuple[float, float]:
    """Wall and CPU seconds of the work alone, on warm processes."""
    context = multiprocessing.get_context("spawn")
    warm = context.Barrier(workers + 1)
    with (
        mock.patch.dict(os.environ, dict.fromkeys(THREAD_VARIABLES, "1")),
        context.Pool(workers, _warm_up, [warm]) as pool,
    ):
        warm.wait()
        start = time.perf_counter()
        cpu = sum(pool.map(_work, range(_CASES), 1))
        return time.perf_counter() - start, cpu


def _warm_up(warm: Barrier) -> None:
    from fundusbench.benchmark.config.composition import compose_plan
    from fundusbench.benchmark.config.scoring import RunConfig
    from fundusbench.benchmark.evaluation.planning import plan_jobs

    jobs = plan_jobs(compose_plan(RunConfig, _SWEEP.split(), True).configs)
    _jobs.extend(sorted(jobs, key=lambda job: repr(job.degrade)))
    _work(0, jobs=4)
    warm.wait()


def _work(index: int, jobs: int | None = None) -> float:
    from fundusbench.metrics.ranking import curve_counts

    start = time.process_time()
    eyes = {source: source.cases[index] for source in {job.source for job in _jobs}}
    shown, reference_results = None, {}
    for job in _jobs[:jobs]:
        if shown != (shown := (job.source, repr(job.degrade))):
            case = job.degrade(eyes[job.source]) if job.degrade else eyes[job.source]
        pair = job.scoring.pair(case, job.method.segmenter.segment(case.photo))
        pair.reference_results = reference_results
        job.scoring.measure(pair)
        curve_counts(pair)
    return time.process_time() - start
