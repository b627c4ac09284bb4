"""The studio's Test tab, in a browser."""

import importlib.util
import shlex
import sys
from contextlib import closing

import numpy as np
import pytest

import fundusbench
from fundusbench.benchmark import cli
from fundusbench.benchmark.evaluation.result import Result
from fundusbench.benchmark.overlays import SWAPPED
from fundusbench.generators.phantom import Phantom
from fundusbench.generators.vessels import Vessels

from .browsing import (
    MINE,
    WIDTH,
    choose,
    copied,
    decode,
    drag,
    expect,
    knob,
    number,
    outcome,
    picture,
    press,
    score,
    show,
    studio,
    type_in,
)


def test_the_scores_come_with_their_target_and_the_command_that_gives_them(page, folder, monkeypatch):
    type_in(page, "generator.vessels.calibre", "1.3")
    show(page, "Test")
    choose(page, "Target", "veins")
    dice = score(page, after="target=veins")
    assert not page.locator('[data-key^="segmenter."]').count()
    monkeypatch.chdir(folder)
    assert cli.main([*copied(page), "out=tested"]) == 0
    assert 0 < dice == pytest.approx(Result.load(folder / "tested").cases["dice"][0], abs=5e-5)
    choose(page, "Target", "vessels")


def test_the_change_of_a_score_is_that_since_the_drag_began(page):
    show(page, "Test")
    expect(page.locator(".command")).not_to_contain_text("target")
    seen = [score(page)]

    def wait_for_another():
        expect(page.locator("[data-score=dice]")).not_to_have_text(f"{seen[-1]:.4f}")
        seen.append(score(page))

    slider = knob(page, "generator.camera.blur", ".q-slider")
    drag(page, slider, *((share, 0.5) for share in (0.005, 0.2, 0.4, 0.6)), each=wait_for_another)
    change = score(page, after="blur=3.6") - seen[0]
    assert float(page.locator("[data-change=dice]").inner_text()) == pytest.approx(change, abs=0.001)
    assert abs(change) > 0.05 + abs(seen[-1] - seen[-2])
    expect(page.locator(".since")).to_contain_text("since camera.blur was 0")


def test_a_deep_traceback_leaves_the_error_and_the_scores_in_view(page):
    type_in(page, "generator.camera.exposure", "3")
    show(page, "Test")
    assert score(page, after="exposure=3") == 0
    expect(outcome(page).locator(".headline")).to_have_text("ValueError: <b>too bright</b>")
    expect(outcome(page)).to_contain_text('mine.py", line 6, in complain')
    for element in (outcome(page), page.locator("[data-score=dice]")):
        expect(element).to_be_in_viewport(ratio=1)
    press(page, "Traceback")
    expect(page.locator(".printout:visible")).to_contain_text("in segment")
    press(page, "Close")


def test_an_edited_model_runs_at_the_next_move_and_a_broken_one_gets_no_score(page, folder):
    show(page, "Test")
    assert score(page) > 0
    (folder / "mine.py").write_text(f"import absent_library\n{MINE}")
    type_in(page, "generator.camera.noise", "1")
    expect(outcome(page)).to_contain_text("cannot be loaded. ModuleNotFoundError")
    expect(outcome(page)).to_contain_text('mine.py", line 1')
    expect(page.locator("[data-score=dice]")).to_be_hidden()
    expect(page.locator(".phantom .errors")).to_have_count(0)
    (folder / "mine.py").write_text(MINE.replace("0.95", "0.00"))
    type_in(page, "generator.camera.noise", "2")
    assert score(page, after="noise=2") == 0
    expect(outcome(page)).to_have_count(0)
    (folder / "mine.py").write_text(MINE)
    press(page, "Load the segmenter again")
    expect(page.locator("[data-score=dice]")).not_to_have_text("0.0000")


