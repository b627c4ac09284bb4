"""The shape that lesions are made of."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fundusbench.generators.frame import Frame, View
from fundusbench.generators.lesions.blobs import COLUMNS, blobs, paint

VIEW = View("left", 4.0, 0j, 0.0, (0.5, 0, 0, 1, 1), 1.0)
seeds = st.integers(0, 10_000)


def painted(seed, width, count=1, green=0.4, **outline):
    """The change of log green that `count` blobs in one place make, and their mask."""
    places, tint = np.zeros(count, complex), np.tile([0, green, 0], (count, 1))
    table = blobs(np.random.default_rng(seed), places, 0.5, tint, softness=0.3, **outline)
    image = np.full((width, width, 3), 100, np.float32)
    mask = paint(image, table.reshape(-1, COLUMNS), Frame.of(VIEW, width))
    return np.log(image[..., 1] / 100), mask


@settings(max_examples=10)
@given(seeds, st.sampled_from([-0.4, 0.4]))
def test_deposits_on_top_of_each_other_saturate(seed, green):
    one, many = (np.abs(painted(seed, 200, count, green)[0]).max() for count in (1, 20))
    assert one == pytest.approx(0.4, abs=0.02) and one < many < 1.4 * one


@settings(max_examples=10)
@given(seeds)
def test_fraying_breaks_a_blob_into_specks(seed):
    whole, frayed = (painted(seed, 600, fray=fray)[1].view(np.uint8) for fray in (0, 1))
    assert cv2.connectedComponents(whole)[0] < 5 and cv2.connectedComponents(frayed)[0] > 20


@settings(max_examples=10)
@given(seeds)
def test_specks_finer_than_a_pixel_leave_about_the_same_light(seed):
    fine, coarse = (painted(seed, width, fray=0.6, grain=0.03)[0].mean() for width in (800, 80))
    assert coarse == pytest.approx(fine, rel=0.3)


@settings(max_examples=10)
@given(seeds, st.floats(0, 1.3), st.floats(1, 4))
def test_the_mask_is_where_half_the_tint_is(seed, fray, elongation):
    change, mask = painted(seed, 300, fray=fray, elongation=elongation)
    assert (change[~mask] < 0.21).all() and (change[mask] < 0.19).sum() <= 1
