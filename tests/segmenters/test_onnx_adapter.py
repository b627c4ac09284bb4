import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import TensorProto, helper, load, numpy_helper, save

from fundusbench.core.case import Photo
from fundusbench.core.errors import InputError
from fundusbench.segmenters.adapters.onnx import Onnx
from fundusbench.segmenters.adapters.windows import Windows

Y, X = np.mgrid[:70, :90]
IMAGE = np.dstack([X, X + 2 * Y, Y]).astype(np.uint8)
PHOTO = Photo("a", IMAGE, np.ones((70, 90), bool))
GREEN = IMAGE[..., 1] / 255


@pytest.fixture
def model(tmp_path):
    """A network whose output is some channels of its input."""

    def model(shape=(1, 3, "h", "w"), axis=1, channels=(1,)):
        graph = helper.make_graph(
            [helper.make_node("Gather", ["x", "channels"], ["y"], axis=axis)],
            "pick",
            [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
            [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
            [numpy_helper.from_array(np.array(channels), "channels")],
        )
        opsets = [helper.make_opsetid("", 17)]
        save(helper.make_model(graph, opset_imports=opsets, ir_version=8), tmp_path / "net.onnx")
        return str(tmp_path / "net.onnx")

    return model


def segment(weights, **keys):
    segmenter = Onnx(weights=weights, **keys)
    segmenter.check(["a"])
    segmenter.prepare()
    return pickle.loads(pickle.dumps(segmenter)).segment(PHOTO)


@pytest.mark.parametrize(
    ("made", "keys", "tolerance"),
    [
        ({}, {}, 1e-6),
        ({}, {"tile": 32}, 1e-6),
        ({}, {"size": [48, 64]}, 0.01),
        ({}, {"diameter": 200}, 0.01),
        ({"shape": (1, 3, 48, 48)}, {}, 0.01),
        ({"shape": (4, 3, 48, 48)}, {"tile": 48}, 1e-6),
        ({"shape": (1, 3, 128, 128)}, {"tile": 128}, 1e-6),
        ({"shape": ("n", "h", "w", 3), "axis": 3}, {}, 1e-6),
        ({"shape": (1, 1, "h", "w"), "channels": (0,)}, {"colours": "green"}, 1e-6),
        ({"channels": (0, 1)}, {}, 1e-6),
        ({"channels": (1, 0, 2)}, {"channel": 0}, 1e-6),
    ],
)
def test_output_lies_on_the_photograph(model, made, keys, tolerance):
    assert segment(model(**made), **keys) == pytest.approx(GREEN, abs=tolerance)


def test_normalises_and_activates(model):
    scores = segment(model(), mean=[0, 0.5, 0], std=[1, 0.25, 1], activation="sigmoid")
    assert scores == pytest.approx(1 / (1 + np.exp(-(GREEN - 0.5) / 0.25)), abs=1e-5)


@pytest.mark.parametrize(
    ("made", "keys", "message"),
    [
        ({}, {"mean": [0.5]}, "activation=sigmoid"),
        ({}, {"mean": [0.5, 0.5]}, "segmenter.mean has 2"),
        ({}, {"activation": "softmax"}, "always 1"),
        ({}, {"colours": "green"}, "takes 3 channels"),
        ({}, {"output": "z"}, "has y"),
        ({"channels": (0, 1, 2)}, {}, "segmenter.channel"),
        ({"shape": (1, 3, 48, 48)}, {"tile": 32}, "segmenter.tile=48"),
        ({"shape": (1, 3)}, {}, "expected one image"),
    ],
)
def test_names_the_mistake(model, made, keys, message):
    with pytest.raises(InputError, match=message):
        segment(model(**made), **keys)


def test_refuses_a_file_that_is_no_model(tmp_path):
    (tmp_path / "net.onnx").write_text("not a model")
    with pytest.raises(InputError, match="not an ONNX model"):
        segment(str(tmp_path / "net.onnx"))


@pytest.mark.parametrize("location", ["weights.bin", "net.onnx.data", "w" * 200])
def test_external_weights_are_hashed_and_sent(model, tmp_path, location):
    path = model()
    save(load(path), path, save_as_external_data=True, location=location, size_threshold=0)
    segmenter = Onnx(weights=path)
    assert segmenter.files() == {tmp_path / "net.onnx", tmp_path / location}
    before = segmenter.identity()
    (tmp_path / location).write_bytes(np.array([2]).tobytes())
    assert segmenter.identity() != before


def test_one_of_several_outputs_must_be_chosen(model):
    network = load(path := model())
    network.graph.node.append(helper.make_node("Mul", ["y", "y"], ["final"]))
    network.graph.output.append(helper.make_tensor_value_info("final", TensorProto.FLOAT, None))
    save(network, path)
    with pytest.raises(InputError, match=r"has y, final as outputs.*segmenter\.output=final"):
        segment(path)
    for choice in ("final", "1", "-1"):
        assert segment(path, output=choice) == pytest.approx(GREEN**2, abs=1e-6)


@pytest.mark.parametrize(("channels", "activation"), [((1,), "sigmoid"), ((0, 1), "softmax")])
@pytest.mark.parametrize("tile", [None, 32])
def test_a_second_activation_is_refused(model, channels, activation, tile):
    with pytest.raises(InputError, match=f"ends in an activation already.*activation={activation}"):
        segment(model(channels=channels), activation=activation, tile=tile)


@pytest.mark.parametrize(
    ("keys", "tolerance"), [({}, 1e-6), ({"size": [128]}, 0.02), ({"diameter": 120}, 0.02)]
)
def test_a_crop_to_the_field_is_put_back_in_its_place(model, keys, tolerance):
    fov = np.hypot(X - 48, Y - 35) < 40  # The frame cuts it above and below, as in HRF.
    scores = Onnx(weights=model(), crop=True, **keys).segment(Photo("a", IMAGE, fov))
    inner = fov & (Y > 1) & (Y < 68)
    assert scores[inner] == pytest.approx(GREEN[inner], abs=tolerance)
    assert not scores[:, :8].any()


def test_flips_average_the_four_mirror_images():
    ramp = np.linspace(0, 1, 90, dtype=np.float32) * np.linspace(0, 1, 70, dtype=np.float32)[:, None]
    (scores,) = Onnx(flips=True, multiple=1).apply(lambda batch: batch[:, 1:2] * ramp, [PHOTO])
    assert scores == pytest.approx(GREEN / 4, abs=1e-5)


@given(st.integers(1, 50), st.integers(1, 50), st.integers(8, 40), st.floats(0, 0.8))
def test_tiles_leave_no_seam(height, width, tile, overlap):
    planes = np.random.default_rng(0).random((1, height, width), np.float32)
    windows = Windows(planes, (tile, tile), overlap)
    assert windows.join(window[0] for window in windows) == pytest.approx(planes[0], 1e-4)
