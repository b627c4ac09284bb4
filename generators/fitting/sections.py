"""The vessels' cross-section in each colour, by width and by kind, and how the labels sit on it."""

import numpy as np

from fundusbench.core.case import Floats, Mask

from ..background.colour_map import smooth_light
from ..fibres import fibre_thickness
from ..traits import WIDTHS
from .measure import Measure, Readings
from .picture import Picture
from .sampling import CORE, MIDDLE, SHORT, Sections

MEASURES = {
    "depth": Measure("Mean log darkening in green under the labels", 0.04, "width"),
    "section": Measure("The mean green section about the label, over that depth", 0.07, "width station"),
    "centred": Measure("The same about the vessel's own middle", 0.08, "width station"),
    "tints": Measure("The mean red and blue sections, over green's depth", 0.15, "width station colour"),
    "kinds": Measure("Half the veins' darkening less the arteries', over the depth", 0.06, "width"),
    "kind_tints": Measure("The same in red and blue, less what their tint explains", 0.06, "width colour"),
    "dip": Measure("Depth lost in the reflex, over the depth", 0.035, "kind width"),
    "edge": Measure("Log steepness of the vessels' edges, over the depth", 0.03, "width"),
    "scatter": Measure("Log deviation of the depth, over the depth", 0.12, "width"),
    "waver": Measure("The same within segments alone", 0.06),
    "fading": Measure("Loss of relative depth towards the rim", 0.16),
    "shading": Measure("Its gain with the background's log green", 0.2),
    "among_fibres": Measure("Its gain with the nerve fibres' thickness", 0.2),
    "slip": Measure("Log distance between a label and its vessel", 0.1, "width"),
    "misfit": Measure("Log scatter of the wide vessels' width about what their labels foretell", 0.1),
    "shift": Measure("How far all the labels lie from the wider vessels, in mm", 0.0012, "direction"),
}
_STATIONS = np.array([0, 2, 4, 5, 7, 9, 10])  # counted from the middle
_FAINT = 0.01  # added to a depth, which may be 0
_FEWEST = 12  # sections that one width needs


def probe(picture: Picture) -> Readings:
    sections = Sections.of(picture)
    if len(sections.points) < 4 * _FEWEST:
        return {}
    widths, across = sections.widths, sections.across
    # Each section counts for the two nearest of `WIDTHS`, as each entry of a trait acts on it.
    weights = np.array([np.interp(widths, WIDTHS, own) for own in np.eye(len(WIDTHS))], np.float32)
    depths = sections.depths()
    core = depths[:, CORE].mean(axis=1)
    depth = np.maximum(_mean(weights, core[:, 1]), 0) + _FAINT
    mean_section = _folded(_mean(weights, depths)) / depth[:, None, None]

    # The sections are taken again about the vessel's own middle, or a slipping label would pass for blur.
    spans = np.gradient(across, axis=1)
    cover = spans * _cover(depths[..., 1] * (np.abs(across) < widths[:, None] / 2 + 0.035))
    offsets = (cover * across).sum(axis=1) / cover.sum(axis=1)
    centred = sections.depths(offsets)[..., 1] * (np.abs(across) < widths[:, None] / 2 + 0.08)
    short = sections.depths(offsets, SHORT)[..., 1]

    known = np.isfinite(depth)
    relative = core / np.interp(widths, np.array(WIDTHS)[known], depth[known])[:, None]
    trend, left = _trend(sections, relative)
    owners = picture.lines.segments.owners[sections.points]
    veins = _veins(sections, owners, left)
    by_kind = [weights * ~veins, weights * veins]
    apart = (_mean(by_kind[1], left) - _mean(by_kind[0], left)) / 2
    dips = (_filled(short) - short)[:, CORE].max(axis=1)
    return {
        # Faint stretches decide what a segmenter misses, and the mean of logarithms gives them their due.
        "depth": _mean(weights, np.log(np.maximum(core[:, 1], 0) + 2 * _FAINT)),
        "section": mean_section[..., 1],
        "tints": mean_section[..., ::2],
        "centred": _folded(_mean(weights, centred)) / depth[:, None],
        "kinds": apart[:, 1],
        "kind_tints": (apart - apart[:, 1:2] * _mean(weights, relative))[:, ::2],
        "dip": [_mean(own, dips) / depth for own in by_kind],
        "edge": np.log(np.maximum(_mean(weights, sections.steepness(offsets)), 1e-3) / depth),
        "scatter": np.log(_mean(weights, np.abs(left[:, 1]))),
        "waver": np.log(np.abs(left[:, 1] - _by_segment(left[:, 1], owners)).mean()),
        "fading": -trend[0],
        "shading": trend[1],
        "among_fibres": trend[2],
        **_labelling(sections, weights, offsets, (spans * _cover(centred)).sum(axis=1)),
    }


