"""The optic disc: Fiorini's plateau and cup, with tilt and peripapillary atrophy."""

import math
from dataclasses import dataclass
from typing import TypedDict

import cv2
import numpy as np

from fundusbench.core.case import Floats
from fundusbench.core.disc_model import contour_shift, cup, plateau, plateau_radius
from fundusbench.core.knobs import Drawn, draw, knob
from fundusbench.core.seeds import stream

from .background.colour_map import PEDESTAL, vignette_terms
from .frame import Places
from .noise import look_up, retinal_noise, smooth_table
from .pigment import dimming_of
from .stage import Canvas, Eye, Stage, draw_seed, multiple

_THESIS_PIXELS_PER_MM = 208  # HRF's
_SCLERA = np.array([0.12, 0.38, 0.45], np.float32)  # change of log RGB where the pigment has gone
_RING = np.array([0.1, 0.4, 0.3], np.float32)
_PIGMENT = np.array([-0.22, -0.12, -0.05], np.float32)
_PALE = np.array([0.08, 1.0, 1.0], np.float32)
_CUP_EDGE = 0.02


class _Shape(TypedDict):
    radius: float  # mm
    edge: float  # a in equation 3.11
    cdr: float
    wobble: float  # the contour's amplitude, in radii
    omega: float  # the contour's lobes
    ring: float  # strength of the scleral ring
    pigment: float  # strength of the pigment outside it
    pallor: float  # how much paler the temporal edge is than the middle
    rim: list[float]  # RGB, over the surroundings' or, in the thesis's setting, in grey levels
    cup: list[float]  # RGB over the rim's


class DiscRecord(_Shape):
    """The disc's shape and colours, and the knobs of `Disc` as drawn."""

    size: float
    tilt: float
    atrophy: float
    seed: str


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
        shape = _table_3_6(rng) if self.thesis else _from_atlas(eye, rng)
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
        places = frame.places(window) / np.float32(radius)
        x, y = places.real / np.float32(1 - drawn["tilt"]), places.imag
        shift = contour_shift(x, y, drawn["wobble"], drawn["omega"])
        x, y = x + shift, y + shift
        on_disc = _height(x, y, drawn["edge"], 1.0)
        if not self.thesis:
            # Few nerve fibres cross the temporal edge, so it is the sharper one.
            on_disc = _steepened(on_disc, 1.6 + 0.8 * (1 + x.clip(-1, 1)) ** 1.5)

        # The cup lies temporal of the centre, as far as the rim leaves room.
        cdr = drawn["cdr"]
        cup_x = x - np.float32(0.2 * (1 - cdr))
        if not self.thesis:
            cup_x = cup_x + np.float32(0.08 * cdr) * retinal_noise(places, 0.45, rng)
        in_cup = cup(cup_x, y, 1.0, cdr / math.sqrt(math.log(2)))
        if not self.thesis:
            in_cup = 0.6 * in_cup + 0.4 * _height(cup_x, y, _CUP_EDGE, cdr)
        masks[0][window] = on_disc >= 0.5
        masks[1][window] = (in_cup >= 0.5) & masks[0][window]

        # The disc has no melanin, so it is as bright as it would be with the atlas's own.
        dimmed = dimming_of(canvas.eye)
        around = np.array(cv2.mean(image)[:3]) / dimmed + PEDESTAL
        # The thesis's colours are those of the finished picture, so they make up for the vignette to come.
        vignette = vignette_terms(np.array(frame.view.eccentricity(0j))) @ canvas.eye.traits["vignette"]
        rim = np.array(drawn["rim"]) * (np.exp(-vignette) if self.thesis else around)
        pallor = np.float32(drawn["pallor"]) * x.clip(-1, 1)
        if not self.thesis:
            pallor += 0.17 * (x**2 - y**2).clip(-1, 1)  # the fibres are thickest, and pinkest, at the poles
        pallor = 1 + pallor[..., None] * _PALE
        # The cup's wall is yellow, and only its floor is white.
        if not self.thesis:
            # The trunks and their tissue line its nasal wall, which is therefore as pink as the rim.
            in_cup *= 0.55 + 0.45 * np.tanh((cup_x + 0.5 * cdr - 0.5 * y**2) / 0.14)
        depth = np.dstack([in_cup, in_cup, in_cup if self.thesis else in_cup**1.8])
        surface = rim.astype(np.float32) * pallor * (1 + depth * (np.array(drawn["cup"], np.float32) - 1))
        surface *= 1 + 0.012 * _patch_noise(x.shape, frame.scale, rng)[..., None]
        if not self.thesis:
            surface *= 1 + _tissue(places, in_cup, rng)[..., None] * _PALE
            # However pale the cup is, it comes out yellowish.
            for channel, most in ((1, 0.95), (2, 0.85)):
                most *= np.exp(vignette[channel - 1] - vignette[channel])
                surface[..., channel] = np.minimum(surface[..., channel], most * surface[..., channel - 1])
        # Pigment that has been disturbed lies in clumps.
        clumps = (0.7 * retinal_noise(places, 0.3, rng) + 0.3 * retinal_noise(places, 0.06, rng)).clip(-1, 2)
        image *= _atrophy(x, y, drawn["atrophy"], clumps, _SCLERA - np.log(dimmed, dtype=np.float32), rng)
        image += on_disc[..., None] * (surface - PEDESTAL - image)
        # Elschnig's ring is a thin line of sclera. Outside it, stretches of the edge carry pigment.
        distance, temporal = np.hypot(x, y), (0.55 + 0.5 * x).clip(0)
        uneven = (1 + 0.6 * retinal_noise(places, 0.6, rng)).clip(0)
        ring = np.exp(-(((distance - 0.93) / 0.075) ** 2)) * temporal * uneven * drawn["ring"]
        pigment = np.exp(-(((distance - 1.07) / 0.07) ** 2)) * temporal * (1.5 - uneven).clip(0)
        pigment *= 0.8 + 0.8 * clumps
        image *= 1 + ring[..., None] * _RING + (drawn["pigment"] * pigment)[..., None] * _PIGMENT


