import numpy as np
import pytest

from fundusbench.core.case import Case
from fundusbench.generators.degrade import Degrade
from fundusbench.generators.phantom import Phantom


@pytest.fixture(scope="module")
def flat():
    fov = Phantom(width=300).make(0, 0).fov
    return Case("flat", (fov[..., None] * np.array([160, 128, 40])).astype(np.uint8), fov)


@pytest.mark.parametrize("knobs", [{"noise": 6}, {"shot_noise": 6}, {"noise": 6, "noise_correlation": 1}])
def test_noise_is_in_grey_levels(flat, knobs):
    assert Degrade(**knobs).apply(flat, 0).image[flat.fov][:, 1].std() == pytest.approx(6, rel=0.05)


@pytest.mark.parametrize("knob", ["blur", "defocus", "motion"])
def test_blur_brings_no_darkness_in_from_outside(flat, knob):
    assert np.array_equal(Degrade(**{knob: 4}).apply(flat, 0).image, flat.image)


def test_a_stop_halves_the_light(flat):
    assert Degrade(exposure=-1).apply(flat, 0).image[flat.fov].mean(axis=0) == pytest.approx(
        [80, 64, 20], abs=1
    )


@pytest.mark.parametrize("knobs", [{"blur": 2}, {"defocus": 4}, {"motion": 8}, {"haze": 0.6}])
def test_vessels_lose_contrast(knobs):
    case = Phantom(width=400).make(0, 0)

    def contrast(image):
        green = image[..., 1].astype(float)
        return np.abs(np.diff(green, axis=1))[case.masks["vessels"][:, 1:]].mean()

    assert contrast(Degrade(**knobs).apply(case, 0).image) < 0.85 * contrast(case.image)


def test_slo_is_grey(flat):
    assert np.ptp(Degrade(slo=True).apply(flat, 0).image, axis=2).max() == 0


def test_a_degraded_case_is_still_known_to_weights_that_saw_it(flat):
    assert Degrade(noise=3).apply(flat, 0).fingerprint == flat.fingerprint
