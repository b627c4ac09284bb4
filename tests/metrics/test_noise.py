import cv2
import numpy as np
import pytest

import fundusbench.metrics
from fundusbench.core.errors import InputError
from fundusbench.core.image_files import read_photo
from fundusbench.metrics import noise


def white(*shape):
    return np.random.default_rng(0).normal(0, 2, shape)


def test_evar_of_a_short_series():
    assert fundusbench.metrics.evar([1, 3, 2, 5, 4, 7, 5, 8], tolerance=1e-6) == pytest.approx(
        1.1964, abs=1e-4
    )


@pytest.mark.parametrize("shape", [(20_000,), (150, 140), (30, 1, 28, 26), (12, 12, 12, 12)])
def test_evar_finds_white_noise_on_smooth_data_in_any_dimension(shape):
    smooth = sum(
        5 * np.cos(np.pi * (axis + 0.5) / n) for axis, n in zip(np.indices(shape), shape, strict=True)
    )
    assert noise.evar(smooth + white(*shape)) == pytest.approx(4, rel=0.05)


def test_grouping_eigenvalues_does_not_change_evar(monkeypatch):
    image = (128 + 20 * cv2.GaussianBlur(white(300, 260, 3), (0, 0), 2) + white(300, 260, 3)).astype(np.uint8)
    grouped = noise.evar_search(image)
    monkeypatch.setattr(noise, "_GROUP_FROM", np.inf)
    assert grouped[:2] == pytest.approx(noise.evar_search(image)[:2], rel=1e-4)


def test_evar_says_that_it_cannot_see_correlated_noise_which_the_spectrum_shows():
    blurred = cv2.GaussianBlur(white(200, 200), (0, 0), 1)
    with pytest.warns(noise.EvarBoundWarning, match="lower bound"):
        assert noise.evar(blurred) < 0.01 * blurred.var()
    frequencies, power = noise.noise_spectrum(blurred)
    assert power[2:8] == pytest.approx(4 * np.exp(-((2 * np.pi * frequencies[2:8]) ** 2)), rel=0.2)


def test_the_spectrum_of_white_noise_is_flat_at_its_variance_on_any_slope():
    assert noise.noise_spectrum(white(400, 400) + np.arange(400)).power[1:] == pytest.approx(4, rel=0.15)


def test_windows_stay_inside_the_usable_part():
    image, usable = white(200, 200), np.zeros((200, 200), bool)
    usable[20:90, 100:170] = True
    image[~usable] *= 100
    assert noise.windowed_evar(image, usable, count=20) == pytest.approx(np.full(20, 4), rel=0.2)
    assert len(noise.windowed_evar(image, usable, size=71)) == 0


@pytest.mark.parametrize("array", [[1], [1, np.nan, 2], ["a", "b"]])
def test_evar_refuses_what_it_cannot_measure(array):
    with pytest.raises(InputError):
        noise.evar(array)


def test_evar_of_the_healthy_hrf_images_is_the_thesiss(data):
    found = [noise.evar_search(read_photo(path)) for path in sorted(data.glob("HRF/images/*_h.jpg"))]
    assert np.mean([search.variance for search in found]) == pytest.approx(0.0200, abs=0.00005)
    assert {search.bound for search in found} == {"lower"}
