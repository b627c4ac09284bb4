import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fundusbench.core.errors import InputError
from fundusbench.segmenters.thresholds import choose_threshold


def calibrated(seed, size=200):
    rng = np.random.default_rng(seed)
    scores = rng.beta(0.15, 1.0, (size, size)).astype(np.float32)
    return scores, rng.random(scores.shape) < scores, np.ones(scores.shape, bool)


@given(st.floats(0, 0.9), st.floats(0.01, 0.1))
def test_separable_scores_are_cut_in_the_middle_of_their_gap(low, gap):
    truth = np.eye(8, dtype=bool)
    threshold = choose_threshold([(low + gap * truth, truth, np.ones_like(truth))])
    assert threshold == pytest.approx(low + gap / 2, abs=1e-3)


def test_a_mask_is_cut_at_one_half():
    truth = np.eye(8, dtype=bool)
    assert choose_threshold([(truth, truth, np.ones_like(truth))]) == 0.5


def test_the_cut_costs_little_of_the_best_dice_and_the_best_accuracy():
    scores, truth, fov = calibrated(0)

    def measures(threshold):
        found = scores >= threshold
        return 2 * (found & truth).sum() / (found.sum() + truth.sum()), (found == truth).mean()

    best = np.max([measures(threshold) for threshold in np.linspace(0.1, 0.9, 81)], axis=0)
    assert np.all(best - measures(choose_threshold([(scores, truth, fov)])) < [0.02, 0.005])


def test_pixels_outside_the_field_of_view_do_not_count():
    scores, truth, fov = calibrated(1)
    fov[:100] = False
    assert choose_threshold([(scores, truth, fov)]) == choose_threshold([(scores, truth | ~fov, fov)])


def test_a_larger_picture_weighs_no_more():
    first, second = calibrated(2), calibrated(3)
    second = (second[0] / 2, *second[1:])
    doubled = tuple(np.tile(array, (2, 2)) for array in second)
    assert choose_threshold([first, second]) == choose_threshold([first, doubled])


def test_labels_without_foreground_are_refused():
    scores, truth, fov = calibrated(4)
    with pytest.raises(InputError, match="no labelled pixel"):
        choose_threshold([(scores, np.zeros_like(truth), fov)])
