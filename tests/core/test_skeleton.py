import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage.morphology import skeletonize

from fundusbench.core.skeleton import split_segments, thin


@st.composite
def masks(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    noise = rng.random((draw(st.integers(1, 90)), draw(st.integers(1, 90))))
    smooth = cv2.GaussianBlur(noise, (0, 0), draw(st.sampled_from([0.1, 0.7, 2.0])))
    return smooth >= np.quantile(smooth, draw(st.floats(0, 0.9)))


def lines(*strokes, width=1):
    canvas = np.zeros((60, 60), np.uint8)
    for start, stop in strokes:
        cv2.line(canvas, start, stop, 1, width)
    return canvas > 0


@given(masks())
def test_thinning_gives_scikit_images_pixels(mask):
    assert np.array_equal(thin(mask), skeletonize(mask))


def test_thinning_agrees_on_every_small_pattern():
    patterns = (np.arange(2**16)[:, None] >> np.arange(16) & 1).reshape(256, 256, 4, 4)
    sheet = np.pad(patterns, [(0, 0), (0, 0), (0, 1), (0, 1)]).transpose(0, 2, 1, 3).reshape(1280, 1280) > 0
    assert np.array_equal(thin(sheet), skeletonize(sheet))


def test_thinning_takes_pillows_one_bit_masks_and_leaves_them_alone():
    mask = lines(((5, 5), (50, 40)), width=7)
    loaded = np.asarray(Image.fromarray(mask))
    assert np.array_equal(thin(loaded), skeletonize(mask))
    assert np.array_equal(loaded, mask)


@given(masks())
def test_segments_cover_the_skeleton_in_single_steps(mask):
    skeleton = thin(mask)
    segments = split_segments(skeleton, merge=0)
    covered = np.zeros_like(skeleton)
    covered[segments.points[:, 1], segments.points[:, 0]] = True
    assert np.array_equal(covered, skeleton)
    for points, ends in zip(segments, segments.ends, strict=True):
        assert (np.abs(np.diff(points, axis=0)).max(axis=1) == 1).all()
        assert np.array_equal(segments.nodes[ends], points[[0, -1]])


def test_a_bifurcation_has_three_segments():
    segments = split_segments(lines(((30, 5), (30, 30)), ((30, 30), (10, 50)), ((30, 30), (50, 50))))
    assert sorted(segments.degrees) == [1, 1, 1, 3]
    assert sorted(segments.lengths) == pytest.approx([25, 20 * 2**0.5, 20 * 2**0.5])


def test_neighbouring_bifurcations_merge_into_a_crossing():
    skeleton = lines(((5, 30), (55, 30)), ((28, 5), (28, 30)), ((31, 30), (31, 55)))
    assert sorted(split_segments(skeleton, merge=2).degrees) == [1, 1, 1, 1, 3, 3]
    merged = split_segments(skeleton, merge=3)
    assert sorted(merged.degrees) == [1, 1, 1, 1, 4]
    assert merged.nodes[merged.degrees == 4].tolist() == [[29.5, 30]]


def test_a_ring_is_one_closed_segment():
    segments = split_segments(thin(cv2.circle(np.zeros((60, 60), np.uint8), (30, 30), 20, 1, 3) > 0))
    assert len(segments) == 1
    assert segments.ends.tolist() == [[0, 0]]


def test_an_empty_skeleton_has_no_segments():
    segments = split_segments(np.zeros((5, 5), bool))
    assert len(segments) == len(segments.lengths) == len(segments.degrees) == 0
