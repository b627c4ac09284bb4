import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_laplace

from fundusbench.benchmark.datasets.stare import Stare
from fundusbench.core.case import Case, Photo
from fundusbench.core.errors import InputError
from fundusbench.core.roles import Request, Training
from fundusbench.core.skeleton import split_segments, thin
from fundusbench.metrics.scoring import score
from fundusbench.segmenters.log_ann import LogAnn
from fundusbench.segmenters.log_ann.candidates import find_candidates, laplacian_of_gaussian
from fundusbench.segmenters.log_ann.features import FEATURES, measure
from fundusbench.segmenters.log_ann.filling import fill_trees
from fundusbench.segmenters.log_ann.tracking import track


def strokes(*lines, width=1, size=200):
    canvas = np.zeros((size, size), np.uint8)
    for start, stop in lines:
        cv2.line(canvas, start, stop, 1, width)
    return canvas > 0


def darkened(mask):
    return cv2.GaussianBlur(np.float32(4 - 0.3 * mask), (0, 0), 1)


def candidates_of(channel):
    return find_candidates(channel, np.ones(channel.shape, bool), 1, 3)


def tracked(*lines, gap=20):
    """The branches of a drawn skeleton by their far end, with the disc at the left."""
    segments = split_segments(strokes(*lines))
    branches = track(segments, np.ones(len(segments), bool), (0, 100), gap)
    return {tuple(branch.points[-1].tolist()): (branch.tree, branch.number) for branch in branches}


@pytest.fixture(scope="module")
def eye():
    """Spokes from a bright disc, on a noisy retina."""
    ends = [
        (round(200 + 600 * np.cos(turn)), round(325 + 600 * np.sin(turn))) for turn in np.arange(0, 6, 0.5)
    ]
    y, x = np.indices((650, 650))
    fov = np.hypot(x - 325, y - 325) < 324
    vessels = strokes(*(((200, 325), end) for end in ends), width=4, size=650) & fov
    light = np.exp(darkened(vessels)) * (1.5 + 0.6 * (np.hypot(x - 200, y - 325) < 45))
    light += np.random.default_rng(0).normal(0, 1.5, light.shape)
    image = (light[..., None] * (1.9, 1, 0.4) * fov[..., None]).clip(0, 255).astype(np.uint8)
    return Case("spokes", image, fov, {"vessels": vessels})


def dice(segmenter, case):
    found = segmenter.segment(case.photo) >= segmenter.threshold()
    return score(found, case.masks["vessels"], case.fov, metrics=["dice"])["dice"]


@given(st.floats(1, 4))
def test_the_separable_laplacian_is_scipys(sigma):
    channel = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(60, 60)), (0, 0), 2)
    expected = sigma**2 * gaussian_laplace(channel, sigma, mode="mirror", truncate=6)
    assert np.allclose(laplacian_of_gaussian(channel, sigma), expected, atol=0.02 * np.abs(expected).max())


@given(st.floats(0.5, 5))
def test_brightness_alone_has_no_laplacian(sigma):
    assert np.abs(laplacian_of_gaussian(np.full((20, 20), 200.0), sigma)).max() < 1e-9


def test_a_dark_line_is_a_candidate_and_a_bright_one_is_not():
    line = strokes(((20, 100), (180, 100)), width=4)
    assert candidates_of(darkened(line)).mask[100, 30:170].all()
    assert not candidates_of(-darkened(line)).mask[100, 30:170].any()


def test_a_wide_vessel_with_a_central_reflex_is_not_hollow():
    ends = (20, 100), (180, 100)
    channel = darkened(strokes(ends, width=8)) + 0.3 * cv2.GaussianBlur(np.float32(strokes(ends)), (0, 0), 1)
    assert candidates_of(channel).mask[97:104, 40:160].all()


def test_features_measure_a_line():
    channel = darkened(strokes(((40, 100), (160, 100)), width=4))
    candidates = candidates_of(channel)
    (row,) = measure(channel, candidates, (0, 100))
    found = dict(zip(FEATURES, row, strict=True))
    assert np.expm1(found["length"]) == pytest.approx(120, abs=5)
    assert np.exp(found["width"]) == pytest.approx(candidates.mask[:, 100].sum(), abs=0.5)
    assert found["width_sd"] < 0.1
    assert min(found["inner"], found["outer"]) > 1
    assert (found["near_distance"], found["far_distance"]) == pytest.approx((0.2, 0.8), abs=0.02)


def test_daughters_of_v_are_2v_and_2v_plus_1():
    fork = ((10, 100), (60, 100)), ((60, 100), (100, 60)), ((60, 100), (100, 140))
    numbers = tracked(*fork, ((100, 140), (150, 140)), ((100, 140), (100, 190)))
    assert numbers[60, 100] == (1, 1)
    assert {numbers[100, 60], numbers[100, 140]} == {(1, 2), (1, 3)}
    v = numbers[100, 140][1]
    assert {numbers[150, 140], numbers[100, 190]} == {(1, 2 * v), (1, 2 * v + 1)}


def test_a_vessel_runs_straight_through_a_crossing():
    numbers = tracked(((10, 100), (190, 100)), ((40, 40), (160, 160)))
    assert numbers[190, 100] == (1, 1)
    assert numbers[160, 160] == (2, 1)


