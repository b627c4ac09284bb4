"""Hands the engine a task for each case, so that jobs share all the work that they can."""

import itertools
import pickle
from collections.abc import Container, Generator, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from fundusbench.core.case import Cases, Photo
from fundusbench.core.errors import InputError
from fundusbench.core.roles import Segmenter

from ..execution.engine import Engine
from ..execution.errors import WorkerLost
from ..execution.janitor import scratch_folder
from ..execution.pool import Pool
from ..execution.servers import MOST_SERVERS
from ..execution.worker import Pickled, Worker
from .batches import run_batch
from .jobs import Job, Source
from .steps import ScoredCase
from .tasks import Attempt, Task

J = TypeVar("J", bound=Job)
# For each job, the cases to do by index, each with the hash that its kept score is valid for, if any.
Todo = Mapping[J, Mapping[int, str | None]]


def score_cases(
    engine: Engine, todo: Todo[J], wanted: Container[J]
) -> Generator[tuple[J, int, ScoredCase | None], None, None]:
    """Yield job, index and scored case as they come. A job that is no longer `wanted` gets no more work."""
    jobs = [job for job in todo if todo[job]]
    numbers = {job: number for number, job in enumerate(jobs)}
    packed: dict[Any, Any] = {}
    measurers = {
        job: Pickled(job.measurer_key, engine.pack(job.measurer).content) for job in jobs if job.is_audit
    }

    def calls(stack: ExitStack) -> Iterator[tuple[Any, ...]]:
        for source, group in _groups(jobs, engine.size()):
            cases = engine.pack(source.cases)
            keys = {job: [_segmenter_key(job, degrade) for degrade in _shown_with(job)] for job in group}
            for job in group:
                for key, degrade in zip(keys[job], _shown_with(job), strict=True):
                    if key not in packed:
                        indices = {index for each in group if key in keys[each] for index in todo[each]}
                        packed[key] = _pack_segmenter(
                            engine, replace(job, degrade=degrade), sorted(indices), stack
                        )
            left = sorted({index for job in group for index in todo[job]})
            size = max(map(_batch_size, group))
            for some in (left[start : start + size] for start in range(0, len(left), size)):
                waiting = {i: [job for job in group if i in todo[job] and job in wanted] for i in some}
                used = list(dict.fromkeys(k for own in waiting.values() for job in own for k in keys[job]))
                tasks = [
                    Task(
                        index,
                        source.real,
                        [attempt(job, index, [*map(used.index, keys[job])]) for job in own],
                    )
                    for index, own in waiting.items()
                    if own
                ]
                if tasks:
                    yield tasks, cases, *map(packed.get, used)

    def attempt(job: J, index: int, segmenters: list[int]) -> Attempt:
        undegraded = segmenters[1] if segmenters[1:] else None
        known = job.timeout, job.scoring, job.keep, todo[job][index], measurers.get(job)
        return Attempt(
            numbers[job], job.degrade, segmenters[0], _server(job), *known, undegraded, _batch_size(job)
        )

    with ExitStack() as stack:
        for results in engine.run(run_batch, calls(stack), ordered=False):
            yield from ((jobs[number], index, scored) for number, index, scored in results)


def _shown_with(job: Job) -> list[Any]:
    """The degradations under which the job's segmenter sees each case."""
    return [job.degrade, None] if job.scoring.truth == "self" else [job.degrade]


def _segmenter_key(job: Job, degrade: Any) -> Any:
    """Jobs share a built segmenter. One that holds its outputs serves only its own photographs."""
    holds_outputs = job.method.segmenter.takes_all_photos()
    return (job.method, job.source, repr(degrade), job.timeout) if holds_outputs else job.method


def _pack_segmenter(engine: Engine, job: Job, indices: list[int], stack: ExitStack) -> Any:
    segmenter = job.method.segmenter
    if segmenter.takes_all_photos():
        return Pickled.of(_segment_all(engine, job, indices, Path(stack.enter_context(scratch_folder()))))
    if job.method.portable:
        return Pickled(job.method.key, engine.pack(segmenter).content)
    if not isinstance(engine, Pool):
        raise InputError(f"{job.name} cannot be pickled, so Dask cannot be sent it. Use engine=local.")
    return segmenter


def _segment_all(engine: Engine, job: Job, indices: list[int], scratch: Path) -> Segmenter:
    """In a worker, so that the user's program ends with this command."""
    files = [scratch / str(index) for index in indices]
    photos = engine.map(partial(_photo, job.source.cases, job.degrade), indices, "Writing photographs")
    for file, photo in zip(files, photos, strict=True):
        file.write_bytes(pickle.dumps(photo))
    (folder := scratch / "work").mkdir()
    with closing(Worker(one_thread=False)) as worker:
        try:
            return worker.call(job.method.segmenter.segment_all, map(_take, files), folder, job.timeout)
        except WorkerLost as error:
            raise OSError(f"The worker that runs {job.name} {error}.") from None


def _photo(cases: Cases, degrade: Any, index: int) -> Photo:
    return (degrade(cases[index]) if degrade else cases[index]).photo


def _take(file: Path) -> Photo:
    photo = pickle.loads(file.read_bytes())
    file.unlink()
    return photo


def _server(job: Job) -> str | None:
    segmenter = job.method.segmenter
    exclusive = segmenter.exclusive and not segmenter.takes_all_photos()
    return job.method.key if exclusive or not job.method.portable else None


def _batch_size(job: Job) -> int:
    return job.method.segmenter.batch_size() if _server(job) else 1


def _groups(jobs: list[J], workers: int) -> list[tuple[Source, list[J]]]:
    """Jobs that share each case. More exclusive segmenters than fit at once are taken in rounds."""
    servers = dict.fromkeys(filter(None, map(_server, jobs)))
    rounds = {server: number // MOST_SERVERS for number, server in enumerate(servers)}
    groups: dict[tuple[int, Source], list[J]] = {}
    for job in sorted(
        jobs, key=lambda job: (rounds.get(_server(job) or "", 0), repr(job.degrade), job.method.key)
    ):
        groups.setdefault((rounds.get(_server(job) or "", 0), job.source), []).append(job)
    return [(source, part) for (_, source), group in groups.items() for part in _parted(group, workers)]


def _parted(group: list[J], workers: int) -> list[list[J]]:
    """With fewer cases than workers, sharing each case among all its degradations would leave some idle."""
    alike = [list(jobs) for _, jobs in itertools.groupby(group, lambda job: repr(job.degrade))]
    parts = min(-(-workers // len(group[0].source.ids)), len(alike))
    return [list(itertools.chain(*alike[part::parts])) for part in range(parts)]
