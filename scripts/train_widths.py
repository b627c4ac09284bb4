"""Trains the built-in measurer's correction of widths, on training phantoms, in a few minutes.

    python scripts/train_widths.py

Each phantom is measured as it is and blurred, so that the correction holds at any sharpness.
"""

import warnings
from collections.abc import Iterator

import cv2
import numpy as np
from scipy.spatial import KDTree
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

import fundusbench
from fundusbench.core.archive import Arrays, save_archive
from fundusbench.core.biomarkers.branches import Branches
from fundusbench.core.biomarkers.definitions import KINDS
from fundusbench.core.biomarkers.values import graph_trees
from fundusbench.core.case import Case, Floats
from fundusbench.core.seeds import stream
from fundusbench.metrics.measuring.correction import FILE, FORMAT, KIND, MOST, standardised
from fundusbench.metrics.measuring.measure import measure_trees
from fundusbench.metrics.measuring.reference import disc_of
from fundusbench.metrics.measuring.sections import fit_sections

ATLASES, WIDTHS, EACH = ("hrf", "fives", "hrf", "chase", "hrf"), (768, 1024, 1168), 60
VARIED = [
    "generator.spread=[0.8,1.3]",
    "generator.view.centre=either",
    "generator.lesions.prevalence=0.3",
    "generator.vessels.reflex=[0.6,1.8]",
    "generator.vessels.contrast=[0.8,1.2]",
    "generator.vessels.calibre=[0.9,1.15]",
    "generator.vessels.artery_calibre=[0.85,1.15]",
]
BLURS = (0.005, 0.05)  # disc radii
WIDE, NEAR = 0.09, 3.0  # disc radii; the calibres come from vessels this wide and this near to the disc


def phantoms() -> Iterator[Case]:
    for seed, (atlas, width) in enumerate((atlas, width) for atlas in ATLASES for width in WIDTHS):
        keys = [*VARIED, f"generator.atlas={atlas}", f"generator.width={width}"]
        yield from fundusbench.Phantoms(EACH, "train", seed=100 + seed, overrides=keys)


def nearest_widths(true: Branches, found: Branches) -> Floats:
    known, wanted = (np.c_[each.points.real, each.points.imag] for each in (true, found))
    return true.widths[KDTree(known).query(wanted)[1]]


def examples(case: Case, rng: np.random.Generator) -> Iterator[tuple[Floats, Floats, Floats]]:
    """Per stretch: its features, the log of its shadow's true width over the fitted one, and its weight."""
    disc, graph = disc_of(case), graph_trees(case.record["graph"])
    trees = measure_trees(case.masks, case.fov, disc)
    widths = np.concatenate([nearest_widths(graph[kind], trees[kind]) for kind in KINDS])
    radii = np.abs(np.concatenate([trees[kind].points for kind in KINDS]) - disc.centre) / disc.radius
    for image in (case.image, cv2.GaussianBlur(case.image, (0, 0), rng.uniform(*BLURS) * disc.radius)):
        if found := fit_sections(list(trees.values()), image, case.fov, disc):
            owned = found.owners >= 0
            width, radius = (
                np.bincount(found.owners[owned], each[owned]) / np.bincount(found.owners[owned])
                for each in (widths, radii)
            )
            error = np.log(width / case.record["roundness"] / found.widths)
            weight = np.minimum(width / disc.radius / WIDE, 1) ** 2 / (1 + (radius / NEAR - 1).clip(0) ** 2)
            # A far larger error comes from another vessel than the one that was meant.
            kept = found.usable & (np.abs(error) < 0.5) & (weight > 0.08)
            yield found.features[kept], error[kept], weight[kept]


def train(features: Floats, errors: Floats, weights: Floats) -> Arrays:
    arrays = {"centre": features.mean(axis=0), "spread": features.std(axis=0)}
    inputs, targets = standardised(features, arrays), (errors / MOST).clip(-1, 1)
    network = MLPRegressor(hidden_layer_sizes=(48, 24), alpha=0.05, batch_size=256, random_state=0)
    warnings.simplefilter("ignore", ConvergenceWarning)  # Stopping there is meant.
    for rate, epochs in ((1e-3, 30), (1e-4, 5)):
        network.set_params(warm_start=True, learning_rate_init=rate, max_iter=epochs)
        network.fit(inputs, targets, sample_weight=weights / weights.mean())
    for layer, pair in enumerate(zip(network.coefs_, network.intercepts_, strict=True)):
        arrays[f"weights{layer}"], arrays[f"biases{layer}"] = pair
    return arrays


def main() -> None:
    cv2.setNumThreads(1)
    rng = stream("widths")
    rows = [row for case in phantoms() for row in examples(case, rng)]
    arrays = train(*map(np.concatenate, zip(*rows, strict=True)))
    usual = np.mean([case.record["roundness"] for case in fundusbench.Phantoms(EACH, "train")])
    save_archive(FILE, KIND, FORMAT, {}, arrays | {"roundness": usual})
    print(f"Trained on {len(rows)} pictures. The default camera's vessels have a roundness of {usual:.3f}.")


if __name__ == "__main__":
    main()
