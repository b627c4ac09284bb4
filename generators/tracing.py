"""A simulated tracing: the vessels as a person with a pen would label them."""

from dataclasses import dataclass, replace
from typing import NotRequired, TypedDict

import numpy as np

from fundusbench.core.case import Floats, Mask
from fundusbench.core.knobs import Drawn, draw

from .aim import fitted_view
from .background.colour_map import smooth_light
from .frame import Frame
from .stage import Canvas, Eye, Stage, multiple
from .vessels import raster
from .vessels.junctions import rounded
from .vessels.shade import ByWidth, on_disc
from .vessels.strands import Strands
from .vessels.tree import Tree, gather_downstream, main_children

_SHORTEST = 0.33  # mm; no one puts the pen down for less
_SHAKE = 0.2  # the part of a hand's error that changes from one point to the next
_QUICK = 0.05  # mm; the wavelength of that part
_DETACHED, _DETACHED_ON_DISC = 0.11, 0.22  # shares of the thin vessels whose start a tracing leaves out


class TracingRecord(TypedDict):
    """The knobs of `Tracing` as drawn, and the pen's strokes if the vessel stage drew a tree."""

    missed: float
    tremor: float
    tree: NotRequired[Tree]


@dataclass
class Tracing(Stage):
    """Writes the mask `traced`, in the style that `fit` learned from the set's labels."""

    missed: Drawn = multiple("How much of the faintest vessels the tracing misses.", 5, None)
    tremor: Drawn = multiple("Error of the traced edges.", 5, None)

    def draw(self, eye: Eye, rng: np.random.Generator) -> TracingRecord:
        drawn: TracingRecord = {"missed": draw(self.missed, rng), "tremor": draw(self.tremor, rng)}
        vessels = eye.drawn["vessels"]
        tree: Tree | None = vessels.get("tree")
        if tree is None:
            return drawn
        traits = eye.traits
        strands = Strands(tree.places, tree.parents, tree.widths, rng)
        # A vessel is followed for as long as some part further on still catches the eye.
        view = fitted_view(traits, eye.view.aspect)
        light = smooth_light(tree.places, traits, view)
        striking = tree.contrast * tree.widths * np.exp(0.4 * light + 0.25 * strands.level())
        striking *= np.exp(on_disc(tree.places / 1.4))  # the finest vessels show against the pale disc
        salience = gather_downstream(striking, tree.parents, True)
        in_view = view.contains(tree.places)
        noticed = salience >= np.quantile(
            salience[in_view], min(drawn["missed"] * vessels.get("untraced", traits["missed"]), 0.9)
        )
        furthest = gather_downstream(strands.arc * noticed, tree.parents, True)
        # The pieces of a borrowed mask are all roots, and no twigs however short.
        noticed &= (furthest - strands.arc[strands.forks] > _SHORTEST) | (strands.forks == strands.first)
        thin = tree.widths[strands.first] < np.quantile(tree.widths[in_view], 0.6)
        thin &= (furthest - strands.arc[strands.forks] > 2 * _SHORTEST) & (strands.forks != strands.first)
        noticed &= ~(thin & _left_out(tree, strands, min(drawn["missed"], 1), rng))

        # A thin vessel is drawn as one stroke, and a wide one by its edges, which errs more.
        by_width = ByWidth(tree.widths, traits)
        in_place = drawn["tremor"] * by_width(traits["tremor"])
        in_width = drawn["tremor"] * traits["width_tremor"] * np.minimum(tree.widths / 0.09, 1)
        # A hand strays slowly, and keeps to one pen for a whole stroke.
        slip = in_place * (_stray(strands) + 1j * _stray(strands)) + drawn["tremor"] * _shift(eye)
        misjudged = 0.8 * strands.level() + 0.25 * strands.wave(1.8) + 0.2 * strands.wave(0.4)
        misjudged += _SHAKE * strands.wave(_QUICK)
        widths = by_width.traced + in_width * misjudged
        # It also cuts a thin vessel's smallest bends.
        steadying = 0.5 * min(drawn["tremor"], 1) * np.exp(-((tree.widths / 0.05) ** 2))
        places = rounded(tree.places, tree.parents, main_children(tree.parents, tree.widths), steadying)
        traced = replace(tree, places=places + slip, widths=np.maximum(widths, 0.3 * tree.widths))
        return {**drawn, "tree": traced.select(noticed)}

    def render(self, drawn: TracingRecord, canvas: Canvas) -> None:
        if "tree" in drawn:
            canvas.masks["traced"] = raster.label(drawn["tree"], canvas.frame, maps=False)[0] > 0


def _left_out(tree: Tree, strands: Strands, share: float, rng: np.random.Generator) -> Mask:
    """The starts of some strands, which are hard to follow beside their parent or over the cup."""
    luck = rng.spawn(1)[0].random((len(tree.places), 2), np.float32)[strands.first]
    at_fork = strands.arc - strands.arc[strands.forks] < 0.1 + 0.25 * luck[:, 1]
    in_cup = (np.abs(tree.places) < 0.7) & (luck[:, 1] < share * _DETACHED_ON_DISC)
    return in_cup | (at_fork & (luck[:, 0] < share * _DETACHED))


def _stray(strands: Strands) -> Floats:
    slow = strands.eased(0.88 * strands.wave(3.0) + 0.5 * strands.wave(0.7), 0.05)
    return slow + _SHAKE * strands.wave(_QUICK)


def _shift(eye: Eye) -> complex:
    """The labels' shift in the picture, as a step on the retina."""
    frame = Frame.of(eye.view, 1000)
    return complex(frame.to_retina(frame.scale * complex(*eye.traits["shift"])) - frame.to_retina(0j))
