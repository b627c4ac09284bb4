"""A metric: `metrics=[dice,area_error]`."""

from fundusbench.core.metric import Metric, Pair, ratio


def area_error(pair: Pair) -> float:
    tp, fp, tn, fn = pair.counts
    return ratio(abs(fp - fn), tp + fp + tn + fn)


AREA_ERROR = Metric(area_error, "The error in the share of the field that is marked.", better="lower")
