"""What users stored with an earlier release must open, and a generator version must keep its phantoms."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest

import fundusbench
from fundusbench.benchmark.datasets.folder import Folder
from fundusbench.benchmark.evaluation.result import Result
from fundusbench.core.archive import load_archive
from fundusbench.core.image_files import read_photo
from fundusbench.core.roles import Request
from fundusbench.generators.atlas import BUILT_IN, Atlas
from fundusbench.generators.phantom import VERSION, Phantom
from fundusbench.generators.traits import TRAITS, WIDTH_QUANTILES

STORED = Path(__file__).parent / "fixtures" / "0.1.0"
SCRIPT = runpy.run_path(str(Path(__file__).parents[1] / "scripts" / "write_fingerprints.py"))


@pytest.mark.parametrize("preset", SCRIPT["PRESETS"])
def test_phantoms_do_not_change_within_a_generator_version(preset):
    recorded = json.loads((SCRIPT["FOLDER"] / f"{VERSION}.json").read_text())[preset]
    assert SCRIPT["fingerprint"](preset) == pytest.approx(recorded, abs=0.3)


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0", "0.4.0", "0.5.0"])
def test_a_stored_atlas_gives_phantoms(release):
    phantom = Phantom(atlas=str(STORED.with_name(release) / "small.atlas"))
    case = phantom.make(0, 0)
    assert any("earlier generator" in notice for notice in phantom.notices()) == (release < "0.5")
    assert case.image.shape == (200, 300, 3) and 0.03 < case.masks["vessels"].mean() < 0.3


def test_an_atlas_of_format_1_keeps_its_numbers_and_is_saved_whole(tmp_path):
    atlas, (header, old) = (
        Atlas.load(STORED / "small.atlas"),
        load_archive(STORED / "small.atlas", "atlas", 1),
    )
    today = Atlas.load(BUILT_IN).traits
    assert {key: rows.shape[1:] for key, rows in atlas.traits.items()} == {
        key: rows.shape[1:] for key, rows in today.items()
    }
    for key in ("field", "texture", "lesions", "noise", "disc_gain", "length"):
        assert np.array_equal(atlas.traits[key], old[f"traits/{key}"])
    assert atlas.traits["widths"][:, WIDTH_QUANTILES.index(0.5)] == pytest.approx(old["traits/widths"][:, 2])
    assert atlas.seen == header["seen"]

    atlas.save(tmp_path / "again.atlas")
    images = [
        Phantom(atlas=str(path)).make(0, 0).image
        for path in (STORED / "small.atlas", tmp_path / "again.atlas")
    ]
    assert np.array_equal(*images)


def test_an_atlas_written_before_a_trait_existed_takes_its_usual_value(tmp_path):
    atlas = Atlas.load(BUILT_IN)
    del atlas.traits["waver"], atlas.traits["pen"]
    atlas.save(tmp_path / "older.atlas")
    traits = Phantom(atlas=str(tmp_path / "older.atlas"), width=200).make(0, 0).record["traits"]
    assert traits["waver"] == pytest.approx(TRAITS["waver"].usual)
    assert traits["pen"] == pytest.approx(TRAITS["pen"].usual)


def test_a_stored_model_segments():
    case = Phantom().make(0, 0)
    scores = fundusbench.segment(
        case.image, case.fov, overrides=[f"segmenter.weights={STORED / 'log_ann.model'}"]
    )
    assert fundusbench.score(scores, case.masks["vessels"], case.fov, metrics=["dice"])["dice"] > 0.5


def test_a_stored_unet_gives_the_scores_that_it_gave():
    folder, image = STORED.with_name("0.3.0"), read_photo(STORED / "phantoms" / "images" / "0000.png")
    keys = ["segmenter=unet", f"segmenter.weights={folder / 'unet.model'}"]
    scores = fundusbench.segment(image, image.max(axis=2) > 20, keys)
    assert scores[::2, ::2] == pytest.approx(np.load(folder / "unet-scores.npy"), abs=1e-3)


def test_a_stored_phantom_set_and_its_result_open_whole():
    case = Folder(root=str(STORED / "phantoms")).open(Request(Phantom()))[0]
    assert {"vessels", "arteries", "traced", "cup", "drusen"} <= case.masks.keys()
    assert case.record["graph"]["branches"] and case.landmarks and case.maps["width"].any()

    result = Result.load(str(STORED / "result"))
    dice = fundusbench.score(result.prediction(case.id), case.masks["vessels"], case.fov, metrics=["dice"])[
        "dice"
    ]
    assert (
        dice
        == pytest.approx(result.cases["dice"][0])
        == pytest.approx(result.summary["metrics"]["dice"]["mean"])
    )
