"""Twins, and what every phantom promises."""

import json
import pickle
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fundusbench.core.case import LESION_KINDS
from fundusbench.core.errors import InputError
from fundusbench.core.knobs import check_knobs, knob_files, walk_knobs
from fundusbench.generators.aim import Aim
from fundusbench.generators.atlas import BUILT_IN, Atlas
from fundusbench.generators.background import Background
from fundusbench.generators.camera import Camera
from fundusbench.generators.disc import Disc
from fundusbench.generators.lesions import Lesions
from fundusbench.generators.phantom import Phantom
from fundusbench.generators.preview import Preview
from fundusbench.generators.vessels import Vessels

SMALL = Phantom(width=320)
seeds = st.integers(0, 10_000)


def dice(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum())


def test_a_case_is_the_same_bytes_in_another_process_s_copy():
    assert np.array_equal(SMALL.make(3, 7).image, pickle.loads(pickle.dumps(SMALL)).make(3, 7).image)


def test_a_camera_s_name_is_no_path_even_beside_a_folder_of_that_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "chase").mkdir()
    (tmp_path / "chase" / "eye.png").touch()
    chase = Phantom(atlas="chase", width=200)
    assert chase.make(0, 0).image.shape == (192, 200, 3) and not knob_files(chase)
    assert Phantom(atlas="hrf").identity() == Phantom().identity() != chase.identity()
    with pytest.raises(InputError, match="hrf, fives, chase"):
        Phantom(atlas="stare").make(0, 0)


def test_seed_index_and_split_each_give_another_eye():
    eyes = [
        SMALL.make(*key).fingerprint
        for key in [(0, 0, "test"), (1, 0, "test"), (0, 1, "test"), (0, 0, "train")]
    ]
    assert len(set(eyes)) == 4


@pytest.mark.parametrize(
    "change",
    [
        {"camera": Camera(noise=5, blur=1, haze=0.3)},
        {"vessels": Vessels(contrast=0.5)},
        {"lesions": Lesions(severity=0.8)},
        {"background": Background(redraw=1)},
        {"disc": Disc(cdr=0.9)},
    ],
)
def test_other_stages_change_the_picture_and_move_no_vessel(change):
    plain, twin = SMALL.make(0, 2), replace(SMALL, **change).make(0, 2)
    assert not np.array_equal(plain.image, twin.image)
    for name in ("vessels", "arteries", "traced"):
        assert np.array_equal(plain.masks[name], twin.masks[name])


@pytest.mark.parametrize(("kind", "other"), [("artery", "veins"), ("vein", "arteries")])
def test_one_kind_s_calibre_scales_its_widths_and_nothing_else(kind, other):
    plain, twin = (
        replace(SMALL, vessels=Vessels(**{f"{kind}_calibre": factor})).make(0, 2) for factor in (1, 0.8)
    )
    branches = (case.record["graph"]["branches"] for case in (plain, twin))
    for before, after in zip(*branches, strict=True):
        assert np.array_equal(before["points"], after["points"])
        assert np.array_equal(before["contrast"], after["contrast"])
        factor = 0.8 if before["kind"] == kind else 1
        assert after["radii"] == pytest.approx(factor * before["radii"], abs=2e-4)
    assert np.array_equal(plain.masks[other], twin.masks[other])
    assert {key for key, value in plain.parameters.items() if twin.parameters[key] != value} == {
        f"vessels.{kind}_calibre"
    }


@settings(max_examples=4)
@given(seeds)
def test_geometry_is_the_same_at_any_size(seed):
    small, large = (Phantom(width=width).make(seed, 0) for width in (300, 900))
    for ours, theirs in zip(
        small.record["graph"]["branches"], large.record["graph"]["branches"], strict=True
    ):
        assert np.allclose((ours["points"] + 0.5) * 3, theirs["points"] + 0.5, atol=0.1)


@settings(max_examples=12)
@given(seeds, st.integers(64, 500), st.sampled_from(["atlas", "macula", "disc"]), st.floats(25, 60))
def test_truth_lies_in_the_field_and_agrees_with_itself(seed, width, centre, field):
    case = Phantom(width=width, view=Aim(centre=centre, field=field), lesions=Lesions(severity=0.5)).make(
        seed, 0
    )
    masks = case.masks
    assert case.image.dtype == np.uint8 and case.image.shape == (*case.fov.shape, 3)
    assert not any((mask & ~case.fov).any() for mask in masks.values())
    assert np.array_equal(masks["vessels"], masks["arteries"] | masks["veins"])
    assert np.array_equal(masks["vessels"], case.maps["width"] > 0)
    assert not (masks["centrelines"] & ~masks["vessels"]).any()
    assert not (masks["cup"] & ~masks["disc"]).any()


def test_left_and_right_eyes_mirror_each_other():
    left, right = (replace(SMALL, width=600, view=Aim(side=side)).make(0, 0) for side in ("left", "right"))
    assert (left.landmarks.side, right.landmarks.side) == ("left", "right")
    shift = round(left.landmarks.disc[0] - (599 - right.landmarks.disc[0]))
    assert dice(left.masks["disc"], np.roll(right.masks["disc"][:, ::-1], shift, axis=1)) > 0.95


