import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from fundusbench import testing
from fundusbench.benchmark.datasets.phantoms import PhantomSet
from fundusbench.core import plugins
from fundusbench.core.knobs import knob
from fundusbench.core.metric import Metric, ratio
from fundusbench.core.roles import Segmenter
from fundusbench.generators.stage import Stage

EXAMPLE = Path(__file__).parents[1] / "examples" / "plugin"
USE = """
import runpy, sys
import fundusbench

runpy.run_path(sys.argv[1])["test_the_plugin_conforms"]()
plain = ["generator.width=300"]
dusty = [*plain, "generator.extra=dust", "generator.extra.specks=40"]
[before], [after] = (list(fundusbench.generate(n=1, overrides=keys)) for keys in (plain, dusty))
assert after.image.sum() < before.image.sum() and after.parameters["extra.specks"] == 40
assert (after.masks["vessels"] == before.masks["vessels"]).all()
scores = fundusbench.segment(after.image, after.fov, overrides=["segmenter=top_hat", "segmenter.reach=2"])
row = fundusbench.score(scores, after.masks["vessels"], after.fov, metrics=["dice", "area_error"])
assert row["dice"] > 0.3 and 0 < row["area_error"] < 0.5, row
"""


def test_the_example_installs_conforms_and_works(tmp_path):
    pytest.importorskip("pip")
    source = shutil.copytree(EXAMPLE, tmp_path / "source")
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir", "--quiet"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *offline, "-t", tmp_path / "site", source], check=True
    )
    subprocess.run(
        [sys.executable, "-c", USE, source / "tests" / "test_conformance.py"],
        env={**os.environ, "PYTHONPATH": str(tmp_path / "site")},
        cwd=tmp_path,
        check=True,
    )


def test_built_in_parts_conform():
    testing.check_dataset(PhantomSet())
    testing.check_segmenter(plugins.find("segmenter", "unet")())
    testing.check_stage("vessels", plugins.find("stage", "vessels/standard")())
    for name in ("dice", "hd95", "cldice", "recall_width"):
        testing.check_metric(plugins.find("metric", name))


@dataclass
class Faulty(Segmenter):
    fault: str = knob("", "What it does wrong.")

    def segment(self, photo):
        if self.fault == "change":
            photo.image[:] = 0
        noise = np.random.default_rng().random(photo.fov.shape)
        return {"logits": noise * 9 - 4, "alone": noise}.get(self.fault, photo.fov)


class Undecorated(Segmenter):
    sigma: float = knob(1.0, "Never becomes a key.")


@pytest.mark.parametrize("fault", ["change", "logits", "alone"])
def test_a_faulty_segmenter_is_caught(fault):
    with pytest.raises(AssertionError, match=fault):
        testing.check_segmenter(Faulty(fault))


def test_a_missing_decorator_is_caught():
    with pytest.raises(AssertionError, match="@dataclass"):
        testing.check_segmenter(Undecorated())


@pytest.mark.parametrize(
    ("metric", "rule"),
    [
        (Metric(lambda pair: ratio(pair.counts.tp, pair.prediction.sum()), "Precision."), "NaN"),
        (Metric(lambda pair: pair.counts.fp / pair.region.size, "Errors."), "better"),
        (Metric(lambda pair: pair.counts.tp, "A count."), "range"),
        (Metric(lambda pair: pair.counts.fp / pair.region.size, "Errors.", "lower", worst=0.01), "failure"),
    ],
)
def test_a_faulty_metric_is_caught(metric, rule):
    with pytest.raises(AssertionError, match=rule):
        testing.check_metric(metric)


@dataclass
class Unseeded(Stage):
    def render(self, drawn, canvas):
        canvas.image += np.random.default_rng().normal(0, 5, canvas.image.shape)


def test_a_stage_with_its_own_randomness_is_caught():
    with pytest.raises(AssertionError, match="must repeat"):
        testing.check_stage("extra", Unseeded())


def test_an_unknown_plugin_is_not_passed():
    with pytest.raises(AssertionError, match="No installed plugin"):
        testing.check_plugin("absent")
