"""Where to cut a score map, chosen on training cases."""

from collections.abc import Iterable

import numpy as np

from fundusbench.core.case import Floats, Mask
from fundusbench.core.errors import InputError

# A power of two, so that every candidate is exact in float32 and cuts a map just as it was counted.
_LEVELS = 4096


def choose_threshold(cases: Iterable[tuple[Floats | Mask, Mask, Mask]]) -> float:
    """The cut that serves Dice and accuracy alike, for (scores in [0, 1], truth, field of view) triples.

    The triples are read one at a time, so they may come from a generator.
    """
    return best_threshold(tally_scores(*case) for case in cases)


def tally_scores(scores: Floats | Mask, truth: Mask, fov: Mask) -> Floats:
    """Shares of the field of view by class (background, foreground) and score level: (2, levels + 1).

    Small, so a worker can return it in place of a score map. Each case weighs the same, whatever its size.
    """
    levels = (np.clip(scores[fov].astype(np.float32), 0, 1) * _LEVELS).astype(np.intp)
    counts = np.bincount(levels + (_LEVELS + 1) * truth[fov], minlength=2 * (_LEVELS + 1))
    return counts.reshape(2, -1) / max(levels.size, 1)


def best_threshold(tallies: Iterable[Floats]) -> float:
    """Maximise Dice − (FP + FN) / 2P over the pooled tallies, where P counts the true foreground.

    The second term is the error rate on Dice's scale. Dice alone cuts low and costs accuracy; accuracy alone
    cuts high and drops thin vessels. Both are flat near their peaks, so a cut between them loses little.
    """
    pooled = sum(tallies, np.zeros((2, _LEVELS + 1)))
    fp, tp = np.cumsum(pooled[:, ::-1], axis=1)[:, ::-1]
    positives = tp[0]
    if positives == 0:
        raise InputError(
            "The training cases have no labelled pixel inside their field of view, so no threshold can be "
            "chosen. Check their label files."
        )
    merit = 2 * tp / (tp + fp + positives) - (fp + positives - tp) / (2 * positives)
    # Level 0 would accept everything. Of equal cuts, the middle one leaves the widest margin.
    best = 1 + np.flatnonzero(merit[1:] == merit[1:].max())
    return float(best[(len(best) - 1) // 2] / _LEVELS)
