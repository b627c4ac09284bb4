"""From a bare course to vessels: calibre from flow, natural junctions, winding, and contrast."""

from dataclasses import replace

import numpy as np

from fundusbench.core.case import Floats, Mask
from fundusbench.core.kernels import njit
from fundusbench.generators.frame import Places, View
from fundusbench.generators.traits import (
    CONTRAST_WIDTHS,
    FOVEA_DISTANCE,
    WIDTH_QUANTILES,
    Traits,
    true_widths,
)
from fundusbench.generators.vessels.growth import AVASCULAR
from fundusbench.generators.vessels.strands import Strands
from fundusbench.generators.vessels.tree import (
    Indices,
    Tree,
    branch_starts,
    first_of_run,
    gather_downstream,
    main_children,
    step_lengths,
)

FAINTEST = 0.015  # a vessel with less contrast cannot be seen, so it is neither rendered nor labelled
_ARTERY_EXPONENT, _VEIN_EXPONENT = 2.59, 1.95  # at junctions (Luo 2017)
_SUBSTEPS = 4
_WINDINGS = (
    (1.3, 14.0, 0.026),
    (0.42, 6.0, 0.02),
)  # wavelength in mm, its growth with width, amplitude in it


def shape(
    places: Places,
    parents: Indices,
    veins: Mask,
    traits: Traits,
    view: View,
    winding: float,
    rng: np.random.Generator,
) -> Tree:
    """The visible vessels of a grown course. `view` is where the traits were measured."""
    widths = _calibre(places, parents, veins, traits, view)
    places = _relax(places, parents, widths)
    places, parents, coarse = _subdivide(places, parents, main_children(parents, widths))
    veins, widths = veins[coarse], widths[coarse]

    strands = Strands(places, parents, widths, rng)
    amplitude = (
        winding * traits["tortuosity"] * np.exp(traits["tortuosity_spread"] * strands.level().clip(-2.5, 2.5))
    )
    places = _wind(places, parents, widths, strands, amplitude)
    widths = widths * np.exp(0.05 * strands.wave(0.9) + 0.03 * strands.wave(0.3))
    tree = with_shade(places, parents, veins, widths, strands, traits, view)

    # Twigs fade out at their tips, and the central vessels where they dive into the disc.
    to_tip = gather_downstream(strands.arc, parents, True) - strands.arc
    contrast = tree.contrast * ((1 - 0.6 * np.exp(-to_tip / 0.1)) * (1 - 0.6 * np.exp(-strands.arc / 0.12)))
    visible = gather_downstream(contrast, parents, True) >= FAINTEST
    return replace(tree, contrast=contrast.clip(FAINTEST, 0.85)).select(visible)


def with_shade(
    places: Places,
    parents: Indices,
    veins: Mask,
    widths: Floats,
    strands: Strands,
    traits: Traits,
    view: View,
) -> Tree:
    """Vessels whose contrast and focus follow their width and kind, and waver along them."""
    softness = np.interp(widths, (0.03, 0.08), (traits["softness"], 0.004)) * np.exp(0.25 * strands.wave(3.0))
    softness += 0.012 * on_disc(places)

    typical = np.interp(widths, (0, *CONTRAST_WIDTHS), (0.3 * traits["contrast"][0], *traits["contrast"]))
    kind = np.where(veins, 1, -1) * np.interp(widths, (0.02, 0.09), (0.06, 0.1))
    outward = np.minimum(view.eccentricity(places), 1.1) ** 2 - 0.45
    typical *= np.exp(kind + 0.2 * on_disc(places) - traits["contrast_falloff"] * outward)
    variation = 0.6 * strands.level() + 0.65 * strands.wave(2.2) + 0.45 * strands.wave(0.5)
    # The wide ones are opaque, and so vary less than the thin ones, which dive and surface.
    spread = traits["contrast_spread"] * (0.6 + 0.6 * np.exp(-widths / 0.05))
    return Tree(places, parents, veins, widths, typical * np.exp(spread * variation), softness)


def on_disc(places: Places) -> Floats:
    """1 on a disc of the usual size, falling smoothly to 0 outside."""
    return np.exp(-(np.abs(places) ** 4))


