import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fundusbench.core.errors import InputError
from fundusbench.generators.fitting.inpainting import inpaint

EVERYWHERE = np.ones((48, 64), bool)


def box(top, bottom, left, right):
    mask = np.zeros_like(EVERYWHERE)
    mask[top:bottom, left:right] = True
    return mask


def test_an_edge_is_carried_through_the_hole():
    image = np.full((48, 64, 3), 40, np.uint8)
    image[24:] = 200
    hole = box(12, 36, 22, 42)
    assert np.array_equal(inpaint(image * ~hole[..., None], hole, EVERYWHERE, 7), image)


def test_stripes_keep_their_phase():
    image = np.zeros((48, 64, 3), np.uint8)
    image[:, ::4] = 255
    hole = box(16, 30, 20, 40)
    assert np.array_equal(inpaint(image * ~hole[..., None], hole, EVERYWHERE, 7), image)


@given(seed=st.integers(0, 1000), patch=st.integers(1, 60))
def test_only_the_hole_changes_and_only_valid_pixels_are_read(seed, patch):
    rng = np.random.default_rng(seed)
    image, other = rng.integers(0, 256, (2, 48, 64, 3), np.uint8)
    hole, valid = box(0, rng.integers(1, 40), rng.integers(0, 30), 64), box(0, 48, 4, 64)
    known, filled = valid & ~hole, valid & hole
    other[known] = image[known]
    result = inpaint(image, hole, valid, patch)
    assert np.array_equal(result[~filled], image[~filled])
    assert np.array_equal(result[filled], inpaint(other, hole, valid, patch)[filled])


def test_an_island_in_the_hole_is_filled():
    image = np.full((48, 64, 3), 90, np.uint8)
    island = box(2, 6, 2, 6)
    image[island] = 0
    assert (inpaint(image, island, island | box(20, 48, 20, 64)) == 90).all()


def test_a_hole_that_leaves_nothing_is_refused():
    with pytest.raises(InputError, match="fill it from"):
        inpaint(np.zeros((48, 64, 3), np.uint8), EVERYWHERE, EVERYWHERE)
