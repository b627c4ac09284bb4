"""The graph network, which tells arteries from veins by passing messages between pieces of vessel.

It is written with operators alone, so that PyTorch trains the same code that NumPy runs.
"""

from collections.abc import Callable, Mapping
from operator import getitem
from typing import Any

import numpy as np

from fundusbench.core.archive import Arrays
from fundusbench.core.case import Floats

from .links import LINK_FEATURES
from .pieces import FEATURES, Pieces

_WIDTH, _HEADS, _LAYERS = 32, 4, 8


def initial_weights(rng: np.random.Generator) -> Arrays:
    shapes = {"piece": (FEATURES, _WIDTH), "link": (LINK_FEATURES, 32), "link2": (32, 32)}
    shapes |= {"gates": (32, 2 * _HEADS), "head": (_WIDTH, 2)}
    for layer in range(_LAYERS):
        shapes |= {f"heard{layer}": (_HEADS * _WIDTH, 2 * _WIDTH), f"own{layer}": (_WIDTH, 2 * _WIDTH)}
        shapes |= {f"update{layer}": (2 * _WIDTH, _WIDTH)}
    weights = {}
    for name, (inputs, outputs) in shapes.items():
        gain = 0.3 if name.startswith(("update", "head")) else 1.0
        weights[name] = rng.normal(0, gain / np.sqrt(inputs), (inputs, outputs)).astype(np.float32)
        weights[f"{name}_bias"] = np.zeros(outputs, np.float32)
    return weights


def kind_logits(
    weights: Mapping[str, Any],
    features: Any,
    neighbours: Any,
    links: Any,
    gather: Callable[[Any, Any], Any] = getitem,
) -> Any:
    """(pieces, 2) the log odds of artery and of vein, from the arrays of `Pieces`. A crossing is both."""

    def dense(name: str, x: Any) -> Any:
        return x @ weights[name] + weights[f"{name}_bias"]

    # Each head learns one relation, such as going on straight or crossing, from the links' geometry.
    gates = dense("gates", dense("link2", dense("link", links).clip(0)).clip(0)).swapaxes(1, 2)
    gates = (gates + (gates**2 + 1) ** 0.5) ** 2
    gates = gates / (gates.sum(2)[..., None] + 4)
    state = dense("piece", features)
    for layer in range(_LAYERS):
        x = _normalised(state)
        heads = gates[:, layer % 2 * _HEADS :][:, :_HEADS]
        heard = (heads @ gather(x, neighbours)).reshape(len(x), -1)
        state = state + dense(
            f"update{layer}", (dense(f"own{layer}", x) + dense(f"heard{layer}", heard)).clip(0)
        )
    return dense("head", _normalised(state))


def kind_chances(weights: Arrays, pieces: Pieces) -> Floats:
    """(pieces, 2) the share of each piece that is likely to be artery, and vein."""
    return (1 + np.tanh(kind_logits(weights, pieces.features, pieces.neighbours, pieces.links) / 2)) / 2


def _normalised(x: Any) -> Any:
    return x / ((x**2).mean(1)[:, None] + 1e-3) ** 0.5
