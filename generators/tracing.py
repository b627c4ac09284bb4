"""A simulated tracing: the vessels as a person with a pen would label them."""

from dataclasses import dataclass, replace

import numpy as np

from fundusbench.core.knobs import Drawn, draw
from fundusbench.generators.aim import fitted_view
from fundusbench.generators.stage import Canvas, Eye, Record, Stage, multiple
from fundusbench.generators.traits import traced_widths
from fundusbench.generators.vessels import raster
from fundusbench.generators.vessels.strands import Strands
from fundusbench.generators.vessels.tree import Tree, gather_downstream


@dataclass
class Tracing(Stage):
    """Writes the mask `traced`, in the style that `fit` learned from the set's labels."""

    missed: Drawn = multiple("How much of the faintest vessels the tracing misses.", 5, None)
    tremor: Drawn = multiple("Error of the traced edges.", 5, None)

    def draw(self, eye: Eye, rng: np.random.Generator) -> Record:
        drawn: Record = {"missed": draw(self.missed, rng), "tremor": draw(self.tremor, rng)}
        vessels = eye.drawn["vessels"]
        tree: Tree | None = vessels.get("tree")
        if tree is None:
            return drawn
        traits = eye.traits
        strands = Strands(tree.places, tree.parents, tree.widths, rng)
        # A vessel is followed for as long as some part further on still catches the eye.
        salience = gather_downstream(
            tree.contrast * tree.widths * np.exp(0.45 * strands.level()), tree.parents, True
        )
        in_view = fitted_view(traits, eye.view.aspect).contains(tree.places)
        noticed = salience >= np.quantile(
            salience[in_view], min(drawn["missed"] * vessels.get("untraced", traits["missed"]), 0.9)
        )

        # A thin vessel is drawn as one stroke, and a wide one by its edges, which errs more.
        in_place, in_width = np.outer(
            drawn["tremor"] * traits["tremor"], np.interp(tree.widths, (0.02, 0.08), (0.7, 1))
        )
        slip = in_place * (strands.wave(0.5) + 1j * strands.wave(0.5))
        widths = traced_widths(tree.widths, traits) + in_width * 0.7 * (strands.level() + strands.wave(0.35))
        traced = replace(tree, places=tree.places + slip, widths=np.maximum(widths, 0.4 * tree.widths))
        return {**drawn, "tree": traced.select(noticed)}

    def render(self, drawn: Record, canvas: Canvas) -> None:
        if "tree" in drawn:
            canvas.masks["traced"] = raster.label(drawn["tree"], canvas.frame, maps=False)[0] > 0