def _mean(weights: Floats, values: Floats) -> Floats:
    """By width; NaN where there are too few sections."""
    counts = weights.sum(axis=1)
    return np.tensordot(weights / np.where(counts < _FEWEST, np.nan, counts)[:, None], values, 1)


def _folded(sections: Floats) -> Floats:
    return (sections[:, MIDDLE - _STATIONS] + sections[:, MIDDLE + _STATIONS]) / 2


def _by_segment(values: Floats, owners: np.ndarray) -> Floats:
    return (np.bincount(owners, values) / np.maximum(np.bincount(owners), 1))[owners]


def _trend(sections: Sections, relative: Floats) -> tuple[Floats, Floats]:
    """How green's relative depth follows rim, light and fibres, and what that leaves of each channel's."""
    picture = sections.picture
    places, view = picture.places[sections.points], picture.frame.view
    terms = np.c_[
        view.eccentricity(places) ** 4,
        smooth_light(places, picture.traits, view).clip(-1, 0.6),
        fibre_thickness(places),
    ]
    terms, relative = terms - terms.mean(axis=0), relative - relative.mean(axis=0)
    # The rim is also the darkest part, and has the fewest fibres, so the terms need damping.
    slopes = np.linalg.solve(terms.T @ terms + 0.002 * len(terms) * np.eye(3), terms.T @ relative)
    return slopes[:, 1], relative - terms @ slopes


def _veins(sections: Sections, owners: np.ndarray, depths: Floats) -> Mask:
    """By the labels where there are any. Otherwise the darker half, by red above all, of each width."""
    masks, widths = sections.picture.masks, sections.widths
    if "arteries" in masks and "veins" in masks:
        x, y = sections.picture.lines.segments.points[sections.points].T
        return _by_segment(masks["veins"][y, x].astype(float) - masks["arteries"][y, x], owners) > 0
    darkness = depths[:, 1] + 2 * depths[:, 0]
    darkness -= np.polyval(np.polyfit(widths, darkness, 1), widths)
    return _by_segment(darkness, owners) > 0


def _labelling(sections: Sections, weights: Floats, offsets: Floats, apparent: Floats) -> Readings:
    normals, wide = (
        sections.picture.lines.normals[sections.points],
        sections.widths > np.median(sections.widths),
    )
    shift = np.linalg.lstsq(normals[wide], -offsets[wide], rcond=None)[0]
    widths, apparent = sections.widths[wide], apparent[wide]
    # Mean absolute errors, since that is what a label costs in overlap.
    misfit = np.abs(apparent - np.polyval(np.polyfit(widths, apparent, 1), widths)).mean()
    slip = _mean(weights, np.abs(offsets + normals @ shift))
    return {"shift": shift, "slip": np.log(slip), "misfit": np.log(misfit)}


def _cover(depths: Floats) -> Floats:
    """From 0 to 1: where each section is deeper than about half of its own peak."""
    shares = _filled(depths) / np.maximum(depths.max(axis=1, keepdims=True), 1e-3)
    return ((shares - 0.45) / 0.3 + 0.5).clip(1e-9, 1)


def _filled(depths: Floats) -> Floats:
    """The sections without their central reflex."""
    return np.minimum(*(np.maximum.accumulate(depths[:, ::way], axis=1)[:, ::way] for way in (1, -1)))
