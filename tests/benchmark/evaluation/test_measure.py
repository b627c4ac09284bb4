"""`fundusbench measure`, on folders of phantoms without their labels."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from skimage import data

import fundusbench
from fundusbench.benchmark import cli
from fundusbench.benchmark.studies.measure import agreement
from fundusbench.benchmark.tables import read_csv
from fundusbench.core.image_files import write_png


@pytest.fixture(scope="module")
def eye():
    return next(fundusbench.generate(1, overrides=["generator=healthy", "generator.width=1024"]))


@pytest.fixture
def measure(logged):
    def run(photographs, *keys):
        for name, image in photographs.items():
            write_png(Path(f"clinic/{name}.png"), image)
        status = cli.main(["measure", "dataset.root=clinic", "workers=1", "out=out", *keys])
        rows = read_csv(Path("out/biomarkers.csv")).set_index("case")
        return status, rows, Path("out/report.html").read_text("utf-8")

    return run


def test_a_photograph_gives_nearly_its_true_numbers(eye, measure, logged):
    status, rows, report = measure({"smith": eye.image})
    row = rows.loc["smith"]
    assert (status, row["status"], row["scale_from"]) == (0, "measured", "fovea")
    assert row["pixels_per_mm"] == pytest.approx(eye.record["pixels_per_mm"], rel=0.06)
    for name in ("crae", "crve", "avr"):
        assert row[name] == pytest.approx(eye.biomarkers[name], rel=0.15)
    assert Path("out/overlays/smith.jpg").is_file()
    assert "4.76 mm" in report and "healthy phantoms" in report
    assert [run.data.metrics["measured"] for run in logged()] == [1]


def test_every_photograph_has_a_row_that_says_what_is_wrong(eye, measure, capsys):
    Path("clinic").mkdir()
    Path("clinic/broken.png").write_bytes(cv2.imencode(".png", eye.image)[1][:900])
    failed = {
        "coffee": data.coffee()[::2, ::2],
        "blank": np.full_like(eye.image, 90),
        "tiny": eye.image[::8, ::8],
    }
    doubtful = {"blurred": cv2.GaussianBlur(eye.image, (0, 0), 3.5), "grey": eye.image[..., [1, 1, 1]]}
    status, rows, report = measure({"<b>good": eye.image, **failed, **doubtful})
    assert status == 1
    assert rows["status"].to_dict() == {
        "<b>good": "measured",
        **dict.fromkeys([*failed, "broken"], "failed"),
        **dict.fromkeys(doubtful, "doubtful"),
    }
    assert all(name in rows.loc[name, "flags"] for name in (*doubtful, "broken"))
    assert rows.loc[list(failed), "crae"].isna().all()
    assert "<b>good" not in report and "broken (failed)" in capsys.readouterr().out


def test_the_users_scale_and_landmarks_are_used(eye, measure):
    marks = (*eye.landmarks.disc, eye.landmarks.disc_radius, *eye.landmarks.fovea)
    Path("marks.csv").write_text(f"case,disc_x,disc_y,disc_radius,fovea_x,fovea_y\na,{str(marks)[1:-1]}\n")
    _, rows, report = measure({"a": eye.image}, "pixels_per_mm=100", "landmarks=marks.csv")
    assert rows.loc["a", "disc_x":].tolist() == pytest.approx(marks)
    assert rows.loc["a", "crae"] == pytest.approx(10 * rows.loc["a", "crae_pixels"])
    assert "that you gave" in report and "4.76 mm" not in report


def test_another_pipeline_is_not_given_the_figures_of_ours(eye, measure):
    write_png(Path("saved/a.png"), (eye.masks["arteries"] + 2 * eye.masks["veins"]).astype(np.uint8))
    _, rows, report = measure({"a": eye.image}, "segmenter=predictions", "segmenter.root=saved")
    assert rows.loc["a", "density"] == pytest.approx(eye.masks["vessels"][eye.fov].mean(), rel=0.03)
    assert "Nothing is known" in report and "healthy phantoms" not in report


def test_the_quoted_figures_are_those_of_the_shipped_weights():
    stored = json.loads(agreement.FILE.read_bytes())
    assert stored["identity"] == agreement.pipeline_identity(), "Run python scripts/measure_agreement.py."