def test_true_and_measured_biomarkers_follow_a_knob_and_their_zone_is_drawn(page):
    show(page, "Test")
    choose(page, "Segmenter", "truth")
    choose(page, "Target", "biomarkers")
    score(page, "crae", after="target=biomarkers")
    type_in(page, "generator.vessels.artery_calibre", "0.8")
    true = score(page, "crae_true", after="artery_calibre=0.8")
    case = Phantom(width=WIDTH, vessels=Vessels(artery_calibre=0.8)).make(0, number(page))
    marks, masks, scale = case.landmarks, case.masks, case.record["pixels_per_mm"]
    disc = (*marks.disc, marks.disc_radius)
    measured = fundusbench.biomarkers(masks["arteries"], masks["veins"], case.fov, disc, case.image, scale)
    assert (true, score(page, "crae")) == pytest.approx((case.biomarkers["crae"], measured["crae"]), abs=0.06)
    change = page.locator("[data-change=crae_true]").inner_text()
    assert float(change.rstrip("%")) == pytest.approx(-20, abs=1)
    outermost = page.locator(".zone circle").last
    drawn = [float(outermost.get_attribute(name)) for name in ("cx", "cy", "r")]
    assert drawn == pytest.approx([*marks.disc, 3 * marks.disc_radius], abs=0.6)
    knob(page, "measurer.photograph", ".q-toggle").click()
    assert score(page, "crae", after="measurer.photograph=false") != pytest.approx(measured["crae"], abs=0.06)
    choose(page, "Target", "vessels")
    choose(page, "Segmenter", "python")
    assert score(page, after="segmenter=python") > 0
    assert not page.locator(".zone").count()


def test_arteries_taken_for_veins_have_their_own_colour(page, folder):
    labels = MINE.replace("return fov &", "return np.uint8(2) * (fov &").replace("15))", "15)))")
    (folder / "mine.py").write_text(f"import numpy as np\n{labels}")
    show(page, "Test")
    choose(page, "Target", "av")
    assert score(page, "dice_arteries", after="target=av") == 0 < score(page, "dice_veins")
    expect(page.get_by_text("swapped", exact=True)).to_be_visible()
    errors = decode(page.request.get(page.locator(".errors").evaluate("image => image.src")).body())
    swapped = (errors[..., ::-1] == SWAPPED).all(axis=2)
    assert swapped.sum() > 100 and Phantom(width=WIDTH).make(0, number(page)).masks["arteries"][swapped].all()
    (folder / "mine.py").write_text(MINE)
    choose(page, "Target", "vessels")


def onnx_keys(folder):
    onnx = pytest.importorskip("onnx")
    make, shape = onnx.helper, (1, 3, "h", "w")
    graph = make.make_graph(
        [make.make_node("Gather", ["x", "green"], ["y"], axis=1)],
        "green",
        [make.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape)],
        [make.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)],
        [onnx.numpy_helper.from_array(np.array([1]), "green")],
    )
    model = make.make_model(graph, opset_imports=[make.make_opsetid("", 17)], ir_version=8)
    onnx.save(model, folder / "green.onnx")
    return ["segmenter=onnx", "segmenter.weights=green.onnx"]


def command_keys(folder):
    program = "import cv2, sys; cv2.imwrite(sys.argv[2], cv2.imread(sys.argv[1])[..., 1])"
    (folder / "green.py").write_text(program)
    return [
        "segmenter=command",
        f"segmenter.call={shlex.quote(sys.executable)} green.py {{image}} {{output}}",
    ]


def pytorch_keys(folder):
    if not importlib.util.find_spec("torch"):
        pytest.skip("PyTorch is not installed")
    module = (
        "import torch\nclass Green(torch.nn.Module):\n    def forward(self, x):\n        return x[:, 1:2]"
    )
    (folder / "net.py").write_text(module)
    return ["segmenter=python", "segmenter.call=net:Green"]


@pytest.mark.parametrize("keys", [onnx_keys, command_keys, pytorch_keys])
def test_her_own_kind_of_segmenter_follows_the_knobs(browser, tmp_path, keys):
    """Each gives the green channel as its score map."""
    with studio(tmp_path, "threshold=0.25", *keys(tmp_path)) as server, closing(browser.new_page()) as page:
        page.goto(server.url)
        picture(page)
        show(page, "Test")
        for contrast in (0.5, 2):
            type_in(page, "generator.vessels.contrast", str(contrast))
            case = Phantom(width=WIDTH, vessels=Vessels(contrast=contrast)).make(0, 0)
            scores = case.image[..., 1] / 255
            expected = fundusbench.score(scores, case.masks["vessels"], case.fov, "dice", threshold=0.25)
            assert 0 < score(page, after=f"contrast={contrast}") == pytest.approx(expected["dice"], abs=1e-4)
        expect(page.locator(".phantom .errors")).to_be_visible()
