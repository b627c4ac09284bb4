"""Centre lines of a mask, and their graph of segments and nodes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from .case import Floats, Mask
from .kernels import njit

Indices = NDArray[np.intp]
Bytes = NDArray[np.uint8]

# A neighbourhood is a byte, clockwise from the north-west in bit 0. These are the ones whose centre goes in
# the first, the second or either pass: Zhang and Suen's rules as scikit-image varies them.
_PASSES = np.zeros(256, np.uint8)
_PASSES[[3, 6, 11, 12, 14, 131, 134, 143, 159, 161, 194, 198, 207, 227, 231, 243]] = 1
_PASSES[[24, 26, 56, 62, 63, 96, 104, 108, 126, 176, 192, 224, 248, 249, 252]] = 2
_PASSES[[7, 10, 15, 28, 30, 31, 40, 60, 112, 120, 124, 130, 135, 160, 193, 195, 199, 225, 240, 241]] = 3


def thin(mask: Mask) -> Mask:
    """Thin a (height, width) mask to lines one pixel wide (Zhang and Suen 1984).

    The pixels are those of `skimage.morphology.skeletonize`, but only changed neighbourhoods are revisited.
    """
    padded = _framed(mask)
    _peel(padded.view(np.uint8).ravel(), np.flatnonzero(padded), padded.shape[1], _PASSES)
    return padded[1:-1, 1:-1].copy()


def _framed(mask: Mask) -> Mask:
    """A copy with an empty frame, whose bytes are 0 and 1 even where Pillow made them 255."""
    padded = np.zeros((mask.shape[0] + 2, mask.shape[1] + 2), bool)
    np.not_equal(mask.view(np.uint8) if mask.dtype == bool else mask, 0, out=padded[1:-1, 1:-1])
    return padded


@njit(cache=True)
def _steps(stride: int) -> tuple[int, ...]:
    return -stride - 1, -stride, -stride + 1, 1, stride + 1, stride, stride - 1, -1


@njit(cache=True)
def _neighbourhood(image: Bytes, pixel: int, stride: int) -> int:
    code = 0
    for bit, step in enumerate(_steps(stride)):
        code |= (image[np.uintp(pixel + step)] & 1) << bit
    return code


@njit(cache=True)
def _peel(image: Bytes, queue: Indices, stride: int, passes: Bytes) -> None:
    """Bit 0 of `image` is the mask, and bit 1 marks the pixels that wait in `queue`."""
    doomed = np.empty(len(queue), np.intp)
    waiting, turn = len(queue), 1
    while waiting:
        count, waiting, gone = waiting, 0, 0
        for i in range(count):
            pixel = queue[i]
            goes_in = passes[_neighbourhood(image, pixel, stride)]
            image[pixel] = 3 if goes_in else 1
            if goes_in & turn:
                doomed[gone] = pixel
                gone += 1
            elif goes_in:
                queue[waiting] = pixel
                waiting += 1
        for pixel in doomed[:gone]:
            image[pixel] = 0
            for step in _steps(stride):
                if image[np.uintp(pixel + step)] == 1:
                    image[pixel + step] = 3
                    queue[waiting] = pixel + step
                    waiting += 1
        turn = 3 - turn


@dataclass(frozen=True, eq=False)
class Segments:
    """A skeleton's segments, stored end to end. `segments[i]` gives the points of one.

    Attributes:
        points: (points, 2) pixels as x and y, in order along each segment, with both of its ends.
        starts: (segments + 1,) where each segment begins in `points`.
        ends: (segments, 2) the nodes at its first and last point; a loop has the same at both.
        nodes: (nodes, 2) their x and y.
    """

    points: Indices
    starts: Indices
    ends: Indices
    nodes: Floats

    def __len__(self) -> int:
        return len(self.ends)

    def __getitem__(self, index: int) -> Indices:
        return self.points[self.starts[:-1][index] : self.starts[1:][index]]

    @cached_property
    def owners(self) -> Indices:
        """(points,) the segment of each point."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    @cached_property
    def degrees(self) -> Indices:
        """(nodes,) how many segment ends meet: 1 at a tip, 3 at a bifurcation, 4 or more at a crossing."""
        return np.bincount(self.ends.ravel(), minlength=len(self.nodes))

    @cached_property
    def lengths(self) -> Floats:
        """(segments,) pixels along the chain code, a diagonal step counting √2."""
        steps = np.hypot(*np.diff(self.points, axis=0).T) * (np.diff(self.owners) == 0)
        return np.bincount(self.owners[1:], steps, len(self)).astype(float)


