import pickle
from dataclasses import replace

import cv2
import numpy as np
import pytest

from fundusbench.benchmark.datasets.stare import Stare
from fundusbench.core.case import Photo
from fundusbench.core.errors import InputError
from fundusbench.core.roles import Request, Training
from fundusbench.generators.phantom import Phantom
from fundusbench.metrics.scoring import score
from fundusbench.segmenters.inference import open_session
from fundusbench.segmenters.unet import UNet
from fundusbench.segmenters.unet.examples import FIXED_POINT, Example
from fundusbench.segmenters.unet.patches import Patches

TINY = UNet(diameter=256, width=8, depth=2, steps=4, batch=4, patch=64)


@pytest.fixture(scope="module")
def phantoms():
    return [Phantom(width=400).make(0, index) for index in range(4)]


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def dice(segmenter, case):
    output = segmenter.segment(case.photo)
    return score(output, case.masks["vessels"], case.fov, ["dice"], threshold=segmenter.threshold())["dice"]


def test_shipped_weights_carry_over_to_another_camera(data):
    cases = Stare(root=str(data / "STARE"), split="train").open(Request(None))
    assert np.mean([dice(UNet(), cases[index]) for index in range(len(cases))]) > 0.78


def test_brightness_and_size_hardly_matter():
    case = Phantom().make(0, 0)
    size = (1400, round(case.fov.shape[0] * 1400 / case.fov.shape[1]))
    fov, vessels = (cv2.resize(m * np.uint8(255), size) > 127 for m in (case.fov, case.masks["vessels"]))
    other = replace(case, image=cv2.resize(case.image // 2, size), fov=fov, masks={"vessels": vessels})
    assert dice(UNet(), other) > dice(UNet(), case) - 0.05 > 0.55


@pytest.mark.parametrize("shape", [(1, 1), (9, 200), (64, 64)])
def test_a_blank_picture_of_any_shape_has_no_vessels(shape):
    scores = UNet().segment(Photo("a", np.zeros((*shape, 3), np.uint8), np.ones(shape, bool)))
    assert scores.shape == shape
    assert (scores < UNet().threshold()).mean() > 0.99


def test_a_wide_area_of_one_colour_has_no_vessels(phantoms):
    photo = phantoms[0].photo
    image = photo.image.copy()
    image[:, :300] = 200, 100, 40
    assert (UNet().segment(replace(photo, image=image))[:, :280] < UNet().threshold()).mean() > 0.99


def test_it_travels_to_a_worker_after_use(phantoms):
    segmenter = UNet(flips=True)
    scores = segmenter.segment(phantoms[0].photo)
    assert np.array_equal(pickle.loads(pickle.dumps(segmenter)).segment(phantoms[0].photo), scores)


def test_a_key_of_training_is_refused_in_a_run():
    with pytest.raises(InputError, match="fundusbench train"):
        UNet(width=48).check(["a"])


def test_training_learns(torch, phantoms, tmp_path):
    replace(TINY, steps=150, diameter=384).train(phantoms[:3], Training()).save(tmp_path / "a.model")
    trained = UNet(weights=str(tmp_path / "a.model"))
    assert dice(trained, phantoms[3]) > 0.55
    assert trained.seen() == {case.fingerprint for case in phantoms[:3]}


@pytest.mark.parametrize("seed", range(3))
def test_labels_stay_on_their_vessels_however_a_patch_is_bent(seed):
    rng, vessels = np.random.default_rng(seed), np.zeros((400, 400), np.uint8)
    vessels[:, np.arange(400) % 24 < 6] = 1
    planes = np.dstack([vessels * np.int16(-8 * FIXED_POINT)] * 3)
    example = Example("a", planes, np.dstack([vessels, vessels | 1]) * np.uint8(255), np.array([[200, 200]]))
    inputs, truths = Patches(64, 0.7, rng).batch([example], 30, rng)
    pairs = zip(inputs[..., 0], truths[..., 0], strict=True)
    assert (
        np.quantile([np.corrcoef(green.ravel(), label.ravel())[0, 1] for green, label in pairs], 0.8) < -0.75
    )


def test_the_seed_decides_the_weights(torch, phantoms):
    graphs = [TINY.train(phantoms[:1], Training(seed)).arrays["onnx"].tobytes() for seed in (0, 0, 1)]
    assert graphs[0] == graphs[1] != graphs[2]


def test_a_share_sees_only_its_cases(torch, phantoms):
    assert len(replace(TINY, share=0.5, loss="dice").train(phantoms, Training()).seen) == 2


def test_a_large_set_is_read_in_rounds(torch, phantoms, monkeypatch):
    monkeypatch.setattr("fundusbench.segmenters.unet.training._HELD_PIXELS", 2 * TINY.diameter**2)
    held = []

    def mapper(function, indices):
        held.append(len(indices))
        return map(function, indices)

    assert len(TINY.train(phantoms, Training(map=mapper)).seen) == 4
    assert held[:2] == [2, 2]


def test_the_onnx_graph_is_the_torch_network(torch):
    from fundusbench.segmenters.unet.network import Network

    torch.manual_seed(0)
    network, planes = Network(4, 3), torch.randn(1, 3, 32, 48)
    for _ in range(30):  # Gives the batch norms something to fold in.
        network(planes)
    exported = open_session(network.to_onnx()).run(None, {"planes": planes.numpy()})[0]
    assert exported == pytest.approx(network(planes).sigmoid().detach().numpy(), abs=2e-3)
