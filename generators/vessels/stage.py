"""The vessel stage: grow or borrow trees, then render them and their truth."""

from dataclasses import dataclass, replace
from typing import TypedDict

import numpy as np

from fundusbench.core.knobs import Drawn, draw, knob
from fundusbench.core.seeds import stream

from ..aim import fitted_view
from ..pigment import dimming_of
from ..stage import Canvas, Eye, Stage, draw_seed, multiple
from ..traits import roundness
from . import raster
from .borrowed import borrow_tree, hash_masks
from .graph import describe
from .growth import grow
from .halo import add_halo
from .shade import cross_sections
from .shaping import capped_widths, shape
from .sheen import add_sheen
from .tree import Tree, gather_downstream, step_lengths


class VesselRecord(TypedDict):
    """The knobs of `Vessels` as drawn, the tree, and the share of its length that a tracing misses."""

    contrast: float
    density: float
    tortuosity: float
    calibre: float
    artery_calibre: float
    vein_calibre: float
    reflex: float
    hypertension: float
    seed: str
    untraced: float
    tree: Tree


@dataclass
class Vessels(Stage):
    """Arteries and veins, with masks, width and contrast maps, and their graph."""

    contrast: Drawn = multiple("Darkness of the vessels. It leaves the truth as it is.", 3, (0.4, 1.5))
    density: Drawn = multiple("Length of vessel per area.", 2.5, (0.6, 1.4), least=0.3)
    tortuosity: Drawn = multiple("Amplitude of the vessels' winding.", 4, (0.5, 2.5))
    calibre: Drawn = multiple("Width of the vessels.", 2.5, (0.7, 1.4), least=0.3)
    artery_calibre: Drawn = multiple("Width of the arteries alone, on top of `calibre`.", 2, None, least=0.5)
    vein_calibre: Drawn = multiple("Width of the veins alone, on top of `calibre`.", 2, None, least=0.5)
    reflex: Drawn = multiple("The bright line along wide vessels.", 2, (0, 2))
    hypertension: Drawn = knob(
        0.0,
        "Narrows arteries by up to 40%, and winds all vessels.",
        unit="severity",
        bounds=(0, 1),
        realistic=(0, 1),
        drawn=True,
    )
    borrowed: bool = knob(
        False, "Overlay real vessel masks, from `root` or a pixels=true atlas, as the thesis does."
    )
    root: str | None = knob(None, "A folder of vessel masks to overlay.", path=True)

    def draw(self, eye: Eye, rng: np.random.Generator) -> VesselRecord:
        knobs = self.contrast, self.density, self.tortuosity, self.calibre, self.reflex, self.hypertension
        contrast, density, tortuosity, calibre, reflex, pressure = (draw(each, rng) for each in knobs)
        traits, seed = eye.traits, draw_seed(rng)
        artery_calibre, vein_calibre = draw(self.artery_calibre, rng), draw(self.vein_calibre, rng)
        view = fitted_view(traits, eye.view.aspect)
        growing, shaping = rng.spawn(2)
        if self._borrows:
            tree, untraced = borrow_tree(eye, view, self.root, growing), 0.0
        else:
            traced = density * traits["length"] * view.area()
            places, parents, veins, beyond = grow(
                view, traced / (1 - min(traits["missed"], 0.6)), traits, growing
            )
            # In a very hazy eye the trunks alone are longer than all that was traced, so more goes untraced.
            grown = step_lengths(places, parents)[view.contains(places)].sum()
            untraced = max(float(traits["missed"]), 0.9 - traced / grown)
            tree = shape(
                places,
                parents,
                veins,
                beyond,
                traits | {"missed": untraced},
                view,
                tortuosity * (1 + pressure),
                shaping,
            )
            tree = replace(tree, widths=capped_widths(tree) * np.where(tree.veins, 1, 1 - 0.4 * pressure))
        widths = tree.widths * calibre * np.where(tree.veins, vein_calibre, artery_calibre)
        return {
            "contrast": contrast,
            "density": density,
            "tortuosity": tortuosity,
            "calibre": calibre,
            "artery_calibre": artery_calibre,
            "vein_calibre": vein_calibre,
            "reflex": reflex,
            "hypertension": pressure,
            "seed": seed,
            "untraced": untraced,
            "tree": replace(tree, widths=widths),
        }

    def render(self, drawn: VesselRecord, canvas: Canvas) -> None:
        tree = drawn["tree"]
        near = canvas.eye.view.eccentricity(tree.places) < 1.02
        tree = tree.select(gather_downstream(near.astype(float), tree.parents, True) > 0)
        tree = replace(tree, contrast=np.minimum(tree.contrast * drawn["contrast"], 0.95))
        _paint(tree, drawn, canvas)
        self.add_truth(tree, canvas)

    def add_truth(self, tree: Tree, canvas: Canvas) -> None:
        """The masks, maps and graph of the vessels that were painted."""
        frame = canvas.frame
        flags, (canvas.maps["width"], canvas.maps["contrast"]) = raster.label(tree, frame)
        canvas.masks |= {"vessels": flags > 0, "centrelines": flags >= raster.CENTRE_LINE}
        if not self._borrows:
            canvas.masks |= {"arteries": (flags & raster.ARTERY).view(bool), "veins": flags & raster.VEIN > 0}
            canvas.truth["graph"] = describe(tree, frame)

    def identity(self) -> dict[str, str]:
        return {"masks": hash_masks(self.root)} if self.root else {}

    @property
    def _borrows(self) -> bool:
        return self.borrowed or self.root is not None


def _paint(tree: Tree, drawn: VesselRecord, canvas: Canvas) -> None:
    frame, traits, dimming = canvas.frame, canvas.eye.traits, dimming_of(canvas.eye)
    # Sheen is thrown back by the surface, so it stands out the more against a dark fundus.
    sheen = traits["sheen"] * canvas.eye.drawn["background"].get("fibres", 1.0) / dimming[1]
    add_halo(canvas.image, tree, frame, traits["halo"])
    around = raster.surroundings(canvas.image, tree, frame)
    add_sheen(canvas.image, tree, frame, sheen, stream(drawn["seed"], "sheen"))
    colours, reflex = cross_sections(tree, traits, dimming)
    shadows = replace(tree, widths=tree.widths / roundness(traits))
    line = raster.Reflex(
        (drawn["reflex"] * reflex).clip(0, 2.5), traits["reflex_width"], traits["reflex_tint"]
    )
    raster.shade(canvas.image, shadows, frame, colours, line, around)
