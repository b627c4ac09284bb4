"""Feeds a network several inputs at once, so that no output depends on what shares its batch.

Libraries choose their arithmetic by a batch's shape. So every batch is filled up to one size, and the first
is tried in two ways, which shows up a network that mixes its inputs or takes only one.
"""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from fundusbench.core.case import Floats
from fundusbench.core.errors import InputError

from ..inference import Forward

_USUAL_PIXELS, _USUAL_MOST = 2**19, 64
_ROUNDING = 1e-4  # A share of the outputs' range; a GPU may add in any order.


def usual_batch(windows: int, pixels: int) -> int:
    """A size that divides so many windows of so many pixels evenly, and needs little memory."""
    most = min(max(_USUAL_PIXELS // pixels, 1), _USUAL_MOST)
    return math.ceil(windows / math.ceil(windows / most))


@dataclass
class Batches:
    """Remembers which shapes of batch a network may be given.

    Attributes:
        asked: Whether the user set the size. If not, a network gets batches only where its outputs stay the
            same to the last bit.
    """

    asked: bool
    _safe: dict[tuple[int, ...], bool] = field(default_factory=dict)

    def outputs(self, forward: Forward, inputs: Iterable[Floats], size: int) -> Iterator[Floats]:
        """For each input of (channels, height, width), the output that a batch of one would have."""
        for _, alike in itertools.groupby(inputs, np.shape):
            while some := list(itertools.islice(alike, size)):
                batch = np.stack(some + some[-1:] * (size - len(some)))
                if size > 1 and self._is_safe(forward, batch):
                    yield from _rows(forward, batch)[: len(some)]
                else:
                    yield from (forward(batch[row : row + 1]) for row in range(len(some)))

    def _is_safe(self, forward: Forward, batch: Floats) -> bool:
        if batch.shape in self._safe:
            return self._safe[batch.shape]
        # Inputs of unlike strength show up a network that normalises over the whole batch.
        probe = batch * np.linspace(1, 0.5, len(batch), dtype=np.float32)[:, None, None, None]
        outputs, is_same = _beside_copies(forward, probe) if self.asked else _beside_single(forward, probe)
        if self.asked and not is_same:
            raise InputError(
                "The network's output for one input changes with the others in its batch, or by chance. "
                "Remove segmenter.batch."
            )
        if is_same and np.array_equal(outputs[0], outputs[-1]):
            return self.asked  # Outputs that are all alike prove nothing, so the next batch is tried too.
        return self._safe.setdefault(batch.shape, is_same)


def _beside_copies(forward: Forward, probe: Floats) -> tuple[Floats, bool]:
    outputs, alone = _rows(forward, probe.copy()), _rows(forward, probe[[-1] * len(probe)])
    return outputs, np.allclose(outputs[-1], alone[0], 0, _ROUNDING * np.ptp(outputs), equal_nan=True)


def _beside_single(forward: Forward, probe: Floats) -> tuple[Floats, bool]:
    try:
        outputs = _rows(forward, probe.copy())
        return outputs, np.array_equal(outputs[-1].squeeze(), np.squeeze(forward(probe[-1:])))
    except Exception:  # Whatever the network cannot do with a batch, it is asked to do one at a time.
        return probe, False


def _rows(forward: Forward, batch: Floats) -> Floats:
    outputs = np.array(forward(batch), np.float32)
    if outputs.ndim not in (3, 4) or len(outputs) != len(batch):
        raise InputError(
            f"The network's output for a batch of {len(batch)} has shape {outputs.shape}; expected "
            f"({len(batch)}, classes, height, width). Remove segmenter.batch."
        )
    return outputs[:, None]
