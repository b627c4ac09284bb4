"""How the labels sit on the vessels, read from cross-sections of the green channel."""

import cv2
import numpy as np

from fundusbench.core.case import Floats, Image
from fundusbench.generators.frame import Frame
from fundusbench.metrics.appearance import Centrelines

_CLASS_EDGES = (0.2, 0.4, 0.6, 0.75, 0.9)  # shares of length
CLASSES = len(_CLASS_EDGES) + 1
_NAMES = [
    *(f"{kind}_{k}" for kind in ("width", "depth", "breadth") for k in range(CLASSES)),
    "slip",
    "misfit",
    "fading",
]
_SECTIONS = 6000
_ACROSS = np.linspace(-1, 1, 25)
_OUTSIDE = 0.07  # mm beyond a label's edge, where the background is read


def probe_profiles(image: Image, lines: Centrelines, frame: Frame) -> dict[str, float]:
    """Measures by name; lengths are in mm.

    width_<k>, depth_<k>, breadth_<k>: For each class of labelled width, the thinnest first: that width, and
        of the mean section its darkening and its area over its depth, which is how wide the vessels look.
    slip: How far the wider vessels' darkness lies from the middle of their labels.
    misfit: How much their width at half depth scatters about their labels' width.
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
    depths = _sections(image, pixels[usable], lines.normals[usable] @ np.array([1, 1j]), reach * frame.scale)

    classes = np.digitize(widths.argsort().argsort() / len(widths), _CLASS_EDGES)
    means = np.array([depths[classes == k].mean(axis=0) for k in range(CLASSES)])
    class_widths = np.bincount(classes, widths) / np.bincount(classes)
    breadths = (class_widths + 2 * _OUTSIDE) * means.mean(axis=1) / np.maximum(means.max(axis=1), 1e-3)

    wide = widths >= np.quantile(widths, 0.65)
    peaks = np.maximum(depths[wide].max(axis=1, keepdims=True), 1e-3)
    cover = ((depths[wide] / peaks - 0.3) / 0.3).clip(1e-9, 1)
    centroids = reach[wide] * (cover @ _ACROSS) / cover.sum(axis=1)
    excess = 2 * reach[wide] * cover.mean(axis=1) - widths[wide]
    slip, misfit = (1.4826 * np.median(np.abs(each - np.median(each))) for each in (centroids, excess))

    centre, expected = depths[:, len(_ACROSS) // 2], means[:, len(_ACROSS) // 2]
    outer = outward > np.median(outward)
    inner_share, outer_share = (
        max(centre[half].sum(), 1e-3) / max(expected[classes[half]].sum(), 1e-3) for half in (~outer, outer)
    )
    values = [*class_widths, *expected, *breadths, slip, misfit, np.log(inner_share / outer_share)]
    return dict(zip(_NAMES, map(float, values), strict=True))


def _sections(image: Image, pixels: np.ndarray, normals: np.ndarray, reach: Floats) -> Floats:
    """Darkening along each normal, against a straight line between its two ends."""
    green = cv2.extractChannel(image, 1).astype(np.float32) + 4
    spots = pixels[:, None] + (normals * reach)[:, None] * _ACROSS
    levels = cv2.remap(
        green,
        spots.real.astype(np.float32),
        spots.imag.astype(np.float32),
        cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REPLICATE,
    )
    left, right = levels[:, :3].mean(axis=1, keepdims=True), levels[:, -3:].mean(axis=1, keepdims=True)
    return 1 - levels / (left + (right - left) * (_ACROSS + 1) / 2)
