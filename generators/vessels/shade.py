"""How a vessel looks in cross-section, by its width and kind: its depth in each colour, edge and reflex."""

import numpy as np

from fundusbench.core.case import Floats, Mask

from ..background.colour_map import smooth_light
from ..fibres import fibre_thickness
from ..frame import Places, View
from ..traits import WIDTHS, Traits, traced_widths
from .strands import Strands
from .tree import Indices, Tree

# Of the red light on a vessel, the blood itself returns this share per unit of green contrast.
_BACKSCATTER = 0.3


def on_disc(places: Places) -> Floats:
    """1 on a disc of the usual size, falling smoothly to 0 outside."""
    return np.exp(-np.minimum((places.real**2 + places.imag**2).astype(np.float32) ** 2, 30))


class ByWidth:
    """Reads any table over `WIDTHS` at the widths of the same points."""

    def __init__(self, widths: Floats, traits: Traits) -> None:
        self.traced = traced_widths(widths, traits)
        place = np.interp(self.traced, WIDTHS, range(len(WIDTHS)))
        self._below = np.minimum(place.astype(np.intp), len(WIDTHS) - 2)
        self._above = place - self._below

    def __call__(self, table: Floats) -> Floats:
        return table[self._below] + self._above * np.diff(table)[self._below]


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
    by_width, disc = ByWidth(widths, traits), on_disc(places)
    # Vessels dive a little into the disc's thick fibres, and fade out of focus on the cup's floor.
    buried = disc * (strands.eased(strands.wave(1.4), 0.1) - 0.2).clip(0, 0.5)
    softness = by_width(traits["softness"]) * np.exp(
        0.14 * strands.wave(2.0) + 0.17 * strands.region(4.0) + 0.1 * disc
    )
    softness += 0.012 * buried + np.where(veins, 0.022, 0.008) * on_disc(places / 0.3)

    typical = by_width(traits["contrast"]) * np.minimum(0.5 + 0.5 * by_width.traced / WIDTHS[0], 1)
    outward = np.minimum(view.eccentricity(places), 1.05) ** 4 - 0.3
    trend = traits["contrast_light"] * smooth_light(places, traits, view).clip(-1, 0.6)
    trend += (
        traits["disc_contrast"] * disc
        - traits["contrast_falloff"] * outward
        - 0.3 * buried
        - 0.35 * on_disc(places / 0.25)
    )
    trend += traits["contrast_fibres"] * (fibre_thickness(places) - 0.4)
    trend += np.where(veins, 1, -1) * by_width(traits["vein_contrast"])

    # Neighbours share the haze before them, and thin vessels dive and surface.
    between = 0.7 * strands.region(3.0) + 0.75 * strands.eased(strands.level(), 0.5)
    along = strands.eased(0.8 * strands.wave(1.8) + 0.7 * strands.wave(0.5), 0.04)
    variation = by_width(traits["contrast_spread"]) * between.clip(-2.5, 2)
    variation += traits["waver"] * by_width(np.array([1.2, 1.1, 0.8, 0.5, 0.4])) * along
    gloss = np.exp(0.4 * strands.wave(2.0).clip(-2, 1.3) + 0.18 * strands.wave(0.18) - buried - 0.5 * disc)
    contrast = np.minimum(typical * np.exp(trend + variation), 0.9)
    contrast = 1 - (1 - contrast) / (1 + 0.6 * _pallor(places, traits) * np.minimum(2 * contrast, 1) ** 2)
    return Tree(places, parents, veins, widths, contrast, softness, gloss)


def _pallor(places: Places, traits: Traits) -> Floats:
    """How much brighter the cup is than the rim. Blood is nearly opaque, so a vessel there hardly is."""
    radius = traits["disc_radius"]
    return (traits["cup_gain"][1] - 1) * on_disc((places - 0.3 * radius) / (1.1 * traits["cdr"] * radius))


def cross_sections(tree: Tree, traits: Traits, dimming: Floats) -> tuple[Floats, Floats]:
    """Per point: the light taken in RGB, and the share of the green's that the reflex gives back.

    `dimming` is what pigment leaves of the light from behind the vessels.
    """
    by_width, disc = ByWidth(tree.widths, traits), on_disc(tree.places)
    kind = np.where(tree.veins, 1, -1)
    # Oxygen-poor blood takes more red, which is what tells veins from arteries.
    red, blue = (
        by_width(traits["tint"][:, colour]) + kind * by_width(traits["vein_tint"][:, colour])
        for colour in (0, 1)
    )
    # The pale disc sends back more blue light for blood to take, and its red light fills the shadow.
    red += disc * (traits["disc_tint"][0] - traits["tint"][3, 0])
    blue += disc * (traits["disc_tint"][1] - blue)
    blue += np.tanh(1.3 * _pallor(tree.places, traits)) * (1 - blue)
    # What the blood itself returns never meets the pigment, so against a dark fundus an artery is bright red.
    red -= _BACKSCATTER * (1 / dimming[0] - 1) * (1 - disc)
    taken = np.minimum(tree.contrast[:, None] * np.c_[red, np.ones(len(red)), blue], 0.95)
    reflex = np.where(tree.veins, *map(by_width, traits["reflex"][::-1]))
    return taken, reflex * tree.gloss * by_width(np.array([0, 0.35, 0.9, 1, 1]))  # a thin vessel has none
