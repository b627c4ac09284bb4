import numpy as np
import pytest

from fundusbench.core.case import Landmarks
from fundusbench.core.disc_fit import fit_disc
from fundusbench.core.disc_model import contour_shift, cup, plateau, plateau_radius
from fundusbench.core.errors import InputError

GUESS = Landmarks((106, 95), 44, (330, 120))
Y, X = np.indices((200, 400), float)
EVERYWHERE = np.ones(X.shape, bool)


def disc(noise=1.0, slope=0.0):
    dx, dy = X - 100, Y - 100
    shift = contour_shift(dx, dy, 3, 1.6)
    channels = [
        plateau(dx, dy, 220, 0.02, 20, shift),
        plateau(dx, dy, 110, 0.04, 20, shift) + cup(dx - 6, dy, 60, 18),
        plateau(dx, dy, 60, 0.08, 20, shift) + cup(dx - 6, dy, 40, 15),
    ]
    image = (
        np.dstack(channels) + slope * dx[..., None] + np.random.default_rng(0).normal(0, noise, (*X.shape, 3))
    )
    return image.round().clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("shaded", [True, False])
def test_the_models_own_disc_gives_back_its_parameters(shaded):
    fit = fit_disc(disc(), EVERYWHERE, GUESS, shaded=shaded)
    expected = {"x0": 100, "y0": 100, "sigma": 20, "amplitude": 3, "omega": 1.6, "red.z0": 220, "red.a": 0.02}
    expected |= {"green.k": 60, "green.cup_x": 106, "green.cup_sigma": 18, "blue.k": 40, "blue.cup_sigma": 15}
    assert {key: fit.values[key] for key in expected} == pytest.approx(expected, rel=0.03)
    assert fit.radius == pytest.approx(plateau_radius(0.02, 20), rel=0.04)
    assert fit.reliable
    assert max(fit.mae) < 1


def test_uneven_light_does_not_move_the_outline():
    fit = fit_disc(disc(slope=0.3), EVERYWHERE, GUESS)
    assert fit.centre == pytest.approx((100, 100), abs=0.5)
    assert max(fit.mae) < 1


def test_vessels_at_weight_zero_count_in_the_error_but_not_in_the_fit():
    vessels = X % 20 < 4
    clean = fit_disc(disc(), ~vessels, GUESS)
    crossed = fit_disc(disc() - np.uint8(30) * vessels[..., None], ~vessels, GUESS)
    assert crossed.values == clean.values
    assert crossed.mae[1] > clean.mae[1] + 4


def test_the_error_is_that_of_the_surface_over_the_window():
    image = disc(noise=5)
    fit = fit_disc(image, EVERYWHERE, GUESS)
    assert fit.mae == pytest.approx(
        np.abs(fit.surface(X, Y) - image)[fit.window.box].mean(axis=(0, 1)), abs=1e-3
    )


def test_uncertainty_grows_with_noise():
    quiet, noisy = (fit_disc(disc(noise), EVERYWHERE, GUESS).cv["sigma"] for noise in (2, 8))
    assert noisy / quiet == pytest.approx(4, rel=0.2)


def test_a_disc_cut_by_the_frame_is_fitted():
    fit = fit_disc(disc()[:, 85:], EVERYWHERE[:, 85:], Landmarks((20, 97), 44, (240, 120)))
    assert fit.centre == pytest.approx((15, 100), abs=1.5)


@pytest.mark.parametrize("noise", [0, 3])
def test_a_window_without_a_disc_is_unreliable(noise):
    image = np.random.default_rng(0).normal(100, noise, (*X.shape, 3)).astype(np.uint8)
    assert not fit_disc(image, EVERYWHERE, GUESS).reliable


def test_a_disc_outside_the_picture_is_refused():
    with pytest.raises(InputError, match="in view"):
        fit_disc(disc(), EVERYWHERE, Landmarks((-300, 100), 40, (0, 0)))
