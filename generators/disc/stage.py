"""The disc stage."""

from dataclasses import dataclass

import cv2
import numpy as np

from fundusbench.core.knobs import Drawn, draw, knob
from fundusbench.core.seeds import stream

from ..background.colour_map import PEDESTAL, vignette_terms
from ..pigment import dimming_of
from ..stage import Canvas, Eye, Stage, draw_seed, multiple
from .margin import margin
from .outline import outline_of
from .record import DiscRecord, from_atlas, table_3_6
from .surface import fitted_surface, thesis_surface


@dataclass
class Disc(Stage):
    """The disc and its cup, each with a mask."""

    size: Drawn = multiple("Diameter of the disc.", 1.6, (0.75, 1.3), least=0.5)
    cdr: Drawn = knob(
        None,
        "Vertical cup-to-disc ratio; high in glaucoma.",
        unit="share",
        bounds=(0.05, 0.95),
        realistic=(0.1, 0.9),
        drawn=True,
    )
    tilt: Drawn = knob(None, "How much narrower than tall it is.", unit="share", bounds=(0, 0.4), drawn=True)
    atrophy: Drawn = knob(
        None,
        "Width of the peripapillary crescent.",
        unit="disc radii",
        bounds=(0, 1),
        realistic=(0, 0.8),
        drawn=True,
    )
    thesis: bool = knob(False, "Draw size, contour and colours from the thesis's Table 3.6, not the atlas.")

    def draw(self, eye: Eye, rng: np.random.Generator) -> DiscRecord:
        shape = table_3_6(rng) if self.thesis else from_atlas(eye, rng)
        size = draw(self.size, rng)
        return {
            **shape,
            "size": size,
            "radius": shape["radius"] * size,
            "cdr": draw(self.cdr, rng, float(np.clip(shape["cdr"], 0.1, 0.9))),
            "tilt": draw(self.tilt, rng, min(abs(rng.normal(0.02, 0.05)), 0.3)),
            "atrophy": draw(self.atrophy, rng, max(0.0, rng.normal(0.04, 0.16))),
            "seed": draw_seed(rng),
        }

    def render(self, drawn: DiscRecord, canvas: Canvas) -> None:
        frame, radius = canvas.frame, drawn["radius"]
        masks = canvas.masks["disc"], canvas.masks["cup"] = (
            np.zeros(frame.shape, bool),
            np.zeros(frame.shape, bool),
        )
        window = frame.window(0j, radius * (1.6 + 1.3 * drawn["atrophy"]))
        image = canvas.image[window]
        if not image.size:
            return
        rng = stream(drawn["seed"])
        outline = outline_of(frame.places(window) / np.float32(radius), drawn, self.thesis, rng)
        masks[0][window] = outline.on_disc >= 0.5
        masks[1][window] = (outline.in_cup >= 0.5) & masks[0][window]

        dimming = dimming_of(canvas.eye)
        vignette = vignette_terms(np.array(frame.view.eccentricity(0j))) @ canvas.eye.traits["vignette"]
        if self.thesis:
            surface = thesis_surface(outline, drawn, vignette, frame.scale, rng)
        else:
            # The disc has no melanin, so it is as bright as it would be with the atlas's own.
            around = np.array(cv2.mean(image)[:3]) / dimming + PEDESTAL
            surface = fitted_surface(outline, drawn, around, vignette, frame.scale, rng)
        atrophy, rings = margin(outline, drawn, dimming, rng)
        image *= atrophy
        image += outline.on_disc[..., None] * (surface - PEDESTAL - image)
        image *= rings
