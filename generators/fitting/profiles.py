"""How the labels sit on the vessels, read from cross-sections of the green channel."""

import cv2
import numpy as np

from fundusbench.core.case import Floats, Image
from fundusbench.generators.frame import Frame
from fundusbench.metrics.appearance import Centrelines

CLASSES = 6
_SECTIONS = 6000
_ACROSS = np.linspace(-1, 1, 25)
_OUTSIDE = 0.07  # mm beyond a label's edge, where the background is read


def probe_profiles(image: Image, lines: Centrelines, frame: Frame) -> dict[str, float]:
    """Measures by name.

    depth_<k>, width_<k>: Mean darkening and width in mm of each of `CLASSES` equal shares, the thinnest first.
    thin_width: The thin vessels' darkness over their depth, in mm: how wide they look.
    slip: How far the wider vessels' darkness lies from the middle of their labels, in mm.
    misfit: How much their width at half depth scatters about their labels' width, in mm.
    fading: Log contrast in the inner half of the field over that in the outer half, at equal width.
    """
    pixels = lines.xy @ np.array([1, 1j])
    places = frame.to_retina(pixels)
    outward = frame.view.eccentricity(places)
    usable = np.flatnonzero(lines.plain & (outward < 0.95) & (np.abs(places) > 1.2))
    usable = usable[:: 1 + len(usable) // _SECTIONS]
    if len(usable) < 100:
        by_class = [f"{kind}_{k}" for kind in ("depth", "width") for k in range(CLASSES)]
        return dict.fromkeys(("thin_width", "slip", "misfit", "fading", *by_class), np.nan)
    widths, outward = lines.widths[usable] / frame.scale, outward[usable]
    reach = widths / 2 + _OUTSIDE
    depths = _sections(image, pixels[usable], lines.normals[usable] @ np.array([1, 1j]), reach * frame.scale)

    thin, wide = widths <= np.quantile(widths, 0.4), widths >= np.quantile(widths, 0.65)
    mean = depths[thin].mean(axis=0)
    peaks = np.maximum(depths[wide].max(axis=1, keepdims=True), 1e-3)
    cover = ((depths[wide] / peaks - 0.3) / 0.3).clip(1e-9, 1)
    centroids = reach[wide] * (cover @ _ACROSS) / cover.sum(axis=1)
    excess = 2 * reach[wide] * cover.mean(axis=1) - widths[wide]

    centre = depths[:, len(_ACROSS) // 2]
    classes = widths.argsort().argsort() * CLASSES // len(widths)
    class_depths, class_widths = (
        np.bincount(classes, each) / np.bincount(classes) for each in (centre, widths)
    )
    expected = class_depths[classes]
    outer = outward > np.median(outward)
    inner_share, outer_share = (
        max(centre[half].sum(), 1e-3) / max(expected[half].sum(), 1e-3) for half in (~outer, outer)
    )
    return {
        **{f"depth_{k}": float(depth) for k, depth in enumerate(class_depths)},
        **{f"width_{k}": float(width) for k, width in enumerate(class_widths)},
        "thin_width": float(2 * reach[thin].mean() * mean.mean() / max(mean.max(), 1e-3)),
        "slip": float(1.4826 * np.median(np.abs(centroids))),
        "misfit": float(1.4826 * np.median(np.abs(excess - np.median(excess)))),
        "fading": float(np.log(inner_share / outer_share)),
    }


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
