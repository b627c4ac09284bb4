"""What all seven classical segmenters promise, on drawn eyes and on STARE."""

import dataclasses
import pickle

import cv2
import numpy as np
import pytest

from fundusbench.benchmark.datasets.stare import Stare
from fundusbench.core.case import Case, Photo
from fundusbench.core.errors import InputError
from fundusbench.core.plugins import find
from fundusbench.core.roles import Request, Training

PUBLISHED_ON_STARE = {
    "hoover": 0.9267,
    "line": 0.9324,
    "soares": 0.9480,
    "mf_fdog": 0.9484,
    "cosfire": 0.9497,
    "staal": 0.9516,
}
each_method = pytest.mark.parametrize("name", [*PUBLISHED_ON_STARE, "frangi"])


def drawn_eye(seed, size=320, light=1.0):
    """Dark curves on a vignetted orange disc. Widths are those of a field 650 px across, at `size` 320."""
    rng = np.random.default_rng(seed)
    vessels = np.zeros((1280, 1280), np.uint8)
    steps = np.linspace(0, 1, 40)[:, None]
    for _ in range(12):
        start, bend, end = rng.uniform(0, 1280, (3, 2))
        curve = (1 - steps) ** 2 * start + 2 * steps * (1 - steps) * bend + steps**2 * end
        cv2.polylines(vessels, [curve.astype(np.int32)], False, 255, int(rng.integers(12, 22)))
    cover = cv2.resize(vessels, (size, size), interpolation=cv2.INTER_AREA) / 255
    radius = np.hypot(*np.meshgrid(*[np.linspace(-1, 1, size)] * 2))
    fov = radius < 0.97
    shade = (1 - 0.25 * cv2.GaussianBlur(cover, (0, 0), size / 320)) * (1 - 0.3 * radius**2) * light
    image = (shade[..., None] * [220, 120, 50] + rng.normal(0, 0.7, (size, size, 3))) * fov[..., None]
    return Case(str(seed), image.clip(0, 255).astype(np.uint8), fov, {"vessels": (cover > 0.5) & fov})


def build(name, **keys):
    return find("segmenter", name)(**{"diameter": 310, **keys})


def trained(segmenter, cases, path, training=None):
    segmenter.train(cases, training or Training()).save(path)
    return type(segmenter)(weights=str(path))


def found(segmenter, case):
    return segmenter.segment(case.photo) >= segmenter.threshold()


def dice(segmenter, case):
    mask, truth = found(segmenter, case), case.masks["vessels"]
    return 2 * (mask & truth).sum() / (mask.sum() + truth.sum())


@each_method
def test_scores_are_graded_in_range_and_zero_outside_the_field(name):
    eye = drawn_eye(0)
    scores = build(name).segment(eye.photo)
    assert scores.shape == eye.fov.shape
    assert 0 <= scores.min() < scores.max() <= 1
    assert len(np.unique(scores)) > 100
    assert not scores[~eye.fov].any()


@each_method
@pytest.mark.parametrize(("size", "light"), [(320, 1.0), (900, 1.0), (320, 0.3)])
def test_shipped_weights_serve_any_size_and_exposure(name, size, light):
    assert dice(build(name), drawn_eye(1, size, light)) > 0.7


@each_method
@pytest.mark.parametrize("level", [0, 130, 255])
def test_a_blank_picture_has_no_vessels(name, level):
    fov = drawn_eye(0).fov
    segmenter = build(name)
    scores = segmenter.segment(Photo("blank", np.full((*fov.shape, 3), level, np.uint8), fov))
    assert scores.max() < segmenter.threshold()


@each_method
@pytest.mark.parametrize("shape", [(1, 1), (3, 200), (40, 7)])
def test_a_sliver_of_a_picture_gets_valid_scores(name, shape):
    image = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    scores = build(name).segment(Photo("sliver", image, np.ones(shape, bool)))
    assert scores.shape == shape
    assert np.all((scores >= 0) & (scores <= 1))


@each_method
def test_a_trained_model_knows_its_cases_and_finds_new_vessels(name, tmp_path):
    cases = [drawn_eye(2), drawn_eye(3)]
    segmenter = pickle.loads(pickle.dumps(trained(build(name), cases, tmp_path / "a.model")))
    assert segmenter.seen() == {case.fingerprint for case in cases}
    assert dice(segmenter, drawn_eye(4)) > 0.8


@pytest.mark.parametrize("name", ["soares", "staal"])
def test_the_seed_alone_decides_the_weights(name):
    first, again, other = (build(name).train([drawn_eye(2)], Training(seed)) for seed in (0, 0, 1))
    np.testing.assert_equal(first.arrays, again.arrays)
    assert any(not np.array_equal(first.arrays[key], other.arrays[key]) for key in first.arrays)


def test_a_model_keeps_its_settings_until_a_key_replaces_them(tmp_path):
    eye = drawn_eye(0)
    kept = trained(build("line", window=9), [eye], tmp_path / "a.model")
    np.testing.assert_array_equal(kept.segment(eye.photo), build("line", window=9).segment(eye.photo))
    replaced = dataclasses.replace(kept, window=15)
    np.testing.assert_array_equal(replaced.segment(eye.photo), build("line").segment(eye.photo))


@pytest.mark.parametrize("name", ["line", "soares"])
def test_training_learns_the_mask_that_it_is_told_to(name, tmp_path):
    eye = drawn_eye(2)
    eye.masks["traced"] = cv2.dilate(eye.masks["vessels"].astype(np.uint8), np.ones((3, 3))) > 0
    exact = trained(build(name), [eye], tmp_path / "a.model")
    traced = trained(build(name), [eye], tmp_path / "b.model", Training(truth="traced"))
    assert found(traced, eye).sum() > 1.1 * found(exact, eye).sum()


@pytest.mark.parametrize("name", ["line", "soares"])
def test_training_without_vessels_is_refused(name):
    eye = drawn_eye(2)
    eye.masks["vessels"][:] = False
    with pytest.raises(InputError, match="label"):
        build(name).train([eye], Training())


def test_training_on_a_missing_mask_names_it():
    with pytest.raises(InputError, match="no traced mask"):
        build("line").train([drawn_eye(2)], Training(truth="traced"))


@pytest.fixture(scope="module")
def stare(data):
    cases = Stare(root=str(data / "STARE")).open(Request(None))
    return [cases[index] for index in range(len(cases))]


@pytest.mark.parametrize("name", PUBLISHED_ON_STARE)
def test_shipped_weights_come_within_half_a_point_of_the_published_accuracy(name, stare):
    segmenter = find("segmenter", name)()
    assert not segmenter.seen() & {case.fingerprint for case in stare}
    accuracies = [(found(segmenter, case) == case.masks["vessels"])[case.fov].mean() for case in stare]
    assert np.mean(accuracies) > PUBLISHED_ON_STARE[name] - 0.005
