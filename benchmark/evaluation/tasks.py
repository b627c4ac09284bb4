"""Takes one case through the steps for every job that waits for it. A failure costs that case and no more."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from fundusbench.core.case import Case
from fundusbench.core.errors import InputError
from fundusbench.metrics.scoring import Scoring

from ..execution.engine import Processes
from ..execution.errors import WorkerLost
from ..execution.worker import Pickled, Worker
from . import steps
from .jobs import Keep
from .steps import OwnTruth, Prediction, ScoredCase

_LOADING_SECONDS = 600  # The least time that loading a model is given.


class Attempt(NamedTuple):
    """What a worker needs to know of a job.

    Attributes:
        job, segmenter: Their numbers, among the evaluator's jobs and the task's segmenters.
        server: The model server that holds an exclusive segmenter.
        kept: The hash of the case for which the job has a score already.
        measurer: For `target=biomarkers`.
        undegraded: For `truth=self`, the number of the segmenter that is given the undegraded photograph.
        batch: How many photographs the segmenter wants at once.
        ready: The prediction, if a batch has made it.
    """

    job: int
    degrade: Callable[[Case], Case] | None
    segmenter: int
    server: str | None
    timeout: float
    scoring: Scoring
    keep: Keep
    kept: str | None
    measurer: Pickled | None = None
    undegraded: int | None = None
    batch: int = 1
    ready: Prediction | None = None


class Task(NamedTuple):
    """One case, by its number in the source, the jobs that wait for it, and the name of its batch."""

    number: int
    real: bool
    attempts: list[Attempt]
    batch: str = ""


def run_task(
    processes: Processes, task: Task, cases: Pickled, *segmenters: Any
) -> list[tuple[int, int, ScoredCase | None]]:
    """For each job: its number, the case's, and the scored case, or None where the kept one still holds."""
    for attempt in task.attempts:  # A new model loads while the other workers make its first cases.
        if attempt.server and attempt.kept is None and processes.servers.is_new(attempt.server):
            with processes.servers.turn(attempt.server) as server:
                _prepare(server, segmenters[attempt.segmenter], attempt.timeout)
    try:
        return list(_CaseInWorker(processes, task, cases, segmenters).results())
    except WorkerLost:
        pass  # Not in the segmenter, so it was killed from outside. Once more.
    try:
        return list(_CaseInWorker(processes, task, cases, segmenters).results())
    except WorkerLost as error:
        raise OSError(f"The worker that makes and scores case number {task.number} {error}.") from None


class _CaseInWorker:
    """Gives a worker the steps of one case, and repeats none that two jobs have in common."""

    def __init__(self, processes: Processes, task: Task, cases: Pickled, segmenters: Sequence[Any]) -> None:
        self._worker, self._servers = processes
        self._task, self._cases, self._segmenters = task, cases, segmenters
        self._own_truths: dict[Any, OwnTruth] = {}
        self._load()

    def results(self) -> Iterator[tuple[int, int, ScoredCase | None]]:
        for attempt in self._task.attempts:
            is_kept = attempt.kept is not None and attempt.kept == self._show(attempt.degrade)
            yield attempt.job, self._task.number, None if is_kept else self._score(attempt)

    def _score(self, attempt: Attempt) -> ScoredCase:
        truth = None if attempt.undegraded is None else self._own_truth(attempt, attempt.undegraded)
        failure = (truth and truth.failure) or self._predict(attempt, attempt.segmenter, attempt.degrade)
        if not failure:
            self._take_as_truth(truth)
            if attempt.measurer:
                step = steps.measure, attempt.scoring
                failure = guarded(self._worker, attempt.measurer, attempt.timeout, *step, role="measurer")
        if failure:
            self._load()  # The case may have died with the worker.
            self._show(attempt.degrade)
            self._take_as_truth(truth)
            self._worker.call(steps.receive, failure)
            if attempt.measurer:
                self._worker.call(steps.measure, attempt.measurer, attempt.scoring)
        return self._worker.call(steps.score, attempt.scoring, attempt.keep, self._task.number == 0)

    def _own_truth(self, attempt: Attempt, segmenter: int) -> OwnTruth:
        if (key := (segmenter, attempt.timeout, attempt.scoring, attempt.measurer)) not in self._own_truths:
            failure = self._predict(attempt, segmenter, None)
            if attempt.measurer and not failure:
                step = steps.measure_own, attempt.scoring
                failure = guarded(self._worker, attempt.measurer, attempt.timeout, *step, role="measurer")
            if failure:
                self._load()
                self._worker.call(steps.receive, failure)
            self._own_truths[key] = self._worker.call(steps.own_truth, attempt.scoring)
        return self._own_truths[key]

    def _take_as_truth(self, truth: OwnTruth | None) -> None:
        if self._own_truths:
            self._worker.call(steps.take_as_truth, truth)

    def _load(self) -> None:
        self._worker.call(steps.load, self._cases, self._task.number, self._task.batch)
        self._shown: tuple[str, str] | None = None
        self._predicted: Any = None

    def _show(self, degrade: Callable[[Case], Case] | None) -> str:
        """Have the worker hold the case with this degradation. Returns its hash."""
        if not self._shown or self._shown[0] != repr(degrade):
            self._shown = repr(degrade), self._worker.call(steps.degrade, degrade, self._task.real)
        return self._shown[1]

    def _predict(
        self, attempt: Attempt, number: int, degrade: Callable[[Case], Case] | None
    ) -> Prediction | None:
        """Have the worker hold this segmenter's prediction. Returns the failure, if that ended the worker."""
        self._show(degrade)
        segmenter, target = self._segmenters[number], attempt.scoring.target
        if (wanted := (number, repr(degrade), attempt.timeout, target)) == self._predicted:
            return None
        self._predicted = wanted
        if not attempt.server:
            return guarded(self._worker, segmenter, attempt.timeout, steps.segment_loaded, target)
        prediction = attempt.ready if repr(degrade) == repr(attempt.degrade) else None
        if not prediction:
            photo = self._worker.call(steps.photo)
            with self._servers.turn(attempt.server) as server:
                prediction = guarded(server, segmenter, attempt.timeout, steps.segment, photo, target)
        self._worker.call(steps.receive, prediction)
        return None


def _prepare(worker: Worker, segmenter: Any, timeout: float, role: str = "segmenter") -> None:
    """Load it if need be. A failure says nothing of how well it segments, so it must not become zeros."""
    try:
        failure = _call(worker, steps.prepare, segmenter, timeout=max(timeout, _LOADING_SECONDS))
    except WorkerLost as error:
        failure = Prediction(error=f"It {error}.")
    if failure:
        raise InputError(f"The {role} cannot be loaded. {failure.error}\n{failure.traceback}".rstrip())


def guarded(
    worker: Worker,
    segmenter: Any,
    timeout: float,
    step: Callable[..., Any],
    *more: Any,
    role: str = "segmenter",
) -> Any:
    """Load the segmenter if need be, and take one `step` with it. A crash or a hang is its prediction."""
    _prepare(worker, segmenter, timeout, role)
    try:
        return _call(worker, step, segmenter, *more, timeout=timeout)
    except WorkerLost as error:
        return Prediction(error=f"The {role} {error}.")


def _call(worker: Worker, step: Callable[..., Any], segmenter: Any, *more: Any, timeout: float) -> Any:
    """One that cannot be pickled runs in this process."""
    is_sent = isinstance(segmenter, Pickled)
    return worker.call(step, segmenter, *more, timeout=timeout) if is_sent else step(segmenter, *more)
