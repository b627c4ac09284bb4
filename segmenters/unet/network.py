"""The network in PyTorch, and the same network as an ONNX graph.

A U-Net (Ronneberger et al. 2015) shaped for a CPU. It does no work at full resolution: a strided first layer
takes four pixels in at once, and the last layer gives four out. Skips are added, not concatenated.
"""

from itertools import pairwise
from typing import Any

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from .planes import CHANNELS

# The channels of each level, in multiples of the first's.
_WIDTHS = (1, 2, 3, 4, 4)


def _layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs, momentum=0.05), nn.ReLU(inplace=True))


class Network(nn.Module):
    """From planes (batch, inputs, height, width) to logits (batch, outputs, height, width).

    Both sides must be multiples of 2 to the power of `depth`.
    """

    def __init__(self, width: int, depth: int, outputs: int = 1, inputs: int = CHANNELS) -> None:
        super().__init__()
        self.inputs, self.outputs = inputs, outputs
        widths = [width * multiple for multiple in _WIDTHS[:depth]]
        self.down = nn.ModuleList(
            nn.Sequential(*_layer(above, own, 4 if level == 0 else 2, stride=2), *_layer(own, own))
            for level, (above, own) in enumerate(pairwise([inputs, *widths]))
        )
        pairs = list(pairwise(widths))[::-1]
        self.narrow = nn.ModuleList(nn.Conv2d(below, own, 1) for own, below in pairs)
        self.up = nn.ModuleList(_layer(own, own) for own, _ in pairs)
        self.head = nn.Conv2d(width, 4 * outputs, 3, padding=1)
        nn.init.constant_(self.head.bias, -2.0)  # About a tenth of a retina is vessel.

    def forward(self, x: Tensor) -> Tensor:
        skips = []
        for down in self.down:
            x = down(x)
            skips.append(x)
        for narrow, up, skip in zip(self.narrow, self.up, skips[-2::-1], strict=True):
            x = up(skip + nn.functional.interpolate(narrow(x), scale_factor=2.0))
        return nn.functional.pixel_shuffle(self.head(x), 2)

    def to_onnx(self) -> bytes:
        """`forward` and a sigmoid, with batch norms folded in and weights stored in half precision.

        PyTorch's exporter would need another package, and writes the paths of source files into the graph.
        """
        self.eval()
        graph = _Graph()
        x, skips = "planes", []
        for down in self.down:
            x = graph.layers(x, down)
            skips.append(x)
        double = graph.constant(np.array([1, 1, 2, 2]))
        for narrow, up, skip in zip(self.narrow, self.up, skips[-2::-1], strict=True):
            enlarged = graph.node(
                "Resize",
                [graph.convolution(x, narrow), "", double],
                coordinate_transformation_mode="asymmetric",
                nearest_mode="floor",
            )
            x = graph.layers(graph.node("Add", [skip, enlarged]), up)
        x = graph.node("DepthToSpace", [graph.convolution(x, self.head)], blocksize=2, mode="CRD")
        return graph.finish(graph.node("Sigmoid", [x]), self.inputs, self.outputs)


class _Graph:
    """Collects ONNX nodes; each method returns the name of the value that it adds."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def node(self, operator: str, inputs: list[str], **attributes: Any) -> str:
        name = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def constant(self, values: Any) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(values.astype(np.float16), name))
        return self.node("Cast", [name], to=TensorProto.FLOAT)

    def convolution(self, x: str, layer: nn.Conv2d) -> str:
        weights = [self.constant(values.numpy(force=True)) for values in (layer.weight, layer.bias)]
        return self.node("Conv", [x, *weights], strides=layer.stride, pads=layer.padding * 2)

    def layers(self, x: str, layers: nn.Sequential) -> str:
        for convolution, norm in zip(layers[::3], layers[1::3], strict=True):
            with torch.no_grad():
                x = self.node("Relu", [self.convolution(x, fuse_conv_bn_eval(convolution, norm))])
        return x

    def finish(self, output: str, inputs: int, outputs: int) -> bytes:
        ends = [
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, channels, "height", "width"])]
            for name, channels in (("planes", inputs), (output, outputs))
        ]
        graph = helper.make_graph(self.nodes, "unet", ends[0], ends[1], self.constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        return model.SerializeToString()
