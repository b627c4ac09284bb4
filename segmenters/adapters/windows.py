"""The windows of a picture that a network is fed, and how their scores are joined."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fundusbench.core.case import Floats

from ..inference import pad

_MIRRORS = ((), (-1,), (-2,), (-2, -1))


@dataclass(frozen=True)
class Windows:
    """Overlapping tiles, or else the whole picture, in one or four mirror images.

    Attributes:
        planes: (channels, height, width).
        multiple: Without a `tile`, both sides are padded to a multiple of this.
    """

    planes: Floats
    tile: tuple[int, int] | None = None
    overlap: float = 0
    multiple: int = 1
    flips: bool = False

    def __len__(self) -> int:
        return len(self._mirrors) * len(self._places)

    def __iter__(self) -> Iterator[Floats]:
        for axes in self._mirrors:
            padded = pad(np.flip(self.planes, axes), *self._padded_size)
            yield from (padded[:, rows, columns] for rows, columns in self._places)

    def join(self, scores: Iterator[Floats]) -> Floats:
        """Take each window's scores from `scores`, in order, and give those of the picture."""
        height, width = self.planes.shape[1:]
        views = [
            np.flip((self._blend(scores) if self.tile else next(scores))[..., :height, :width], axes)
            for axes in self._mirrors
        ]
        return np.mean(views, axis=0) if self.flips else views[0]

    @property
    def size(self) -> tuple[int, ...]:
        """Each window's height and width."""
        return self.tile or tuple(side + -side % self.multiple for side in self.planes.shape[1:])

    @property
    def _mirrors(self) -> tuple[tuple[int, ...], ...]:
        return _MIRRORS if self.flips else _MIRRORS[:1]

    @property
    def _padded_size(self) -> list[int]:
        return [max(sides) for sides in zip(self.planes.shape[1:], self.size, strict=True)]

    @property
    def _places(self) -> list[tuple[slice, slice]]:
        rows, columns = map(self._spans, self._padded_size, self.size)
        return [(down, across) for down in rows for across in columns]

    def _spans(self, length: int, side: int) -> list[slice]:
        starts = [*range(0, length - side, max(1, round(side * (1 - self.overlap)))), length - side]
        return [slice(start, start + side) for start in starts]

    def _blend(self, scores: Iterator[Floats]) -> Floats:
        """Each tile is trusted most at its middle, where it sees the most around it."""
        trust = np.outer(*(np.hanning(side + 2)[1:-1] + 1e-3 for side in self.size)).astype(np.float32)
        total, weight = np.zeros(0, np.float32), np.zeros(self._padded_size, np.float32)
        for (rows, columns), tile in zip(self._places, scores, strict=False):
            total = total if total.size else np.zeros((*tile.shape[:-2], *weight.shape), np.float32)
            total[..., rows, columns] += trust * tile
            weight[rows, columns] += trust
        return total / weight
