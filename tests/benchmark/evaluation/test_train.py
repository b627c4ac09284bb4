"""`fundusbench train`: its targets, several cameras, and resuming."""

from pathlib import Path

import numpy as np
import pytest

import fundusbench
from fundusbench.benchmark import cli
from fundusbench.core.model import Model

TINY = [
    *("train", "segmenter=unet", "n=3", "generator.width=300", "workers=1", "segmenter.diameter=256"),
    *(
        "segmenter.width=8",
        "segmenter.depth=2",
        "segmenter.batch=4",
        "segmenter.patch=64",
        "segmenter.steps=40",
    ),
    *("segmenter.kind_steps=4", "segmenter.crossing_steps=4", "segmenter.landmark_steps=3"),
]


@pytest.fixture(autouse=True)
def torch(logged):
    return pytest.importorskip("torch")


def stop_after(monkeypatch, steps):
    """Makes every step keep its progress, and interrupts after so many. Returns the steps taken."""
    from fundusbench.segmenters.unet import learner

    taken, keep = [], learner.Progress.keep

    def keep_and_stop(progress, learning):
        keep(progress, learning)
        taken.append(learning.name)
        if len(taken) in steps:
            raise KeyboardInterrupt

    monkeypatch.setattr(learner, "_CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(learner.Progress, "keep", keep_and_stop)
    return taken


def test_a_training_stopped_in_each_network_ends_as_one_that_ran_through(monkeypatch, capsys):
    monkeypatch.setattr("fundusbench.segmenters.unet.training._HELD_PIXELS", 2 * 256**2)
    assert cli.main([*TINY, "target=all", "out=whole.model"]) == 0
    taken = stop_after(monkeypatch, (25, 42, 47, 49))
    statuses = [cli.main([*TINY, "target=all", "out=stopped.model"]) for _ in range(5)]
    assert all(statuses[:4]) and statuses[4] == 0
    assert len(taken) == 40 + 4 + 4 + 3 and "resumes" in capsys.readouterr().err
    whole, stopped = (Model.load(Path(f"{name}.model")) for name in ("whole", "stopped"))
    assert (whole.seen, whole.threshold) == (stopped.seen, stopped.threshold)
    assert all(np.array_equal(array, stopped.arrays[name]) for name, array in whole.arrays.items())
    assert not list(Path().glob("*.checkpoint"))


def test_other_keys_do_not_take_up_a_checkpoint(monkeypatch):
    taken = stop_after(monkeypatch, (25,))
    assert cli.main([*TINY, "out=a.model"]) != 0
    assert cli.main([*TINY, "out=a.model", "seed=1"]) == 0
    assert len(taken) == 25 + 40


def test_any_one_mask_can_be_learnt():
    assert cli.main([*TINY, "target=disc", "out=disc.model"]) == 0
    case = fundusbench.Phantoms(1, "train", overrides=["generator.width=300"])[0]
    scores = fundusbench.segment(case.image, case.fov, ["segmenter=unet", "segmenter.weights=disc.model"])
    disc, vessels = case.masks["disc"], case.masks["vessels"]
    assert scores[disc].mean() > 2 * scores[vessels & ~disc].mean()


def test_cameras_take_turns_and_the_model_remembers_each():
    assert cli.main([*TINY, "atlases=[hrf,chase]", "out=a.model"]) == 0
    seen = set(Model.load(Path("a.model")).seen)
    for number, atlas in enumerate(["hrf", "chase", "hrf"]):
        keys = ["generator.width=300", f"generator.atlas={atlas}"]
        case = fundusbench.Phantoms(3, "train", overrides=keys)[number]
        assert {case.fingerprint, case.provenance.eye, *case.provenance.photographs} <= seen


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (["target=av", "segmenter=frangi"], "cannot learn target=av"),
        (["target=discs"], "needs a mask of discs"),
        (["target=disc", "truth=traced"], "no simulated tracing of disc"),
        (["atlases=[hrf,chase]", "generator.atlas=fives"], "Leave it out"),
        (["atlases=[hrf,chaise]"], "chaise"),
        (["segmenter.device=abacus"], "PyTorch cannot use"),
    ],
)
def test_what_cannot_be_trained_is_refused(keys, cause, capsys):
    assert cli.main(["train", "segmenter=unet", "n=2", "generator.width=128", "workers=1", *keys]) != 0
    assert cause in capsys.readouterr().err
