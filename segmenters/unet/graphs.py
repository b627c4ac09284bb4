"""Eyes as graphs of pieces with their true kinds, from which the graph network learns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fundusbench.core.case import Case, Floats
from fundusbench.core.skeleton import Indices

from .anatomy import Anatomy
from .examples import shares_to_learn
from .pieces import LOOKS


@dataclass(frozen=True)
class Graph:
    """The arrays of `Pieces`. `truth` counts each piece's pixels that are artery, vein and either."""

    features: Floats
    neighbours: Indices
    links: Floats
    truth: Floats

    @classmethod
    def of(cls, case: Case, found: Anatomy) -> Self | None:
        arteries, veins = (shares_to_learn(case, name, found.view.scale) for name in ("arteries", "veins"))
        if (pieces := found.pieces) is None:
            return None
        vessels = found.working_scores >= found.model.threshold
        shares = arteries, veins, np.maximum(arteries, veins)
        counts = [np.bincount(pieces.owners[vessels], each[vessels], len(pieces.widths)) for each in shares]
        return cls(pieces.features, pieces.neighbours, pieces.links, np.stack(counts, 1, dtype="f4") / 255)


def graph_batch(graphs: Sequence[Graph], rng: np.random.Generator) -> tuple[NDArray[Any], ...]:
    """One eye, whose looks are weakened, blanked or noisy so that none is trusted alone."""
    graph = graphs[int(rng.integers(len(graphs)))]
    gains = np.exp(rng.normal(0, 0.2, LOOKS)) * (rng.random(LOOKS) > 0.1)
    noise = rng.normal(0, rng.uniform(0, 0.4), (len(graph.features), LOOKS))
    features = graph.features.copy()
    features[:, : 2 * LOOKS] = features[:, : 2 * LOOKS] * np.tile(gains, 2) + np.tile(noise, 2)
    return features, graph.neighbours, graph.links, graph.truth
