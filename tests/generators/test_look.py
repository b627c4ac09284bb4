"""What would give a phantom away at full size."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fundusbench.generators.aim import Aim
from fundusbench.generators.background import Background
from fundusbench.generators.background.choroid import choroid
from fundusbench.generators.background.striation import striation
from fundusbench.generators.camera import Camera
from fundusbench.generators.fibres import fibre_direction
from fundusbench.generators.frame import Frame
from fundusbench.generators.lesions import Lesions
from fundusbench.generators.noise import look_up, smooth_table
from fundusbench.generators.phantom import Phantom
from fundusbench.generators.traits import FOVEA_DISTANCE


def rendered(phantom, eye, *slots):
    canvas = phantom.blank(eye)
    for slot in slots:
        getattr(phantom, slot).render(eye.drawn[slot], canvas)
    return canvas.image


@pytest.mark.parametrize("seed", [0, 1])
def test_no_patch_of_the_background_comes_twice(seed):
    phantom = Phantom(width=1752)
    green = np.log(rendered(phantom, phantom.draw(seed, 0), "background")[..., 1] + 12)
    detail = green - cv2.GaussianBlur(green, (0, 0), 4)
    for top, left in np.random.default_rng(seed).integers(200, 900, (4, 2)):
        match = cv2.matchTemplate(detail, detail[top : top + 64, left : left + 64], cv2.TM_CCOEFF_NORMED)
        match[top - 24 : top + 25, left - 24 : left + 25] = 0
        assert match.max() < 0.5


@given(st.integers(0, 1000), st.integers(2, 9), st.integers(2, 9))
def test_a_table_of_noise_repeats_without_a_seam(seed, rows, columns):
    table = smooth_table(rows, columns, 4, np.random.default_rng(seed))
    down, across = np.mgrid[-4 * rows : 4 * rows, -4 * columns : 4 * columns]
    assert look_up(table, across, down) == pytest.approx(np.tile(table, (2, 2)), abs=1e-5)
    between = look_up(table, across + 0.5, down)
    assert between == pytest.approx(np.tile(table + np.roll(table, -1, 1), (2, 2)) / 2, abs=1e-5)
    curvature = np.abs(np.diff(np.tile(table, 2), 2, axis=1))
    assert curvature.max() < 0.5 * np.ptp(table)


@settings(max_examples=6)
@given(st.integers(0, 10_000))
def test_pale_lesions_never_turn_green(seed):
    phantom = Phantom(width=500, lesions=Lesions(severity=0, hard_exudates=1, drusen=1, cotton_wool_spots=1))
    eye = phantom.draw(seed, 0)
    added = rendered(phantom, eye, "background", "lesions") - rendered(phantom, eye, "background")
    assert added[..., 1].max() > 20 and (added[..., 0] >= added[..., 1] - 0.01).all()


def test_sheen_only_brightens_and_the_fibres_knob_removes_it():
    phantom = Phantom(width=700)
    eye = phantom.draw(0, 0)
    glossy, matt = (replace(eye, traits=eye.traits | {"sheen": sheen}) for sheen in (0.2, 0.0))
    with_sheen, without = (rendered(phantom, each, "background", "vessels") for each in (glossy, matt))
    gain = with_sheen[..., 1] / np.maximum(without[..., 1], 1)
    assert 1.08 < gain.max() < 1.35 and (with_sheen >= without - 0.01)[without > 0].all()

    plain = replace(phantom, background=Background(fibres=0))
    eyes = [plain.draw_from(eye.atlas, 0, each.traits, "eye") for each in (glossy, matt)]
    assert np.array_equal(*(plain.render(each, "eye").image for each in eyes))


def test_zoom_magnifies_the_same_eye_and_stops_at_the_widest_field():
    plain, near = (Phantom(width=300, view=Aim(zoom=zoom)).make(0, 0) for zoom in (1, 1.25))
    assert near.landmarks.disc_radius == pytest.approx(1.25 * plain.landmarks.disc_radius)
    far = Phantom(width=300, view=Aim(field=55, zoom=0.75)).make(0, 0)
    assert far.parameters["view.field"] == pytest.approx(60)


def test_pigment_darkens_the_fundus_and_spares_the_disc():
    def reds(pigment, **camera):
        case = Phantom(width=500, background=Background(pigment=pigment), camera=Camera(**camera)).make(0, 0)
        red, bare = case.image[..., 0], ~case.masks["vessels"]
        return np.median(red[case.masks["disc"] & bare]), np.median(red[case.fov & bare])

    (disc, fundus), (dark_disc, dark_fundus) = reds(0), reds(1.2)
    assert dark_disc / dark_fundus > 1.3 * disc / fundus
    fixed_disc, fixed_fundus = reds(1.2, auto_exposure=0)
    assert fixed_disc == pytest.approx(disc, rel=0.04) and fixed_fundus < 0.93 * dark_fundus


def test_pigment_leaves_the_vessels_their_contrast_in_green():
    def contrast(pigment):
        phantom = Phantom(width=500, background=Background(pigment=pigment))
        eye = phantom.draw(0, 0)
        eye.traits["sheen"] = 0.0
        bare, shaded = (
            rendered(phantom, eye, *slots)[..., 1] for slots in (["background"], ["background", "vessels"])
        )
        return 1 - (shaded / bare).mean()

    assert contrast(1.2) == pytest.approx(contrast(0), rel=0.03)


@settings(max_examples=6, deadline=None)
@given(st.integers(0, 10_000))
def test_streaks_run_along_the_nerve_fibres_in_either_eye(seed):
    frame = Frame.of(Phantom().draw(seed, 0).view, 700)
    streaks = striation(frame, {0.05: 1.0}, np.ones((2, 2), np.float32), np.random.default_rng(seed))
    places = frame.places()
    course = frame.to_pixels(places + fibre_direction(places)) - frame.to_pixels(places)
    slopes = (cv2.Sobel(streaks, -1, 1, 0) + 1j * cv2.Sobel(streaks, -1, 0, 1)) * course.conj()
    assert np.abs(slopes.imag).mean() > 2.5 * np.abs(slopes.real).mean()


@settings(max_examples=6, deadline=None)
@given(st.integers(0, 10_000))
def test_the_choroid_is_hidden_under_the_macula(seed):
    frame = Frame.of(Phantom().draw(seed, 0).view, 350)
    bands = choroid(frame, np.ones((30, 45), np.float32), np.random.default_rng(seed))
    from_fovea = np.abs(frame.places() - FOVEA_DISTANCE)
    assert 0.5 < bands[from_fovea > 5].std() < 1.6
    assert bands[from_fovea < 1.5].std() < 0.4 * bands[from_fovea > 5].std()


@settings(max_examples=6, deadline=None)
@given(st.integers(0, 10_000))
def test_vessels_over_the_cup_never_turn_purple(seed):
    case = Phantom(width=1200).make(seed, 0)
    _, green, blue = case.image[case.masks["cup"] & case.masks["vessels"]].astype(float).T
    assert np.mean(blue > 1.2 * green + 10) < 0.05


def test_noise_in_colour_has_no_brightness_and_lies_along_the_rows():
    phantom = Phantom(width=1752)
    eye = phantom.draw(0, 0)
    eye.traits.update(noise=np.full(3, 5.0), noise_link=0.0, grain_stretch=np.array([1.0, 4.0]), jpeg=0.0)
    eye.traits["vignette"] = 0 * eye.traits["vignette"]
    canvas = phantom.blank(eye)
    canvas.image += 120
    phantom.camera.render(eye.drawn["camera"], canvas)
    luma, red, _ = cv2.split(
        cv2.cvtColor(canvas.image[400:800, 600:1100].astype(np.float32), cv2.COLOR_RGB2YCrCb)
    )
    assert luma.std() < 0.2 * red.std()
    assert np.diff(red, axis=0).std() > 1.5 * np.diff(red, axis=1).std()
