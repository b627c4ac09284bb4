"""Bootstrap intervals for means and ranks. Cases of one patient are resampled together."""

import warnings
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fundusbench.core.case import Floats

RESAMPLES = 2000
Patients = Sequence[Any] | None


class Ranks(NamedTuple):
    """Per method: its rank, where equals share the best; its interval; and how often it came first."""

    rank: NDArray[np.intp]
    low: NDArray[np.intp]
    high: NDArray[np.intp]
    first: Floats


def by_patient(values: ArrayLike, patients: Patients = None) -> tuple[Floats, Floats]:
    """Sums and counts of the defined values of (cases, columns), as (patients, columns).

    A case without a patient is a patient of its own.
    """
    table = np.asarray(values, float)
    table = table[:, None] if table.ndim == 1 else table
    numbers: dict[Any, int] = {}
    keys = [None] * len(table) if patients is None else list(patients)
    owners = [
        numbers.setdefault((case,) if key is None or key != key or key == "" else key, len(numbers))
        for case, key in enumerate(keys)
    ]
    sums, counts = np.zeros((2, len(numbers), table.shape[1]))
    np.add.at(sums, np.array(owners, int), np.nan_to_num(table))
    np.add.at(counts, np.array(owners, int), ~np.isnan(table))
    return sums, counts


def _resampled_means(sums: Floats, counts: Floats) -> Floats:
    """(resamples, columns). Seeded, so that the same rows give the same intervals."""
    with np.errstate(invalid="ignore"):
        return np.vstack([(weights @ sums) / (weights @ counts) for weights in _resamples(len(sums))])


@lru_cache(maxsize=2)
def _resamples(size: int) -> NDArray[np.uint8]:
    """(batches, 100, size) how often each patient is drawn. The runs of a sweep all ask for the same."""
    rng, chances = np.random.default_rng(0), np.full(size, 1 / size)
    return np.array([rng.multinomial(size, chances, 100).astype(np.uint8) for _ in range(RESAMPLES // 100)])


def mean_intervals(values: ArrayLike, patients: Patients = None, level: float = 0.95) -> Floats:
    """(columns, 2): an interval for each column's mean, or NaN with fewer than two patients.

    Plain percentiles are too narrow for a few cases, so they are widened as in Hesterberg 2015.
    """
    from scipy.special import ndtr, stdtrit

    sums, counts = by_patient(values, patients)
    intervals = np.full((sums.shape[1], 2), np.nan)
    if len(sums) > 1:
        means = _resampled_means(sums, counts)
        for column, size in enumerate(np.count_nonzero(counts, axis=0)):
            if size > 1:
                tail = ndtr(np.sqrt(size / (size - 1)) * stdtrit(size - 1, (1 - level) / 2))
                intervals[column] = np.nanquantile(means[:, column], [tail, 1 - tail])
    return intervals


def mean_interval(values: ArrayLike, patients: Patients = None, level: float = 0.95) -> tuple[float, float]:
    """The interval for the mean of one score per case."""
    low, high = mean_intervals(values, patients, level)[0]
    return float(low), float(high)


def rank_intervals(values: ArrayLike, patients: Patients = None, higher_is_better: bool = True) -> Ranks:
    """How stable the order of methods is, from their scores on the same cases: (cases, methods)."""
    import pandas as pd

    sums, counts = by_patient(values, patients)
    with warnings.catch_warnings(action="ignore"):
        means = np.vstack([sums.sum(axis=0) / counts.sum(axis=0), _resampled_means(sums, counts)])
    merit = np.nan_to_num(np.round(means if higher_is_better else -means, 12), nan=-np.inf)
    ranks = pd.DataFrame(-merit).rank(axis=1, method="min").to_numpy(np.intp)
    low, high = np.quantile(ranks[1:], [0.025, 0.975], axis=0, method="nearest")
    return Ranks(ranks[0], low, high, (ranks[1:] == 1).mean(axis=0))
