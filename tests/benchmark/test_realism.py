import json
import shutil
from unittest.mock import MagicMock

import pytest

from fundusbench.benchmark import cli
from fundusbench.benchmark.config.composition import compose
from fundusbench.benchmark.evaluation.cache import Cache
from fundusbench.benchmark.studies.realism.keys import RealismConfig
from fundusbench.benchmark.studies.realism.panel import choose_panel
from fundusbench.benchmark.studies.realism.sets import open_real_sets
from fundusbench.benchmark.studies.realism.shared_planes import sharing_planes
from fundusbench.benchmark.tables import read_csv
from fundusbench.benchmark.tracking import recording
from fundusbench.core.image_files import read_mask, write_png
from fundusbench.generators.phantom import Phantom
from fundusbench.segmenters.unet import UNet, views

WIDTH = 256
IDS = ["=a", "<b>x", "c", "d", "e"]

MODELS = """
import os
import numpy as np

def dark(image, weights):
    share = open(weights).read()
    if share == "crash":
        os._exit(3)
    return image[..., 1] < np.quantile(image[..., 1], float(share))
"""


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    """Phantoms that stand in for photographs: three to judge, and two to train on."""
    root = tmp_path_factory.mktemp("clinic")
    for index, name in enumerate(IDS):
        case = Phantom(width=WIDTH).make(0, index)
        for folder, array in (("images", case.image), ("vessels", case.masks["traced"]), ("fov", case.fov)):
            write_png(root / folder / f"{name}.png", array)
    rows = [f"{name},{'test' if index < 3 else 'train'}" for index, name in enumerate(IDS)]
    (root / "splits.csv").write_text("\n".join(["case,split", *rows]))
    return root


@pytest.fixture
def logged(monkeypatch):
    """The runs that would go to MLflow, whose own tests are elsewhere and slow."""
    entries = []
    tracker = MagicMock()
    tracker().__enter__().finish.side_effect = lambda entry, out: entries.append(entry)
    monkeypatch.setattr(recording, "Tracker", tracker)
    return entries


@pytest.fixture
def realism(clinic, tmp_path, logged):
    def run(*words, status=0):
        out = tmp_path / f"out{len(logged)}"
        line = ["realism", f"dataset.root={clinic}", "n=3", "workers=1", f"out={out}", *words]
        assert cli.main(line) == status
        return out, json.loads((out / "realism.json").read_text())

    return run


def config_for(clinic, *words):
    return compose(RealismConfig, [f"dataset.root={clinic}", *words])


def test_phantoms_against_themselves_differ_in_nothing(realism, logged):
    out, found = realism("dataset.split=test", "thesis=true")
    assert found["width"] == WIDTH
    assert found["appearance"]["mean_gap"] == pytest.approx(0, abs=1e-6)
    assert found["noise"]["evar"]["difference"] == pytest.approx(0, abs=1e-9)
    assert found["detection"]["soares"]["fpr"]["difference"] == pytest.approx(0, abs=1e-9)
    page = (out / "report.html").read_text()
    assert "0.3809" in page and "&lt;b&gt;x" in page and "<b>x" not in page
    assert logged[0].photos and logged[0].metrics["noise.evar.real"] == found["noise"]["evar"]["real"]
    assert len(logged[0].metrics) < 20
    opening = page.partition("</dl>")[0]
    assert "given atlas" not in page and "the built-in HRF atlas against 3 photographs in clinic" in opening
    assert "matches its real score closely" in opening and "0.000 (95% interval -0." in opening


def test_a_difference_is_named_and_a_threshold_is_used(realism, capsys):
    _, found = realism(
        "dataset.split=test", "parts=appearance,detection", "generator.camera.noise=8", "threshold=0"
    )
    assert found["detection"]["soares (yours)"]["sensitivity"]["real"] == 1
    assert found["appearance"]["measures"]["texture_g_pixel"]["gap"] > 3
    assert "SD higher" in capsys.readouterr().out


def test_the_training_images_set_a_ceiling_for_appearance(realism):
    out, found = realism("parts=appearance,foretelling", "panel=frangi")
    own, ceiling = found["appearance"], found["appearance"]["ceiling"]
    assert ceiling["measured"] == own["measured"] == own["alike"] > ceiling["alike"]
    assert ceiling["measures"]["colour_g"]["real"] == own["measures"]["colour_g"]["real"]
    assert "frangi learned from them" in (page := (out / "report.html").read_text())
    assert "training images in the phantoms" in page


def test_the_verdict_leads_and_says_only_what_was_seen(realism):
    out, found = realism("parts=foretelling", "panel=frangi,line", "retrain=false", "generator.camera.blur=3")
    page, gap = (out / "report.html").read_text(), found["foretelling"]["traced"]["mean_gap"]
    interval = "95% interval {:.3f} to {:.3f}".format(*gap["ci"])
    assert f"poorly: a segmenter&#39;s Dice is off by {gap['value']:.3f} on average ({interval})" in page
    assert "No segmenter here is known to have learned from them" in page
    assert "1 is the same order" in page


