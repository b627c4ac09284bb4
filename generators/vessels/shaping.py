"""From a bare course to vessels: calibre from flow, natural junctions, winding, and contrast."""

from dataclasses import replace

import numpy as np

from fundusbench.core.case import Floats, Mask
from fundusbench.core.kernels import njit

from ..frame import Places, View
from ..traits import Traits
from .calibre import flow_of, widths_of
from .cup import over_the_cup
from .junctions import rounded, settle
from .nearness import uncrowding
from .shade import on_disc, with_shade
from .strands import Strands
from .tree import (
    Indices,
    Tree,
    branch_starts,
    first_of_run,
    gather_downstream,
    main_children,
)
from .winding import LONG_WAVES, SHORT_WAVES, amplitudes, meander, wind

FAINTEST = 0.015  # a vessel with less contrast cannot be seen, so it is neither rendered nor labelled
_SUBSTEPS = 3


def shape(
    places: Places,
    parents: Indices,
    veins: Mask,
    beyond: Floats,
    traits: Traits,
    view: View,
    winding: float,
    rng: np.random.Generator,
) -> Tree:
    """The visible vessels of a grown course. `view` is where the traits were measured."""
    flow = flow_of(places, parents, beyond, rng.spawn(1)[0])
    widths = widths_of(flow, veins, view.contains(places), traits)
    main, disc = main_children(parents, widths), on_disc(places / 1.3)
    shifts = settle(places, parents, (flow + 0.05) ** 0.43, 0.49 * (widths / 0.04) ** -0.15)
    places = places + 1.15 * (1 - 0.53 * on_disc(places / 1.8)) * shifts
    places = rounded(places, parents, main, np.minimum(2.5 * widths + disc, 1))

    strands = Strands(places, parents, widths, rng)
    amplitude = amplitudes(places, widths, strands, traits)
    places = places + min(winding, 1.5) * meander(places, strands)
    places = wind(places, parents, widths, strands, amplitude, winding, LONG_WAVES)
    # Thin vessels give way to their neighbours, which spaces a comb evenly.
    places += strands.eased(0.86 * np.exp(-widths / 0.11), 0.1) * (1 - disc) * uncrowding(places, 0.3)
    # The trunks are at their widest on the disc's rim, and narrow where they pierce its floor.
    swelling = 0.1 * disc - 0.3 * np.exp(-strands.arc / 0.35)
    swelling = np.exp(0.065 * strands.wave(1.3) + swelling * np.minimum(widths / 0.1, 1))

    places, parents, coarse = _subdivide(places, parents, main)
    veins, widths = veins[coarse], widths[coarse]
    strands = Strands(places, parents, widths, rng)
    places = wind(places, parents, widths, strands, amplitude[coarse], winding, SHORT_WAVES)
    places = over_the_cup(places, veins, strands, traits, rng.spawn(1)[0])
    widths = widths * swelling[coarse] * np.exp(0.03 * strands.wave(0.3))
    tree = with_shade(places, parents, veins, widths, strands, traits, view)

    contrast = faded(tree.contrast, gather_downstream(strands.arc, parents, True) - strands.arc)
    visible = gather_downstream(contrast, parents, True) >= FAINTEST
    return replace(tree, contrast=contrast.clip(FAINTEST, 0.85)).select(visible)


def faded(contrast: Floats, to_tip: Floats) -> Floats:
    """Twigs fade out towards their tips, which lie this many mm away."""
    return contrast * (1 - 0.7 * np.exp(-to_tip / 0.16))


@njit(cache=True, fastmath=True)
def _subdivide(places: Places, parents: Indices, main: Indices) -> tuple[Places, Indices, Indices]:
    """Cubic points between the coarse ones: their places, parents, and the coarse point each leads to."""
    room = _SUBSTEPS * len(places)
    fine, fine_parents, coarse = (
        np.empty(room, np.complex128),
        np.empty(room, np.int64),
        np.empty(room, np.int64),
    )
    tangents, numbers, count = np.empty_like(places), np.empty(len(places), np.int64), 0
    for point, parent in enumerate(parents):
        chord = places[point] - places[parent]
        tangents[point] = (places[main[point]] - places[parent]) * (1.0 if main[point] == point else 0.5)
        leaving = tangents[parent] if main[parent] == point else chord
        previous = count if parent == point else numbers[parent]
        for step in range(_SUBSTEPS if parent == point else 1, _SUBSTEPS + 1):
            t = step / _SUBSTEPS
            bulge = leaving * (t * (1 - t) ** 2) + tangents[point] * (t * t * (t - 1))
            fine[count] = places[parent] + chord * (t * t * (3 - 2 * t)) + bulge
            fine_parents[count], coarse[count] = previous, point
            previous, count = count, count + 1
        numbers[point] = previous
    return fine[:count], fine_parents[:count], coarse[:count]


def capped_widths(tree: Tree) -> Floats:
    """Widths with no branch wider than its parent, on average or at the fork."""
    first = first_of_run(branch_starts(tree.parents), tree.parents)
    widths, (total, count) = tree.widths.copy(), np.zeros((2, len(first)))
    _cap(widths, tree.parents, first, np.argsort(first, kind="stable"), total, count)
    return widths


@njit(cache=True)
def _cap(
    widths: Floats, parents: Indices, first: Indices, order: Indices, total: Floats, count: Floats
) -> None:
    for point in order:
        fork = parents[first[point]]
        if fork != first[point]:
            widths[point] = min(widths[point], widths[fork], total[first[fork]] / count[first[fork]])
        total[first[point]] += widths[point]
        count[first[point]] += 1
