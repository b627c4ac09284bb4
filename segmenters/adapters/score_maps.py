"""How a network's output becomes scores, and which outputs are refused as ambiguous."""

from dataclasses import dataclass, field

import numpy as np

from fundusbench.core.case import Floats, Mask
from fundusbench.core.errors import InputError
from fundusbench.core.mask_values import looks_inverted
from fundusbench.metrics.two_maps import checked_for

from ..inference import resize
from .adapter import MOST_MARKED, Adapter


@dataclass
class OutputReader:
    """Reads the outputs for one photograph. It notes their ranges, and what two channels add up to."""

    adapter: Adapter
    target: str
    activation: str
    channel: int | None
    _ranges: list[float] = field(default_factory=list)
    _sums: list[float] = field(default_factory=list)

    def scores(self, output: Floats, size: tuple[int, ...]) -> Floats:
        """From the output for one input of this height and width, to scores of that size."""
        from scipy.special import expit, softmax

        raw = np.asarray(output, np.float32)
        if raw.ndim not in (2, 3, 4) or min(raw.shape[-2:]) < 2:
            raise InputError(
                f"The network's output has shape {raw.shape}; expected (1, classes, height, width)."
            )
        classes = raw.reshape(-1, *raw.shape[-2:])
        is_unnamed = self.channel is None and not self.adapter.parts
        if (is_unnamed and len(classes) > 2) or (self.channel or 0) >= len(classes):
            raise InputError(
                f"The network's output has {len(classes)} channels. Name the target's with "
                f"segmenter.channel, from 0 to {len(classes) - 1}."
            )
        self._ranges += [float(raw.min()), float(raw.max())]
        if self.activation == "softmax":
            if len(classes) == 1:
                raise InputError("The softmax of one channel is always 1. Use segmenter.activation=sigmoid.")
            classes = softmax(classes, axis=0)
        scores = classes if self.adapter.parts else classes[-1 if self.channel is None else self.channel]
        if self.activation == "sigmoid":
            scores = expit(scores)
        if is_unnamed and len(classes) == 2:
            first = expit(classes[0]) if self.activation == "sigmoid" else classes[0]
            self._sums.append(float(first.mean() + scores.mean()))
        if self.adapter.parts and len(classes) == 1:
            return self._two_maps(scores, size)  # Labels, from a network that ends in an argmax.
        if scores.min() < -1e-4 or scores.max() > 1 + 1e-4:
            remedy = "sigmoid" if len(classes) == (len(self.adapter.parts) or 1) else "softmax"
            raise InputError(
                f"The network's output runs from {scores.min():.3g} to {scores.max():.3g}; expected scores "
                f"in [0, 1]. For logits, add segmenter.activation={remedy}."
            )
        return (self._two_maps if self.adapter.parts else _at_input_size)(scores, size)

    def check(self, scores: Floats, fov: Mask) -> None:
        """Refuse what only a whole photograph's outputs can show."""
        low, high = min(self._ranges), max(self._ranges)
        if self.activation != "none" and low >= 0 and high <= 1:
            raise InputError(
                f"The network's output runs from {low:.3g} to {high:.3g}, so it ends in an activation "
                f"already, and segmenter.activation={self.activation} would apply a second. Remove the key."
            )
        if not self._sums:
            return
        remedy = "Name the target's with segmenter.channel=0 or 1."
        if np.mean(self._sums) < 0.5:
            raise InputError(f"The network's output has 2 channels, and neither is the background. {remedy}")
        if looks_inverted(marked := scores >= 0.5, fov, MOST_MARKED):
            raise InputError(
                f"The last of the network's 2 channels marks {marked[fov].mean():.0%} of the field of view, "
                f"so it is probably the background. {remedy}"
            )

    def _two_maps(self, classes: Floats, size: tuple[int, ...]) -> Floats:
        if self.activation == "softmax" and len(classes) == 2:
            raise InputError(
                "The softmax of two channels leaves no background. Use sigmoid for two structures."
            )
        maps = checked_for(self.target, self.adapter.by_keys(classes), classes.shape[1:])
        return np.stack([_at_input_size(np.asarray(each), size) for each in maps])


def _at_input_size(scores: Floats, size: tuple[int, ...]) -> Floats:
    """Enlarge a strided output. A cropped one, from unpadded convolutions, would be misplaced by that."""
    strides = np.divide(size, scores.shape)
    if strides.max() > 1 and not np.allclose(strides, strides.round(), rtol=0.002):
        raise InputError(
            f"The network turns {size[0]} × {size[1]} pixels into {scores.shape[0]} × {scores.shape[1]}; "
            "expected the same size, or a whole fraction of it. Pad its output, or wrap it in a function."
        )
    return resize(scores, size)