def _from_atlas(eye: Eye, rng: np.random.Generator) -> _Shape:
    traits = eye.traits
    return {
        "radius": float(traits["disc_radius"]),
        "edge": float(traits["disc_edge"]),
        "cdr": float(traits["cdr"]),
        "wobble": rng.uniform(0.005, 0.025),
        "omega": 0.5 + rng.lognormal(0.382, 0.324),
        "ring": rng.uniform(0.1, 0.45),
        "pigment": rng.uniform(0, 0.9),
        "pallor": float(traits["pallor"]),
        "rim": traits["disc_gain"].tolist(),
        "cup": traits["cup_gain"].tolist(),
    }


def _table_3_6(rng: np.random.Generator) -> _Shape:
    """Blue follows green in the proportion of Table 3.4's means, since Table 3.7 gives a blue cup."""
    edge = rng.lognormal(-3.919, 2.42e-5)
    radius = plateau_radius(edge, rng.lognormal(4.547, 0.188))
    red, green, bell = rng.normal(252.941, 5.545), rng.uniform(71, 93), rng.normal(67.355, 11.041)
    blue, blue_bell = green * 51.696 / 98, bell * 45.759 / 69.054
    return {
        "radius": radius / _THESIS_PIXELS_PER_MM,
        "edge": edge,
        "cdr": rng.normal(103.052, 6.929) * np.log(2) ** 0.5 / radius,
        "wobble": rng.uniform(30, 40) / radius,
        "omega": rng.lognormal(0.382, 0.324),
        "ring": 0.0,
        "pigment": 0.0,
        "pallor": 0.16,
        "rim": [red + PEDESTAL, green + PEDESTAL, blue + PEDESTAL],
        "cup": [1.0, 1 + bell / (green + PEDESTAL), 1 + blue_bell / (blue + PEDESTAL)],
    }


def _height(x: Floats, y: Floats, edge: float, radius: float) -> Floats:
    """Equation 3.11 from 0 outside to 1 in the centre, at half height on `radius`."""
    return plateau(x, y, 1 / edge, edge, radius / plateau_radius(edge, 1.0)) * np.float32(edge * (1 + edge))


def _steepened(height: Floats, power: Floats) -> Floats:
    """A steeper step with its half height in the same place."""
    high, low = (part.clip(1e-4, 1) ** power for part in (height, 1 - height))
    return high / (high + low)


def _tissue(places: Places, in_cup: Floats, rng: np.random.Generator) -> Floats:
    """Relative pallor: the rim is mottled and streaked by fibres, and the lamina's pores show in the cup."""
    streaks = look_up(
        smooth_table(8, 150, 4, rng), np.angle(places) * (600 / (2 * np.pi)), 8 * np.abs(places)
    )
    rim = (
        0.04 * retinal_noise(places, 0.4, rng)
        + 0.015 * retinal_noise(places, 0.08, rng)
        + 0.012 * streaks * np.minimum(np.abs(places), 1) ** 2
    )
    pores = rng.uniform(0, 0.07) * (retinal_noise(places, 0.06, rng) - 0.3).clip(0)
    return rim * (1 - 0.5 * in_cup) - pores * in_cup**4


def _patch_noise(shape: tuple[int, ...], scale: float, rng: np.random.Generator) -> Floats:
    """The thesis's quilting-like noise: overlapping ragged crosses, each of one random level."""
    rows, columns = (max(5, round(side * min(1, _THESIS_PIXELS_PER_MM / 2 / scale))) for side in shape)
    count = rows * columns // 8
    cross = np.zeros((5, 5), bool)
    cross[2], cross[:, 2] = True, True
    patch, down, right = np.nonzero(cross | (rng.random((count, 5, 5)) < 0.5))
    noise = np.zeros((rows + 5, columns + 5), np.float32)
    top, left = rng.integers(0, rows, count), rng.integers(0, columns, count)
    noise[top[patch] + down, left[patch] + right] = rng.standard_normal(count)[patch]
    return cv2.resize(noise[2:-3, 2:-3], shape[::-1])


def _atrophy(
    x: Floats, y: Floats, width: float, clumps: Floats, sclera: Floats, rng: np.random.Generator
) -> Floats:
    """A pale, mottled crescent on the temporal side, edged with pigment: a factor on the background."""
    distance = np.hypot(x, y)
    temporal = ((1 + x / np.maximum(distance, 0.01)) / 2) ** 1.5
    mottle = cv2.resize(
        rng.standard_normal((22, 22), np.float32), x.shape[::-1], interpolation=cv2.INTER_CUBIC
    )
    beyond = distance - 1.03 - np.float32(width) * temporal * (1 + 0.12 * mottle) + 0.015 * clumps
    bare = (0.5 - beyond / 0.1).clip(0, 1) * (0.8 + 0.15 * mottle - 0.16 * clumps)
    ring = np.exp(-(((beyond - 0.06) / 0.09) ** 2)) * temporal * (0.4 - 0.25 * mottle + 0.35 * clumps)
    return np.exp(np.float32(min(1, width * 6)) * (bare[..., None] * sclera + ring[..., None] * _PIGMENT))