def test_a_store_is_reused_until_a_label_changes(realism, clinic, tmp_path, monkeypatch):
    root = shutil.copytree(clinic, tmp_path / "copy")
    words = [f"dataset.root={root}", "parts=foretelling,curves", "panel=frangi,line", "curves.panel=line"]
    words += ["curves.blur=0.5", "curves.noise=[]", f"store={tmp_path / 'store'}"]
    _, first = realism(*words)
    assert (set(first["cases"]["real"]), first["cases"]["training"]) == (set(IDS[:3]), IDS[3:])
    assert first["foretelling"]["traced"]["mean_gap"]["value"] == pytest.approx(0, abs=1e-9)
    assert first["notices"] == []

    segmented, add = [], Cache.add
    monkeypatch.setattr(Cache, "add", lambda *given: segmented.append(given[2].case) or add(*given))
    labels = root / "vessels" / "c.png"
    write_png(labels, read_mask(labels)[::-1])
    _, second = realism(*words)
    assert set(segmented) == {"c"}
    assert second["foretelling"]["traced"]["gaps"]["line"]["value"] > 0
    assert second["foretelling"]["ceiling"]["dice"] == first["foretelling"]["ceiling"]["dice"]


def test_checkpoints_are_ranked_and_a_crash_scores_the_worst(realism, tmp_path):
    (tmp_path / "models.py").write_text(MODELS)
    for name in ("0.5", "0.9", "crash"):
        (tmp_path / name).write_text(name)
    checkpoints = ",".join(str(tmp_path / name) for name in ("0.5", "0.9", "crash"))
    words = ["segmenter=python", f"segmenter.call={tmp_path}/models.py:dark", f"checkpoints={checkpoints}"]
    out, found = realism(*words, "parts=variants", "variants=[]", "photographs=2", "n=2", status=1)
    assert found["variants"]["dice"]["real"]["means"]["python (crash)"] == 0
    assert found["variants"]["dice"]["traced"]["tau"]["value"] == 1
    assert "python (crash) failed" in found["notices"][0]
    assert set(read_csv(out / "scores.csv").dropna(subset="failure")["segmenter"]) == {"python (crash)"}


def test_unets_learn_from_each_source_and_a_leak_is_said(realism):
    pytest.importorskip("torch")
    recipe = ["unet.steps=4", "unet.width=4", "unet.depth=2", "unet.diameter=128", "unet.patch=32"]
    training = ["training.n=2", "training.seeds=2", "training.atlases=fitted"]
    _, found = realism("parts=variants,training", "variants=dice", "dataset.split=all", *recipe, *training)
    assert list(found["variants"]["dice"]["real"]["means"]) == ["unet", "unet (dice)"]
    assert found["training"]["real labels"]["by_seed"][0] == pytest.approx(
        found["variants"]["dice"]["real"]["means"]["unet"]
    )
    assert len(found["training"]["phantoms, fitted atlas"]["by_seed"]) == 2
    assert "2 of the 5 photographs (d, e) were already seen by the fitted atlas" in found["notices"][0]


def test_a_smaller_width_shrinks_the_photographs_and_keeps_their_fingerprints(clinic):
    whole, shrunk = (open_real_sets(config_for(clinic, *words)) for words in ([], ["generator.width=128"]))
    assert shrunk.test[0].masks["vessels"].shape[1] == 128
    assert shrunk.test[0].fingerprint == whole.test[0].fingerprint
    assert "shrunk" in shrunk.notices[0]


def test_the_users_segmenter_joins_the_panel(clinic):
    config = config_for(clinic, "parts=foretelling", "panel=line", "segmenter=line", "segmenter.diameter=300")
    assert choose_panel(config).parts == {"foretelling": ["line", "line (yours)"]}


def test_without_retraining_the_panel_takes_the_shipped_unet(clinic):
    unet = choose_panel(config_for(clinic, "parts=foretelling", "retrain=false")).segmenters["unet"]
    unet.check(IDS)
    assert unet.weights_path == unet.shipped


@pytest.mark.parametrize(
    "name", ["foretell_hrf", "foretell_stare", "foretell_folder", "foretell_quick", "fiorini_chapter4"]
)
def test_each_experiment_is_a_valid_config(name):
    config = compose(RealismConfig, [f"experiment={name}"])
    config.check()
    assert choose_panel(config).segmenters


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("parts=foreteling", "foretelling"),
        ("dataset=phantoms", "needs real images"),
        ("atlases=fitted generator.atlas=x", "does not use it"),
        ("parts=variants retrain=false", "must be trained"),
        ("generator.width=512", "256 pixels wide"),
        ("parts=foretelling train_on.colour=red", "no key colour"),
    ],
)
def test_a_wrong_key_is_refused_before_any_work(clinic, tmp_path, capsys, words, message):
    root = [] if "dataset=" in words else [f"dataset.root={clinic}"]
    assert cli.main(["realism", *root, f"out={tmp_path / 'out'}", *words.split()]) != 0
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_foretelling_needs_splits(clinic, tmp_path, capsys):
    root = shutil.copytree(clinic, tmp_path / "copy", ignore=shutil.ignore_patterns("splits.csv"))
    assert cli.main(["realism", f"dataset.root={root}", "parts=foretelling"]) != 0
    assert "Add a splits.csv" in capsys.readouterr().err


def test_unets_share_their_input_and_keep_their_scores(monkeypatch):
    first, second = (Phantom(width=WIDTH).make(0, index).photo for index in range(2))
    expected = [UNet().segment(photo) for photo in (first, first, second)]
    monkeypatch.setattr(views, "contrast_planes", made := MagicMock(wraps=views.contrast_planes))
    for photo, scores in zip((first, first, second), expected, strict=True):
        assert (sharing_planes(UNet()).segment(photo) == scores).all()
    assert made.call_count == 2 * 2  # photographs times working sizes
