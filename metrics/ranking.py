"""Scores of a score map's order, over all thresholds. A mask is a score map of two values."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fundusbench.core.case import Floats
from fundusbench.core.errors import InputError
from fundusbench.core.metric import Metric, Pair

MATCHED_SPECIFICITY = 0.98

# Where curves are sampled: evenly, and more finely towards 0 and 1, where networks and filters crowd.
_TAIL = np.geomspace(1e-7, 5e-3, 50)
CURVE_THRESHOLDS = np.unique(np.r_[np.linspace(0, 1, 201), _TAIL, 1 - _TAIL].astype(np.float32))


class Ranked(NamedTuple):
    """The scores of the reference's pixels and of the others, each in rising order."""

    positives: Floats
    negatives: Floats


def ranked(pair: Pair) -> Ranked:
    if pair.scores.dtype == bool:
        c, values = pair.counts, np.array([0, 1], np.float32)
        return Ranked(values.repeat([c.fn, c.tp]), values.repeat([c.tn, c.fp]))
    positives, negatives = pair.scores[pair.reference], pair.scores[pair.region ^ pair.reference]
    positives.sort()
    negatives.sort()
    return Ranked(positives, negatives)  # type: ignore[arg-type]


def _steps(pair: Pair) -> tuple[Floats, NDArray[np.intp], NDArray[np.intp]]:
    """Each distinct positive score, how many positives have it, and how many negatives lie below."""
    positives, negatives = pair.shared(ranked)
    starts = np.flatnonzero(np.r_[True, positives[1:] != positives[:-1]])
    return (
        positives[starts],
        np.diff(np.r_[starts, len(positives)]),
        negatives.searchsorted(positives[starts]),
    )


def auc(pair: Pair) -> float:
    """The chance that a positive outscores a negative, ties counting half: the exact area under the ROC."""
    positives, negatives = pair.shared(ranked)
    if not len(positives) or not len(negatives):
        return math.nan
    values, sizes, below = pair.shared(_steps)
    wins = sizes @ (below + negatives.searchsorted(values, "right"))
    return int(wins) / (2 * len(positives) * len(negatives))


def average_precision(pair: Pair) -> float:
    """The mean over positives of the precision at their score, without interpolation."""
    positives, negatives = pair.shared(ranked)
    if not len(positives):
        return math.nan
    _, sizes, below = pair.shared(_steps)
    tp = sizes[::-1].cumsum()[::-1]
    return float(sizes @ (tp / (tp + len(negatives) - below)) / len(positives))


def found_at(pair: Pair, scores: Floats, specificity: float) -> Floats:
    """How far each score is accepted by the cut that has this specificity.

    Scores that tie with the cut count in part, which interpolates the ROC curve linearly.
    """
    negatives = pair.shared(ranked).negatives
    if not len(negatives):
        return np.full(len(scores), np.nan)
    rejected = specificity * len(negatives)
    cut = negatives[max(math.ceil(rejected) - 1, 0)]
    first, last = negatives.searchsorted(cut), negatives.searchsorted(cut, "right")
    return (scores > cut) + (scores == cut) * ((last - rejected) / (last - first))


def _sensitivity(specificity: float, pair: Pair) -> float:
    positives = pair.shared(ranked).positives
    return float(found_at(pair, positives, specificity).mean()) if len(positives) else math.nan


def _sensitivity_at(specificity: float) -> Metric:
    if not 0 < specificity <= 1:
        raise InputError(f"The specificity is {specificity:g}; expected a share, such as 0.95.")
    help = f"Sensitivity at specificity {specificity:g}; add _0.95 to the name for another."
    return Metric(partial(_sensitivity, specificity), help, variant=_sensitivity_at)


def curve_counts(pair: Pair) -> NDArray[np.int64]:
    """(2, thresholds): true and false positives at each of `CURVE_THRESHOLDS`. Cases pool by adding."""
    return np.array([len(side) - side.searchsorted(CURVE_THRESHOLDS) for side in pair.shared(ranked)])


def roc_curve(counts: NDArray[np.int64]) -> tuple[Floats, Floats]:
    """False and true positive rates from `curve_counts`, rising from (0, 0)."""
    tpr, fpr = np.pad(counts / np.maximum(counts[:, :1], 1), ((0, 0), (0, 1)))[:, ::-1]
    return fpr, tpr


def precision_recall_curve(counts: NDArray[np.int64]) -> tuple[Floats, Floats]:
    """Rising recall, and precision, from `curve_counts`."""
    tp, fp = counts[:, counts.sum(axis=0) > 0][:, ::-1]
    return tp / max(counts[0, 0], 1), tp / (tp + fp)


METRICS = {
    "auc": Metric(auc, "Exact area under the ROC curve."),
    "average_precision": Metric(average_precision, "Area under the precision-recall curve."),
    "sensitivity_at_specificity": _sensitivity_at(MATCHED_SPECIFICITY),
}
