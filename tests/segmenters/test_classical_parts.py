"""The fast forms inside the classical segmenters, against their plain definitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, signal, stats
from skimage import data as samples

from fundusbench.segmenters.hoover import probe
from fundusbench.segmenters.oriented import angles, matched_filters, responses
from fundusbench.segmenters.ridges import find_ridges
from fundusbench.segmenters.soares import Soares, morlet_moduli
from fundusbench.segmenters.staal import Staal


@given(st.integers(1, 30), st.integers(1, 30), st.integers(0, 4), st.integers(0, 99))
def test_responses_are_correlations(height, width, reach, seed):
    rng = np.random.default_rng(seed)
    image = rng.random((height, width), np.float32)
    kernel = rng.normal(size=(2 * reach + 1,) * 2) * (rng.random((2 * reach + 1,) * 2) < 0.5)
    expected = signal.correlate2d(np.pad(image, reach, mode="symmetric"), kernel, "valid")
    np.testing.assert_allclose(next(responses(image, [kernel])), expected, atol=1e-4)


def test_a_matched_filter_ignores_the_level_and_answers_at_its_own_angle():
    image = np.full((41, 41), 100, np.float32)
    image[:, 19:22] += 10
    answers = np.array(list(responses(image, matched_filters(1.5, 9, 8))))
    assert answers[:, 20, 20].argmax() == 4
    np.testing.assert_allclose(answers[:, 20, 5], 0, atol=1e-4)


@pytest.mark.parametrize("scale", [2, 5])
def test_morlet_moduli_are_those_of_the_wavelet_itself(scale):
    image = 255 - samples.retina()[400:700:2, 300:720:2, 1].astype(np.float32)
    reach = 8 * scale
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1] / scale
    moduli = []
    for angle in angles(18):
        v, u = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
        wavelet = np.exp(3j * v - (u**2 / 4 + v**2) / 2) / (4 * np.pi * scale**2)
        moduli.append(np.abs(signal.fftconvolve(np.pad(image, reach, "symmetric"), wavelet, "valid")))
    expected = np.max(moduli, axis=0)
    error = next(morlet_moduli(image, [scale])) - expected
    assert np.sqrt(np.mean(error**2)) < 0.15 * expected.std()


@pytest.mark.parametrize("method", [Soares, Staal])
def test_classifiers_learn_the_true_probability(method):
    rng = np.random.default_rng(0)
    labels = rng.random(20_000) < 0.2
    features = rng.normal(labels * np.array([[2], [0]])).astype(np.float32)
    vessel, background = 0.2 * stats.norm.pdf(features[0], 2), 0.8 * stats.norm.pdf(features[0])
    scores = method().classify(features, method().fit(features, labels, 0))
    assert np.abs(scores - vessel / (vessel + background)).mean() < 0.025


def test_ridge_sets_lie_on_the_crest_and_do_not_turn_corners():
    image = np.zeros((80, 80), np.float32)
    image[20, 20:60] = image[20:60, 20] = 1
    ridges = find_ridges(ndimage.gaussian_filter(image, 1), 1.5)
    across, down = ridges.nearest[20, 27:55], ridges.nearest[27:55, 20]
    np.testing.assert_allclose(ridges.points[0, across], 20, atol=0.1)
    np.testing.assert_allclose(np.abs(ridges.normals[1, down]), 1, atol=0.01)
    assert not set(ridges.sets[across]) & set(ridges.sets[down])
    assert len(set(ridges.sets[across])) <= 3


def test_probing_follows_a_fading_vessel_and_drops_a_stronger_speck():
    response = np.zeros((40, 300), np.float32)
    response[18:23] = np.linspace(6, 1, 300)
    response[4:7, 100:120] = 8
    kept = probe(response, np.ones(response.shape, bool))
    assert kept[18:23].all()
    assert not kept[:18].any()
