"""Keeps only the overlays that a report may show. At full size, those of a large run would take gigabytes."""

import math

from fundusbench.metrics.columns import known_columns

from .jobs import Job
from .scores import headline
from .steps import ScoredCase

SAMPLED = 50  # Among so many cases, one lies near the median.
_FEWEST, _IN_ALL = 4, 1000  # A large sweep samples fewer in each job.


class Shortlist:
    """Of each job: cases at even steps, and every case that is the best or the worst so far."""

    def __init__(self, jobs: int) -> None:
        self._sampled = min(max(_IN_ALL // max(jobs, 1), _FEWEST), SAMPLED)
        self._ranges: dict[Job, tuple[str, float, float]] = {}

    def trim(self, job: Job, index: int, scored: ScoredCase) -> None:
        """Take the overlay from a case that is not on the list."""
        step = math.ceil(len(job.source.ids) / self._sampled)
        if step == 1 or job.keep != "report" or "overlay" not in scored.pictures:
            return
        metric, lowest, highest = self._ranges.get(job) or (_leading(scored), math.inf, -math.inf)
        score = scored.scores.get(metric, math.nan)
        self._ranges[job] = metric, min(lowest, score), max(highest, score)
        if index % step and not (score <= lowest or score >= highest):
            del scored.pictures["overlay"]


def _leading(scored: ScoredCase) -> str:
    """The column that will be `Scores.metric`."""
    figures = {
        name: {"better": column.metric.better} for name, column in known_columns(scored.scores).items()
    }
    return (headline(figures) or list(figures))[0]
