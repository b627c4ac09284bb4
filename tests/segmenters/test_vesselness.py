import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data as samples
from skimage import filters

from fundusbench.core.errors import InputError
from fundusbench.segmenters.vesselness import frangi


@pytest.fixture(scope="module")
def green():
    return samples.retina()[400:700, 300:720, 1]


@pytest.mark.parametrize(
    "options",
    [{}, {"black_ridges": False}, {"sigmas": (2.5, 4), "beta": 2.0}, {"sigmas": (0.7, 2), "gamma": 1.5}],
    ids=str,
)
def test_it_agrees_with_scikit_image_up_to_the_frame(green, options):
    expected = filters.frangi(green, **options)
    assert expected.max() > 0.1
    # The filter jumps at a perfect saddle, where rounding decides between ridge and valley.
    assert np.mean(np.abs(frangi(green, **options) - expected) > 2e-3) < 2e-4


@given(st.integers(2, 60), st.integers(2, 60), st.floats(1, 5))
def test_it_agrees_on_noise_of_any_small_shape(height, width, sigma):
    image = np.random.default_rng(height).random((height, width))
    expected = filters.frangi(image, (1, sigma))
    np.testing.assert_allclose(frangi(image, (1, sigma)), expected, atol=5e-3)


def test_scaled_curvature_scores_a_wide_tube_like_a_narrow_one():
    x = np.arange(200.0)
    image = np.tile(-np.exp(-((x - 50) ** 2) / 8) - np.exp(-((x - 150) ** 2) / 72), (200, 1))
    scores = frangi(image, (3, 9), gamma=0.3, scale_power=2)
    assert scores[100, 150] == pytest.approx(scores[100, 50], rel=0.02)


def test_a_colour_image_is_refused():
    with pytest.raises(InputError, match=r"\(8, 8, 3\)"):
        frangi(np.zeros((8, 8, 3)))