def test_the_thesis_s_disc_has_the_red_of_table_3_6():
    case = Phantom(width=600, disc=Disc(thesis=True, atrophy=0)).make(0, 0)
    assert np.median(case.image[case.masks["cup"] & ~case.masks["vessels"], 0]) == pytest.approx(250, abs=12)


def test_the_disc_goes_where_it_is_put():
    case = replace(SMALL, view=Aim(disc_x=0.7, disc_y=0.4)).make(0, 0)
    rows, columns = np.nonzero(case.masks["disc"])
    assert (columns.mean() / 320, rows.mean() / len(case.fov)) == pytest.approx((0.7, 0.4), abs=0.01)


@settings(max_examples=6)
@given(seeds, st.floats(0.15, 0.9))
def test_the_cup_ratio_follows_its_knob(seed, cdr):
    case = Phantom(width=700, view=Aim(centre="disc", field=25), disc=Disc(cdr=cdr)).make(seed, 0)
    cup, disc = (case.masks[name].any(axis=1).sum() for name in ("cup", "disc"))
    assert cup / disc == pytest.approx(cdr, abs=0.03)


@pytest.mark.parametrize("kind", LESION_KINDS)
def test_a_lesion_s_mask_grows_with_severity_and_marks_what_changed(kind):
    none, mild, severe = (
        Phantom(width=600, lesions=Lesions(severity=0, **{kind: severity})).make(0, 1)
        for severity in (0, 0.5, 1)
    )
    assert not any(none.masks[name].any() for name in LESION_KINDS)
    assert 0 < mild.masks[kind].sum() < severe.masks[kind].sum()
    assert not (mild.masks[kind] & ~severe.masks[kind]).any()
    change = np.abs(severe.image.astype(int) - none.image).max(axis=2)
    assert change[severe.masks[kind]].mean() > 5 * change[~severe.masks[kind]].mean()


def test_no_vessel_is_rendered_without_a_label():
    def without_halo(phantom):
        eye = phantom.draw(0, 0)
        eye.traits["halo"] = 0.0
        return phantom.render(eye, "eye")

    case, bare = (without_halo(Phantom(width=600, vessels=Vessels(contrast=contrast))) for contrast in (1, 0))
    darkened = bare.image[..., 1].astype(int) - case.image[..., 1] > 3
    near = cv2.dilate(case.masks["vessels"].astype(np.uint8), np.ones((5, 5), np.uint8)) > 0
    inner = cv2.erode(case.fov.astype(np.uint8), np.ones((7, 7), np.uint8), borderValue=0) > 0
    assert darkened.sum() > 1000
    assert not (darkened & inner & ~near & ~case.masks["disc"]).any()


def test_the_simulated_tracing_errs_about_as_much_as_a_person():
    cases = [Phantom().make(0, index) for index in range(4)]
    assert 0.74 < np.mean([dice(case.masks["traced"], case.masks["vessels"]) for case in cases]) < 0.93


def test_a_range_is_drawn_per_case_and_recorded():
    drawn = [
        replace(SMALL, camera=Camera(noise=[2, 6])).make(0, i).parameters["camera.noise"] for i in range(4)
    ]
    assert len(set(drawn)) == 4 and all(2 <= value <= 6 for value in drawn)


def test_the_record_is_json():
    record = json.loads(json.dumps(SMALL.make(0, 0).record, default=np.ndarray.tolist, allow_nan=False))
    assert record["graph"]["branches"] and record["landmarks"]["side"] in ("left", "right")


def test_every_drawn_knob_has_help_unit_and_range_and_works_at_both_ends():
    for key, meaning, _ in walk_knobs(SMALL):
        assert meaning.help
        if not meaning.drawn:
            continue
        assert meaning.unit and meaning.bounds, key
        for end in meaning.bounds:
            slot, _, name = key.rpartition(".")
            change = {slot: replace(getattr(SMALL, slot), **{name: end})} if slot else {name: end}
            assert replace(SMALL, width=96, **change).make(0, 0).image.any(), key


@pytest.mark.parametrize("value", [-1, [4, 2], [1, 2, 3], "loud", True])
def test_a_wrong_knob_is_refused_by_name(value):
    with pytest.raises(InputError, match=r"camera\.noise"):
        check_knobs(Phantom(camera=Camera(noise=value)))


def test_the_preview_gives_the_same_bytes_after_any_change():
    preview = Preview()
    for change in (
        {},
        {"camera": Camera(noise=3)},
        {"disc": Disc(cdr=0.8)},
        {"vessels": Vessels(redraw=1)},
        {},
    ):
        phantom = replace(SMALL, **change)
        shown, made = preview.make(phantom, 0, 1), phantom.make(0, 1)
        assert np.array_equal(shown.image, made.image)
        assert np.array_equal(shown.masks["traced"], made.masks["traced"])


def test_an_atlas_that_missed_its_check_says_so_in_every_run(tmp_path):
    assert Phantom(atlas="chase").notices() == []
    atlas = Atlas.load(BUILT_IN)
    atlas.notes["check"]["verdict"] = "Use this atlas with care."
    atlas.save(path := tmp_path / "doubtful.atlas")
    assert "use it with care" in Phantom(atlas=str(path)).notices()[0]
