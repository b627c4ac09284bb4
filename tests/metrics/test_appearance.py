import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fundusbench.metrics.appearance import (
    MEASURES,
    delta_e94,
    measure_appearance,
    measure_colour,
    measure_contrast,
    measure_morphology,
    measure_texture,
)

SIZE, DIAMETER = 420, 400
Y, X = np.mgrid[:SIZE, :SIZE] - (SIZE - 1) / 2
FOV = np.hypot(X, Y) <= DIAMETER / 2
NOTHING = np.zeros_like(FOV)
COLOUR = (200, 100, 60)


def ray(degrees, width, start=-150, stop=150):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    along, across = X * cos + Y * sin, Y * cos - X * sin
    return (abs(across - 0.1) < width / 2) & (along > start) & (along < stop)


def photograph(shade=1.0):
    light = np.broadcast_to(shade, FOV.shape)[..., None] * COLOUR
    return (light * FOV[..., None]).round().clip(0, 255).astype(np.uint8)


@given(degrees=st.integers(10, 35), width=st.floats(1.5, 8))
def test_a_line_has_its_width_and_length_at_any_angle(degrees, width):
    found = measure_morphology(FOV, ray(degrees, width))
    assert found["width_p50"] == pytest.approx(100 * width / DIAMETER, rel=0.08)
    assert found["skeleton_length"] == pytest.approx(300 / DIAMETER, rel=0.04)
    assert found["tortuosity_p50"] == pytest.approx(1, abs=0.02)


def test_half_a_circle_has_an_arc_over_chord_of_half_pi():
    arc = (abs(np.hypot(X, Y) - 120) < 2) & (Y > 0)
    assert measure_morphology(FOV, arc)["tortuosity_p50"] == pytest.approx(np.pi / 2, rel=0.03)


@pytest.mark.parametrize("angle", [60, 90])
def test_a_fork_is_counted_once_with_its_angle(angle):
    fork = ray(190, 2, 0) | ray(10 + angle / 2, 2, 0) | ray(10 - angle / 2, 2, 0)
    found = measure_morphology(FOV, fork)
    assert (found["branch_points"], found["crossings"]) == (1, 0)
    assert found["branching_angle"] == pytest.approx(angle, abs=15)


def test_darkening_is_relative_to_the_local_background():
    vessel = ray(20, 6)
    found = measure_contrast(photograph((1 + X / 800) * (1 - 0.3 * vessel)), FOV, vessel)
    assert [found[f"contrast_{key}_w4"] for key in "rgb"] == pytest.approx([30] * 3, abs=1)
    assert found["contrast_spread_w4"] < 1
    assert found["apparent_width"] == pytest.approx(1, abs=0.1)
    assert np.isnan(found["contrast_g_w0"])


def test_blur_widens_the_edge():
    vessel = ray(20, 8)
    sharp, soft = (
        measure_contrast(photograph(cv2.GaussianBlur(1 - 0.4 * vessel, (0, 0), sigma)), FOV, vessel)
        for sigma in (0.7, 1.5)
    )
    assert soft["edge_width"] > 1.3 * sharp["edge_width"]


def test_colour_ignores_vessels_and_sees_the_rim():
    vessels = ray(20, 30)
    found = measure_colour(photograph(np.where(np.hypot(X, Y) > 160, 0.5, 1) * ~vessels), FOV, vessels)
    assert [found[f"colour_{key}"] for key in "rgb"] == pytest.approx(COLOUR, abs=0.5)
    assert found["rim_g"] == pytest.approx(0.5, abs=0.01)


def test_delta_e94_of_a_grey_step_is_its_lightness():
    assert delta_e94([50, 0, 0], [53, 0, 0]) == pytest.approx(3)


def test_vessels_and_rim_leak_into_no_band():
    vessels = ray(20, 6) | ray(100, 3)
    found = measure_texture(photograph(1 - 0.5 * vessels), FOV, vessels)
    assert np.nanmax(list(found.values())) < 0.01


@pytest.mark.parametrize("divisor", [64, 32])
def test_a_wave_shows_in_its_band(divisor):
    found = measure_texture(photograph(1 + 0.1 * np.sin(np.pi * X * divisor / DIAMETER)), FOV, NOTHING)
    bands = {band: found[f"texture_g_{band}"] for band in (128, 64, 32, 16)}
    assert max(bands, key=bands.get) == divisor
    assert np.isnan(found["texture_g_1024"])


def test_lesions_move_the_tail_and_hardly_the_amplitude():
    grain = 1 + 0.03 * cv2.GaussianBlur(np.random.default_rng(0).normal(size=FOV.shape), (0, 0), 1)
    spots = np.hypot(X % 90 - 45, Y % 90 - 45) < 2.5
    healthy, diseased = (measure_texture(photograph(grain + gain * spots), FOV, NOTHING) for gain in (0, 0.5))
    assert diseased["tail_bright_128"] > 2 * healthy["tail_bright_128"]
    assert diseased["texture_g_128"] == pytest.approx(healthy["texture_g_128"], rel=0.1)


@pytest.mark.parametrize("vessels", [NOTHING, FOV, ray(0, 1, 0, 1)], ids=["none", "everywhere", "a dot"])
@pytest.mark.parametrize("shade", [0, 9])
@pytest.mark.filterwarnings("error")
def test_degenerate_eyes_give_every_name_and_no_infinity(vessels, shade):
    found = measure_appearance(photograph(shade), FOV, vessels)
    assert list(found) == list(MEASURES)
    assert not np.isinf(list(found.values())).any()