def split_segments(skeleton: Mask, merge: float = 3.0) -> Segments:
    """Cut a thinned mask at its tips and junctions.

    Thinning turns a crossing into two bifurcations. Junctions that a segment of at most `merge` pixels joins
    become one node, and that segment is left out.
    """
    padded = _framed(skeleton)
    stride = padded.shape[1]
    path, starts = _trace(
        padded.view(np.uint8).ravel(), np.zeros(padded.size, np.uint8), np.flatnonzero(padded), stride
    )
    points = np.column_stack(np.divmod(path, stride)[::-1]) - 1
    tips = np.column_stack([starts[:-1], starts[1:] - 1])
    _, first, ends = np.unique(path[tips], return_index=True, return_inverse=True)
    return _merge_junctions(Segments(points, starts, ends, points[tips.ravel()[first]].astype(float)), merge)


def _merge_junctions(segments: Segments, reach: float) -> Segments:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    inner = (segments.degrees[segments.ends] >= 3).all(axis=1) & (segments.lengths <= reach)
    links = coo_array((np.ones(inner.sum()), tuple(segments.ends[inner].T)), shape=(len(segments.nodes),) * 2)
    merged = connected_components(links, directed=False)[1].astype(np.intp)
    nodes = np.column_stack([np.bincount(merged, axis) / np.bincount(merged) for axis in segments.nodes.T])
    starts = np.concatenate([[0], np.cumsum(np.diff(segments.starts)[~inner])])
    return Segments(segments.points[~inner[segments.owners]], starts, merged[segments.ends[~inner]], nodes)


# A diagonal neighbour is linked only where no straight one leads to it, so that a corner is no junction.
_LINKS = np.array([code & (0xAA | ~(code >> 1 | code << 1 | code >> 7)) for code in range(256)], np.uint8)
_IS_NODE = np.array([int(links).bit_count() != 2 for links in _LINKS])


@njit(cache=True)
def _trace(image: Bytes, unwalked: Bytes, pixels: Indices, stride: int) -> tuple[Indices, Indices]:
    """Walk every link once: from the nodes, then round the loops that have none."""
    steps = _steps(stride)
    for pixel in pixels:
        code = _neighbourhood(image, pixel, stride)
        unwalked[pixel] = _LINKS[code]
        image[pixel] = 3 if _IS_NODE[code] else 1
    path = np.empty(4 * len(pixels), np.intp)
    starts = np.empty(2 * len(pixels) + 1, np.intp)
    size = count = starts[0] = 0
    for wanted in (3, 1):
        for origin in pixels:
            alone = wanted == 3 and _neighbourhood(image, origin, stride) == 0
            while image[origin] == wanted and (unwalked[origin] or alone):
                pixel, alone = origin, False
                path[size] = pixel
                size += 1
                while unwalked[pixel]:
                    bit = 0
                    while not unwalked[pixel] >> bit & 1:
                        bit += 1
                    unwalked[pixel] ^= 1 << bit
                    pixel += steps[bit]
                    unwalked[pixel] ^= 1 << (bit + 4) % 8
                    path[size] = pixel
                    size += 1
                    if image[pixel] == 3:
                        break
                count += 1
                starts[count] = size
    return path[:size], starts[: count + 1]