def _calibre(places: Places, parents: Indices, veins: Mask, traits: Traits, view: View) -> Floats:
    """Width from the length that each point feeds, bent monotonically onto the atlas's quantiles."""
    flow = 0.5 + gather_downstream(step_lengths(places, parents), parents)
    size = np.where(veins, np.log(flow) / _VEIN_EXPONENT - 0.38, np.log(flow) / _ARTERY_EXPONENT)
    # The quantiles are those of traced vessels, and the ones that a tracing misses are mostly thinner still.
    thinner = min(0.7 * traits["missed"], 0.5)
    known = np.quantile(
        size[view.contains(places)], [0, *thinner + (1 - thinner) * np.array(WIDTH_QUANTILES)]
    )
    wanted = np.log(np.maximum.accumulate(true_widths(traits["widths"], traits)))
    return np.exp(np.interp(size, [*known, known[-1] + 1], [wanted[0] - 0.15, *wanted, wanted[-1] + 0.2]))


@njit(cache=True, fastmath=True)
def _relax(places: Places, parents: Indices, widths: Floats) -> Places:
    """Let each vessel pull by its thickness: forks become Ys, and a parent kinks towards its branch."""
    places = places.copy()
    for _ in range(9):
        pull, total, neighbours = np.zeros_like(places), np.zeros(len(places)), np.zeros(len(places))
        for point, parent in enumerate(parents):
            step = places[parent] - places[point]
            tension = widths[point] ** 1.6 / max(abs(step), 0.03)
            for end, sign in ((point, 1), (parent, -1)):
                pull[end] += sign * tension * step
                total[end] += tension
                neighbours[end] += 1
        for point, parent in enumerate(parents):
            if parent != point and neighbours[point] > 1:
                places[point] += 0.6 * pull[point] / total[point]
    return places


def _subdivide(places: Places, parents: Indices, main: Indices) -> tuple[Places, Indices, Indices]:
    """Cubic points between the coarse ones: their places, parents, and the coarse point each leads to."""
    points = np.arange(len(places))
    chords = places - places[parents]
    tangents = (places[main] - places[parents]) / np.where(main == points, 1, 2)
    leaving = np.where(main[parents] == points, tangents[parents], chords)
    t = np.arange(1, _SUBSTEPS + 1) / _SUBSTEPS
    fine = places[parents, None] + np.outer(chords, t * t * (3 - 2 * t))
    fine += np.outer(leaving, t * (1 - t) ** 2) + np.outer(tangents, t * t * (t - 1))
    fine_parents = np.arange(fine.size).reshape(fine.shape) - 1
    fine_parents[:, 0] = parents * _SUBSTEPS + _SUBSTEPS - 1
    is_root = parents == points
    fine_parents[is_root, -1] += 1
    keep = (~is_root[:, None] | (t == 1)).ravel()
    return (
        fine.ravel()[keep],
        (np.cumsum(keep) - 1)[fine_parents.ravel()[keep]],
        points.repeat(_SUBSTEPS)[keep],
    )


def _wind(places: Places, parents: Indices, widths: Floats, strands: Strands, amplitude: Floats) -> Places:
    sideways = np.zeros(len(places))
    since_fork = strands.arc - strands.arc[parents[strands.first]]
    for base, growth, size in _WINDINGS:
        wavelength = base + growth * widths
        sideways += size * wavelength * strands.wave(wavelength) * (1 - np.exp(-4 * since_fork / wavelength))
    sideways *= amplitude * (0.55 + 0.9 * np.exp(-widths / 0.04))
    chords = places - places[parents]
    moved = places + _carry(
        1j * sideways * chords / np.maximum(np.abs(chords), 1e-9), parents, strands.starts
    )
    from_fovea = moved - FOVEA_DISTANCE
    return FOVEA_DISTANCE + from_fovea * np.maximum(1, AVASCULAR / np.abs(from_fovea))


@njit(cache=True)
def _carry(shifts: Places, parents: Indices, starts: Mask) -> Places:
    """A branch moves with the point that it leaves from, and slowly forgets that."""
    inherited = np.zeros_like(shifts)
    for point, parent in enumerate(parents):
        if parent != point:
            inherited[point] = 0.96 * (inherited[parent] + shifts[parent] * starts[point])
    return shifts + inherited


def capped_widths(tree: Tree) -> Floats:
    """Widths with no branch wider than its parent, on average or at the fork."""
    return _cap(tree.widths, tree.parents, first_of_run(branch_starts(tree.parents), tree.parents))


@njit(cache=True)
def _cap(widths: Floats, parents: Indices, first: Indices) -> Floats:
    widths = widths.copy()
    total, count = np.zeros(len(widths)), np.zeros(len(widths))
    for point in np.argsort(first, kind="mergesort"):
        fork = parents[first[point]]
        if fork != first[point]:
            widths[point] = min(widths[point], widths[fork], total[first[fork]] / count[first[fork]])
        total[first[point]] += widths[point]
        count[first[point]] += 1
    return widths
