import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import TensorProto, helper, numpy_helper, save

from fundusbench.core.case import Photo
from fundusbench.core.errors import InputError
from fundusbench.segmenters.adapters.onnx import Onnx
from fundusbench.segmenters.inference import run_tiled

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


def test_identity_covers_weights_kept_beside_the_graph(model, tmp_path):
    segmenter = Onnx(weights=model())
    (tmp_path / "net.onnx.data").write_bytes(b"1")
    before = segmenter.identity()
    (tmp_path / "net.onnx.data").write_bytes(b"2")
    assert segmenter.identity() != before


@given(st.integers(1, 50), st.integers(1, 50), st.integers(8, 40), st.floats(0, 0.8))
def test_tiles_leave_no_seam(height, width, tile, overlap):
    planes = np.random.default_rng(0).random((1, height, width), np.float32)
    assert run_tiled(lambda batch: batch[0, 0], planes, (tile, tile), overlap) == pytest.approx(
        planes[0], 1e-4
    )