@pytest.mark.parametrize(("gap", "tree"), [(20, 1), (19, 2)])
def test_gaps_close_up_to_the_limit(gap, tree):
    assert tracked(((10, 100), (80, 100)), ((100, 100), (190, 100)), gap=gap)[190, 100] == (tree, 1)


@given(st.integers(0, 2**16), st.floats(0, 40))
def test_any_skeleton_becomes_a_forest_of_binary_trees(seed, gap):
    rng = np.random.default_rng(seed)
    segments = split_segments(thin(cv2.GaussianBlur(rng.normal(size=(80, 80)), (0, 0), 1.5) > 0))
    accepted = rng.random(len(segments)) < 0.8
    branches = track(segments, accepted, (10, 40), gap)
    assert sorted(branch.segment for branch in branches) == np.flatnonzero(accepted).tolist()
    for place, branch in enumerate(branches):
        if parent := branch.parent:
            assert any(parent is earlier for earlier in branches[:place])
            assert branch.tree == parent.tree
            assert branch.number in (parent.number, 2 * parent.number, 2 * parent.number + 1)


def test_a_rejected_piece_inside_a_closed_gap_is_restored():
    spurs = ((92, 100), (92, 60)), ((108, 100), (108, 140))
    candidates = candidates_of(darkened(strokes(((5, 100), (195, 100)), *spurs, width=3)))
    chances = np.where(candidates.segments.lengths > 60, 0.9, 0.1)
    joined, apart = (
        fill_trees(candidates, chances, track(candidates.segments, chances > 0.5, (0, 100), gap))[100, 100]
        for gap in (20, 0)
    )
    assert apart < 0.2 < 0.8 < joined


@pytest.mark.parametrize("zoom", [0.6, 1, 2.5])
def test_shipped_weights_work_at_any_resolution(eye, zoom):
    fov, vessels = (
        cv2.resize(np.float32(m), None, fx=zoom, fy=zoom) > 0.5 for m in (eye.fov, eye.masks["vessels"])
    )
    image = cv2.resize(eye.image, None, fx=zoom, fy=zoom)
    assert dice(LogAnn(), Case("zoomed", image, fov, {"vessels": vessels})) > 0.8


def test_trees_label_exactly_the_vessel_pixels(eye):
    segmenter = LogAnn()
    vessels = segmenter.analyse(eye.photo)
    assert np.array_equal(vessels.scores, segmenter.segment(eye.photo))
    assert np.array_equal(vessels.trees > 0, vessels.scores >= segmenter.threshold())
    assert set(np.unique(vessels.trees)) <= {0} | {branch.tree for branch in vessels.branches}
    assert vessels.disc == pytest.approx((200, 325), abs=15)


@pytest.mark.parametrize("shape", [(1, 1), (2, 300), (120, 90)])
@pytest.mark.parametrize("level", [0, 255])
def test_a_blank_picture_has_no_vessels(shape, level):
    vessels = LogAnn().analyse(Photo("blank", np.full((*shape, 3), level, np.uint8), np.ones(shape, bool)))
    assert np.array_equal(vessels.scores, np.zeros(shape))
    assert not vessels.branches


def test_training_repeats_and_its_file_works(eye, tmp_path):
    first, second = (LogAnn().train([eye], Training(seed=3)) for _ in range(2))
    assert np.array_equal(first.arrays["hidden"], second.arrays["hidden"])
    assert first.arrays["hidden"].shape == (7, 20)
    first.save(tmp_path / "spokes.model")
    trained = LogAnn(weights=str(tmp_path / "spokes.model"))
    assert trained.seen() == {eye.fingerprint}
    assert dice(trained, eye) > 0.9


def test_a_model_keeps_its_scales_unless_the_user_names_others(eye, tmp_path):
    LogAnn(coarse_sigma=2).train([eye], Training()).save(path := tmp_path / "narrow.model")
    unset, same, other = (LogAnn(str(path), coarse_sigma=sigma).segment(eye.photo) for sigma in (None, 2, 3))
    assert np.array_equal(unset, same)
    assert not np.array_equal(unset, other)


def test_training_without_labelled_vessels_is_refused(eye):
    with pytest.raises(InputError, match="label files"):
        LogAnn().train([Case("bare", eye.image, eye.fov, {"vessels": np.zeros_like(eye.fov)})], Training())


def test_segmenting_does_not_import_scikit_learn():
    script = (
        "import sys, numpy as np; from fundusbench.core.case import Photo;"
        "from fundusbench.segmenters.log_ann import LogAnn;"
        "image = np.random.default_rng(0).integers(255, size=(99, 99, 3), dtype=np.uint8);"
        "LogAnn().segment(Photo('a', image, np.ones((99, 99), bool))); print('sklearn' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_it_reaches_the_paper_on_stare(data):
    train, test = (
        Stare(root=str(data / "STARE"), split=name).open(Request(None)) for name in ("train", "test")
    )
    segmenter = LogAnn()
    segmenter.model = segmenter.train(train, Training())
    names = ["sensitivity", "specificity", "accuracy"]
    rows = [
        score(segmenter.segment(case.photo) >= segmenter.threshold(), case.masks["vessels"], case.fov, names)
        for case in (test[index] for index in range(len(test)))
    ]
    assert (np.mean([[row[name] for name in names] for row in rows], axis=0) >= (0.6306, 0.985, 0.9478)).all()
