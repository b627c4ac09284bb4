"""The found vessels as a graph of short pieces, with what tells an artery from a vein on each."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from fundusbench.core.case import Floats, Mask
from fundusbench.core.skeleton import Indices, Segments, split_segments, thin

from .links import FEWEST_PIECES, direction, link

# Lengths are in pixels of a field of view this wide.
_DIAMETER = 768
_LONGEST = 36
# Where a cross-section is read, in half widths from the centre line.
_ACROSS = np.array([0, 0.5, 1, 1.8])
# A piece has `LOOKS` measures of its shadow, each in two forms, and then six of its size and certainty.
LOOKS, FEATURES = 9, 24


@dataclass(frozen=True)
class Pieces:
    """Pieces of centre line between junctions, each linked to a fixed number of neighbours.

    Attributes:
        owners: (height, width) the piece that lies nearest to each pixel.
        widths: (pieces,) in pixels.
        features: (pieces, FEATURES) size and darkness, against the eye's other vessels.
        neighbours: (pieces, links) indices of other pieces.
        links: (pieces, links, LINK_FEATURES) how each neighbour lies to the piece, and differs from it.
    """

    owners: Indices
    widths: Floats
    features: Floats
    neighbours: Indices
    links: Floats

    @classmethod
    def of(cls, vessels: Mask, scores: Floats, planes: Floats, diameter: float) -> Self | None:
        """From the vessel network's input and output at the working size. None if too few were found."""
        segments = split_segments(thin(vessels))
        unit = diameter / _DIAMETER
        piece = _cut(segments, _LONGEST * unit)
        if len(piece) == 0 or piece[-1] + 1 < FEWEST_PIECES:
            return None
        owners = _nearest(segments.points, piece, vessels.shape)
        first = np.flatnonzero(np.diff(piece, prepend=-1))
        last = np.append(first[1:], len(piece)) - 1
        steps = np.hypot(*np.diff(segments.points, axis=0, append=0).T)
        steps[last] = 1
        length = np.bincount(piece, steps)
        width = np.bincount(owners[vessels], scores[vessels], len(first)) / length + 0.5
        profiles = _profiles(segments, piece, width, np.dstack([planes, scores]))
        features = _features(profiles, width / unit, length / unit)
        links = link(segments.points @ [1, 1j] / unit, first, last, segments.owners[first], features)
        return cls(owners, width, features, *links)


def _nearest(points: Indices, piece: Indices, shape: tuple[int, ...]) -> Indices:
    """For each pixel, the piece of the nearest of these points."""
    x, y = points.T
    seeds = np.ones(shape, np.uint8)
    seeds[y, x] = 0
    _, nearest = cv2.distanceTransformWithLabels(seeds, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
    lookup = np.zeros(nearest.max() + 1, np.intp)
    lookup[nearest[y, x]] = piece
    return lookup[nearest]


def _cut(segments: Segments, longest: float) -> Indices:
    """The piece of each point, such that no piece is longer than `longest`."""
    sizes = np.diff(segments.starts)
    counts = np.ceil(sizes / longest).astype(np.intp)
    owner = segments.owners
    along = np.arange(len(owner)) - segments.starts[owner]
    return (np.cumsum(counts) - counts)[owner] + along * counts[owner] // sizes[owner]


def _profiles(segments: Segments, piece: Indices, width: Floats, maps: Floats) -> Floats:
    """(pieces, offsets, channels) the mean cross-section of each piece, with its two sides averaged."""
    from scipy.ndimage import map_coordinates

    places, index = segments.points @ [1, 1j], np.arange(len(piece))
    start, stop = segments.starts[segments.owners], segments.starts[segments.owners + 1] - 1
    normal = 1j * direction(places[np.minimum(index + 3, stop)] - places[np.maximum(index - 3, start)])
    reach = (normal * np.maximum(width[piece] / 2, 1))[:, None, None] * np.outer(_ACROSS, [1, -1])
    at = places[:, None, None] + reach
    channels = [map_coordinates(plane, (at.imag, at.real), order=1).mean(axis=2) for plane in cv2.split(maps)]
    # Near a junction another vessel darkens the section.
    weight = 0.05 + np.minimum(np.minimum(index - start, stop - index) / 5, 1)
    first = np.flatnonzero(np.diff(piece, prepend=-1))
    total = np.add.reduceat(np.stack(channels, axis=2) * weight[:, None, None], first)
    return total / np.add.reduceat(weight, first)[:, None, None]


def _features(profiles: Floats, width: Floats, length: Floats) -> Floats:
    green, red, level, scores = profiles.transpose(2, 0, 1)
    dark, dark_red = (plane[:, 3] - plane[:, :2].mean(axis=1) for plane in (green, red))
    looks = np.column_stack(
        [
            np.log(np.maximum(dark, 0.1)),
            dark_red,
            dark_red / np.maximum(dark, 0.5),
            (green[:, 0] - green[:, 1]) / np.maximum(dark, 0.5),
            green[:, :2].mean(axis=1),
            red[:, :2].mean(axis=1),
            green[:, 2] / np.maximum(dark, 0.5),
            green[:, 3],
            level[:, 0],
        ]
    )
    # Cameras differ more than arteries and veins do, so a piece is set against this eye's own vessels:
    # against all of them, and against those of its width.
    weight, size = length * width, np.log(width)
    size = _standard(size[:, None], weight)[:, 0]
    trend = np.vander(size.clip(-2, 2), 3)
    fitted = np.linalg.lstsq(trend * weight[:, None] ** 0.5, looks * weight[:, None] ** 0.5)[0]
    residuals = _standard(looks - trend @ fitted, weight)
    shape = [
        size,
        np.log(width / 4),
        np.log(length / 12),
        length / 20 - 1,
        4 * scores[:, 0] - 3,
        scores[:, 3],
    ]
    return np.column_stack([residuals, _standard(looks, weight), *shape]).astype(np.float32)


def _standard(values: Floats, weight: Floats) -> Floats:
    centred = values - np.average(values, axis=0, weights=weight)
    return (centred / np.sqrt(np.average(centred**2, axis=0, weights=weight) + 1e-6)).clip(-4, 4)
