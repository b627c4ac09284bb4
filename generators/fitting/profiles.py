"""How the labels sit on the vessels, read from cross-sections of the green channel."""

import cv2
import numpy as np

from fundusbench.core.case import Floats, Image, Mask
from fundusbench.generators.frame import Frame
from fundusbench.metrics.appearance import Centrelines

_CLASS_EDGES = (0.2, 0.4, 0.6, 0.75, 0.9)  # shares of length
CLASSES = len(_CLASS_EDGES) + 1
_NAMES = [
    *(f"{kind}_{k}" for kind in ("width", "depth", "scatter", "breadth") for k in range(CLASSES)),
    *("slip", "shift_right", "shift_down", "misfit", "edge", "fading"),
]
_SECTIONS = 4000
_ACROSS = np.linspace(-1, 1, 31)
_ALONG = np.linspace(-0.05, 0.05, 5)  # mm; a section is the mean over this stretch
_OUTSIDE = 0.07  # mm beyond a label's edge, where the background is read


def probe_profiles(image: Image, lines: Centrelines, frame: Frame) -> dict[str, float]:
    """Measures by name; lengths are in mm.

    width_<k>: The mean of each class of labelled width, the thinnest first.
    depth_<k>, scatter_<k>: The median darkening in that class, and its quartiles' distance over that.
    breadth_<k>: The area of its median section over its depth, which is how wide the vessels look.
    shift_right, shift_down: How far all the labels lie from the wider vessels' darkness.
    slip: How far they scatter about it besides.
    misfit: How much those vessels' width at half depth scatters about what their labels' width foretells.
    edge: Over what distance the widest vessels' darkness falls from 80% to 20%.
    fading: Log contrast in the inner half of the field over that in the outer half, at equal width.
    """
    pixels = lines.xy @ np.array([1, 1j])
    places = frame.to_retina(pixels)
    outward = frame.view.eccentricity(places)
    usable = np.flatnonzero(lines.plain & (outward < 0.95) & (np.abs(places) > 1.2))
    usable = usable[:: 1 + len(usable) // _SECTIONS]
    if len(usable) < 100:
        return dict.fromkeys(_NAMES, np.nan)
    widths, outward = lines.widths[usable] / frame.scale, outward[usable]
    reach = widths / 2 + _OUTSIDE
    depths = _sections(image, lines, usable, reach, frame.scale)

    classes = np.digitize(widths.argsort().argsort() / len(widths), _CLASS_EDGES)
    means = _filled(np.array([np.median(depths[classes == k], axis=0) for k in range(CLASSES)]))
    class_widths = np.bincount(classes, widths) / np.bincount(classes)
    breadths = (class_widths + 2 * _OUTSIDE) * means.mean(axis=1) / np.maximum(means.max(axis=1), 1e-3)

    wide = classes >= 3
    peaks = np.maximum(depths[wide].max(axis=1, keepdims=True), 1e-3)
    cover = ((_filled(depths[wide]) / peaks - 0.3) / 0.3).clip(1e-9, 1)
    centroids = reach[wide] * (cover @ _ACROSS) / cover.sum(axis=1)
    shift, slip = _regress(-centroids, lines.normals[usable[wide]])
    _, misfit = _regress(2 * reach[wide] * cover.mean(axis=1), np.c_[widths[wide], np.ones(wide.sum())])

    centre = depths.mean(axis=1, where=np.abs(_ACROSS) * reach[:, None] <= 0.3 * widths[:, None])
    low, expected, high = np.transpose(
        [np.quantile(centre[classes == k], (0.25, 0.5, 0.75)) for k in range(CLASSES)]
    )
    edge = _edge(depths[wide] / peaks, reach[wide], widths[wide] >= np.quantile(widths, 0.75))
    outer = outward > np.median(outward)
    inner_share, outer_share = (
        max(centre[half].sum(), 1e-3) / max(expected[classes[half]].sum(), 1e-3) for half in (~outer, outer)
    )
    by_class = [*class_widths, *expected, *(high - low) / np.maximum(expected, 0.01), *breadths]
    values = [*by_class, slip, *shift, misfit, edge, np.log(inner_share / outer_share)]
    return dict(zip(_NAMES, map(float, values), strict=True))


def _edge(depths: Floats, reach: Floats, chosen: Mask) -> float:
    """From each section's own peak outward, so that the labels' errors do not blur it."""
    filled, reach = _filled(depths[chosen]), reach[chosen]
    foot, top = (((filled - level) / 0.2 + 0.5).clip(0, 1).mean(axis=1) for level in (0.2, 0.8))
    return float(np.median(reach * (foot - top)))


def _filled(depths: Floats) -> Floats:
    """The sections without their central reflex."""
    return np.minimum(*(np.maximum.accumulate(depths[:, ::way], axis=1)[:, ::way] for way in (1, -1)))


def _regress(values: Floats, terms: Floats) -> tuple[Floats, float]:
    """The coefficients by least squares, and a robust deviation of what they leave."""
    coefficients = np.linalg.lstsq(terms, values, rcond=None)[0]
    left = values - terms @ coefficients
    return coefficients, float(1.4826 * np.median(np.abs(left - np.median(left))))


def _sections(image: Image, lines: Centrelines, points: np.ndarray, reach: Floats, scale: float) -> Floats:
    """Darkening along each point's normal, against a straight line between its two ends."""
    green = cv2.extractChannel(image, 1).astype(np.float32) + 4
    starts, owners = lines.segments.starts, lines.segments.owners[points, None]
    stretch = (points[:, None] + np.round(_ALONG * scale).astype(int)).clip(
        starts[owners], starts[owners + 1] - 1
    )
    across = (lines.normals[stretch] * (reach * scale)[:, None, None])[:, :, None] * _ACROSS[:, None]
    spots = (lines.xy[stretch][:, :, None] + across).astype(np.float32).reshape(len(points), -1, 2)
    levels = cv2.remap(green, *cv2.split(spots), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    levels = levels.reshape(len(points), len(_ALONG), -1).mean(axis=1)
    left, right = levels[:, :4].mean(axis=1, keepdims=True), levels[:, -4:].mean(axis=1, keepdims=True)
    return 1 - levels / (left + (right - left) * (_ACROSS + 1) / 2)
