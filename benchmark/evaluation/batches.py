"""Has a segmenter predict several cases at once, and then takes each through its own task."""

import uuid
from collections.abc import Sequence
from typing import Any

from ..execution.engine import Processes
from ..execution.errors import WorkerLost
from ..execution.worker import Pickled
from . import steps
from .steps import Prediction, ScoredCase
from .tasks import Attempt, Task, guarded, run_task


def run_batch(
    processes: Processes, tasks: Sequence[Task], cases: Pickled, *segmenters: Any
) -> list[tuple[int, int, ScoredCase | None]]:
    """As `run_task`, for each. The jobs take turns, so that only one batch of predictions is held."""
    name, results = uuid.uuid4().hex, []
    turns = {_turn(attempt): attempt for task in tasks for attempt in task.attempts}
    for turn, example in turns.items():
        waiting = [(task, own) for task in tasks if (own := [a for a in task.attempts if _turn(a) == turn])]
        ready: dict[int, Prediction] = {}
        if turn:
            numbers = [task.number for task, own in waiting if any(each.kept is None for each in own)]
            for start in range(0, len(numbers), example.batch):
                some = numbers[start : start + example.batch]
                ready |= _predict(processes, example, segmenters[example.segmenter], cases, some, name)
        for task, own in waiting:
            attempts = [each._replace(ready=ready.get(task.number)) for each in own]
            results += run_task(processes, task._replace(attempts=attempts, batch=name), cases, *segmenters)
    return results


def _turn(attempt: Attempt) -> tuple[Any, ...]:
    """What attempts that share a batch have in common. Those that want no batch go together."""
    shared = attempt.segmenter, repr(attempt.degrade), attempt.timeout, attempt.scoring.target
    return shared if attempt.batch > 1 else ()


def _predict(
    processes: Processes, attempt: Attempt, segmenter: Any, cases: Pickled, numbers: list[int], name: str
) -> dict[int, Prediction]:
    """By the case's number. After any failure it is empty, and each case is tried alone."""
    assert attempt.server
    try:
        photos = processes.worker.call(steps.gather, cases, numbers, attempt.degrade, name)
    except WorkerLost:
        return {}
    with processes.servers.turn(attempt.server) as server:
        step = steps.segment_batch, photos, attempt.scoring.target
        found = guarded(server, segmenter, attempt.timeout * len(photos), *step)
    return dict(zip(numbers, found, strict=False)) if isinstance(found, list) else {}
