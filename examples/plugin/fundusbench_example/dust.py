"""A phantom stage: `generator.extra=dust generator.extra.specks=20`."""

from dataclasses import dataclass

import numpy as np

from fundusbench.core.knobs import Drawn, draw, knob
from fundusbench.generators.stage import Canvas, Eye, Record, Stage

_MOST = 100


@dataclass
class Dust(Stage):
    """Specks of dust on the lens, which cast soft shadows."""

    specks: Drawn = knob(12, "How many.", bounds=(0, _MOST), realistic=(0, 20), drawn=True)
    opacity: Drawn = knob(0.3, "The light that a speck takes.", unit="share", bounds=(0, 1), drawn=True)

    def draw(self, eye: Eye, rng: np.random.Generator) -> Record:
        # Drawing the most that there can be keeps the first specks in place when a sweep adds more.
        offsets = np.sqrt(rng.random(_MOST)) * np.exp(2j * np.pi * rng.random(_MOST))
        places = eye.view.centre + offsets * eye.view.field / 2
        radii = rng.uniform(0.08, 0.25, _MOST)  # mm on the retina, so that any image size gets the same
        count = round(draw(self.specks, rng))
        opacity = draw(self.opacity, rng)
        return {"specks": count, "opacity": opacity, "places": places[:count], "radii": radii[:count]}

    def render(self, drawn: Record, canvas: Canvas) -> None:
        for place, radius in zip(drawn["places"], drawn["radii"], strict=True):
            window = canvas.frame.window(place, 3 * radius)
            distance = np.abs(canvas.frame.places(window) - place)
            canvas.image[window] *= 1 - drawn["opacity"] * np.exp(-((distance / radius) ** 2))[..., None]
