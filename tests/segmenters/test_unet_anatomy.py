"""The U-Net's arteries, veins, disc, cup and fovea."""

import math
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

import fundusbench
from fundusbench.core.case import Photo
from fundusbench.core.errors import InputError
from fundusbench.core.label_codings import split_av
from fundusbench.core.picture import Picture
from fundusbench.core.scale import Scale
from fundusbench.segmenters.unet import UNet
from fundusbench.segmenters.unet.anatomy import CROSSINGS, Anatomy
from fundusbench.segmenters.unet.landmarks import disc_circle
from fundusbench.segmenters.unet.pieces import Pieces
from fundusbench.segmenters.unet.planes import compress
from fundusbench.segmenters.unet.views import View


@pytest.fixture(scope="module")
def eye():
    return next(fundusbench.generate(1, overrides=["generator=healthy"]))


def segment(photo, target):
    segmenter = UNet()
    segmenter.aim(target)
    segmenter.check([photo.id])
    return segmenter.segment(photo) >= segmenter.threshold()


def accuracy(found, masks):
    """Of the found pixels that are of one kind, the share that were given that kind alone."""
    truth = np.stack([masks["arteries"], masks["veins"]])
    return (found == truth).all(axis=0)[found.any(axis=0) & (truth.sum(axis=0) == 1)].mean()


def test_the_kinds_share_out_the_vessels(eye):
    kinds = segment(eye.photo, "av")
    assert np.array_equal(kinds.any(axis=0), segment(eye.photo, "vessels"))
    assert np.array_equal(kinds[1], segment(eye.photo, "veins"))
    assert accuracy(kinds, eye.masks) > 0.85


def test_a_crossing_is_of_both_kinds(eye):
    both, crossings = segment(eye.photo, "av").all(axis=0), eye.masks["arteries"] & eye.masks["veins"]
    assert fundusbench.score(both, crossings, eye.fov, ["dice"])["dice"] > 0.35


@pytest.mark.parametrize(("side", "diameter"), [(100, 80), (360, 120), (900, 140)])
def test_the_second_view_follows_the_photograph_and_is_turned_back(side, diameter):
    image = np.random.default_rng(0).integers(50, 200, (side, side, 3), np.uint8)
    fov = np.hypot(*(np.indices((side, side)) - (side - 1) / 2)) < side / 2
    second = View(Photo("a", image, fov), 100).second
    assert second.turned and second.diameter == pytest.approx(diameter, abs=1)
    assert np.array_equal(second.scores(lambda planes: planes), compress(second.planes)[..., 0].clip(0, 1))


def test_a_model_without_the_network_for_crossings_still_gives_kinds(eye):
    model = UNet().model
    older = replace(model, arrays={name: each for name, each in model.arrays.items() if name != CROSSINGS})
    assert accuracy(Anatomy(older, eye.photo).kinds >= model.threshold, eye.masks) > 0.8


def test_the_kinds_carry_over_to_photographs(data):
    keys = ["dataset=hrf", f"dataset.root={data / 'HRF'}", "dataset.split=train"]
    values = []
    for case in fundusbench.generate(3, overrides=keys):
        labels = split_av(Picture.read(data / "reference" / "hrf-av" / f"{case.id}_AVmanual.png"))
        values.append(accuracy(segment(case.photo, "av"), labels))
    assert np.mean(values) > 0.85


def test_the_disc_cup_and_fovea_are_found(eye):
    disc, cup = segment(eye.photo, "disc_cup")
    assert fundusbench.score(disc, eye.masks["disc"], eye.fov, ["dice"])["dice"] > 0.85
    assert cup.any() and not (cup & ~disc).any()
    found, true = UNet().anatomy(eye.photo).landmarks, eye.landmarks
    assert math.dist(found.disc, true.disc) < true.disc_radius / 4
    assert math.dist(found.fovea, true.fovea) < true.disc_radius / 2


@pytest.mark.parametrize("degrees", [0, 35, 90])
def test_a_tilted_disc_keeps_its_radius(degrees):
    scale = Scale.of(np.ones((512, 512), bool), 256)
    oval = cv2.ellipse(np.zeros(scale.fov.shape, np.uint8), (80, 90), (30, 22), degrees, 0, 360, 1, -1)
    assert disc_circle(oval.astype(np.float32), scale).radius * scale.factor == pytest.approx(30.5, abs=0.5)


@pytest.mark.parametrize("shape", [(1, 1), (9, 200), (64, 64)])
def test_a_blank_picture_has_no_anatomy(shape):
    found = UNet().anatomy(Photo("a", np.zeros((*shape, 3), np.uint8), np.ones(shape, bool)))
    assert found.kinds.shape == found.disc_cup.shape == (2, *shape)
    assert found.landmarks is None


def test_a_model_of_vessels_alone_is_refused_for_their_kinds():
    segmenter = UNet(weights=str(Path(__file__).parents[1] / "fixtures" / "0.3.0" / "unet.model"))
    segmenter.aim("av")
    with pytest.raises(InputError, match="target=all"):
        segmenter.check(["a"])


@pytest.mark.parametrize("seed", range(5))
def test_any_mask_gives_a_whole_graph(seed):
    rng = np.random.default_rng(seed)
    mask = cv2.GaussianBlur(rng.normal(size=(90, 120)), (0, 0), 0.3 + seed) > 0.02
    pieces = Pieces.of(mask, mask.astype(np.float32), np.zeros((90, 120, 3), np.float32), 768)
    assert np.isfinite(pieces.features).all() and np.isfinite(pieces.links).all()
    assert pieces.neighbours.max() < len(pieces.widths) and pieces.owners.max() < len(pieces.widths)
