import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fundusbench.core.errors import InputError
from fundusbench.core.scale import Scale, extend_border


def field(radius=100, shape=(180, 320)):
    return cv2.circle(np.zeros(shape, np.uint8), (170, 90), radius, 1, -1) > 0


@given(st.integers(40, 500))
def test_a_field_cut_off_by_the_frame_gets_the_asked_diameter(diameter):
    assert Scale.of(field(), diameter).fov.shape[1] == pytest.approx(diameter, rel=0.02)


def test_a_field_within_the_tolerance_keeps_its_pixels():
    fov = field()
    channel = np.random.default_rng(0).random(fov.shape) * fov
    scale = Scale.of(fov, 190, tolerance=0.1)
    assert np.array_equal(scale.to_photo(scale.to_working(channel)), channel)


@given(st.integers(80, 500))
def test_points_move_with_the_pixels(diameter):
    scale = Scale.of(field(), diameter)
    spot = np.zeros(scale.shape, np.float32)
    spot[60, 200] = 1
    moments = cv2.moments(scale.to_working(cv2.GaussianBlur(spot, (0, 0), 4)))
    centre = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
    assert scale.points_to_working((200, 60)) == pytest.approx(centre, abs=0.1)
    assert scale.points_to_photo(centre) == pytest.approx((200, 60), abs=0.1)


@given(st.integers(40, 500))
def test_scores_stay_in_range(diameter):
    scale = Scale.of(field(), diameter)
    assert scale.to_photo(np.ones(scale.fov.shape, np.float32)).max() <= 1


def test_a_mask_survives_the_round_trip():
    scale = Scale.of(field(), 120)
    assert (scale.to_photo(scale.to_working(field(50))) != field(50)).sum() < 0.02 * field(50).sum()


def test_an_empty_field_is_refused():
    with pytest.raises(InputError, match="empty"):
        Scale.of(np.zeros((9, 9), bool), 100)


def test_extension_removes_the_edge_and_its_dark_rim():
    channel = np.where(field(98), 120, np.where(field(), 60, 0)).astype(np.uint8)
    assert np.allclose(extend_border(channel, field(), trim=4), 120)


def test_extension_keeps_the_field():
    fov = field()
    channel = np.random.default_rng(0).random(fov.shape, np.float32)
    assert np.array_equal(extend_border(channel, fov, trim=0)[fov], channel[fov])
