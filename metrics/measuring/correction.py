"""Corrects the fitted widths for what the model of a cross-section leaves out.

Eyes differ in their vessels' reflex, and in how soft the edges are. Freeing those in the fit makes widths
drift under blur, which hides them. So the fit holds them fixed, and a small network, trained on phantoms of
every sharpness by `scripts/train_widths.py`, reads the error in width from what the fit left unexplained.
"""

from functools import cache
from pathlib import Path

import numpy as np

from fundusbench.core.archive import Arrays, load_archive
from fundusbench.core.case import Floats, Mask

from .section_fit import SectionFit

FILE, KIND, FORMAT = Path(__file__).with_name("widths.npz"), "width correction", 1
MOST = 0.3  # of log width
_STATIONS = np.array([0, 0.25, 0.5, 0.75, 1, 1.25, 1.55, 1.9, 2.5])


def section_features(fit: SectionFit, counts: Floats, distances: Floats, usable: Mask) -> Floats:
    """(stretches, features) each one's own, and the mean of those of the eye's wide arteries and veins."""
    widths = fit.widths / fit.disc_radius
    # Depth counts only against the eye's other vessels, since haze and exposure change all alike.
    depths = np.log(fit.areas / fit.widths)
    weights = usable * np.minimum(counts, 40) * widths**3 + 1e-12
    own = np.column_stack(
        [
            np.tanh(4 * fit.misfits(_STATIONS)),
            np.log(widths),
            depths - np.average(depths, weights=weights),
            fit.eccentricities,
            np.log(np.minimum(counts, 100) + 1),
        ]
    )
    kinds = np.array([np.average(own, 0, weights * (fit.kinds == kind) + 1e-12) for kind in (0, 1)])
    blur = np.log([fit.blur / fit.disc_radius**2, fit.disc_radius])
    return np.column_stack(
        [own, kinds[fit.kinds], kinds[1 - fit.kinds], fit.kinds, distances, np.tile(blur, (len(own), 1))]
    )


def correction(features: Floats) -> Floats:
    """(stretches,) the factors that turn the fitted widths into true ones."""
    network = _network()
    state = standardised(features, network)
    for layer in range(2):
        state = np.maximum(state @ network[f"weights{layer}"] + network[f"biases{layer}"], 0)
    error = MOST * (state @ network["weights2"] + network["biases2"])[:, 0].clip(-1, 1)
    # No picture shows how much wider a vessel is than its shadow at half depth, so it takes a usual factor.
    return network["roundness"] * np.exp(error)


def standardised(features: Floats, network: Arrays) -> Floats:
    """Limited, so that a photograph unlike every phantom does not lead to where nothing was learnt."""
    return ((features - network["centre"]) / network["spread"]).clip(-3, 3)


@cache
def _network() -> Arrays:
    return load_archive(FILE, KIND, FORMAT)[1]
