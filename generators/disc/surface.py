"""The colour of the disc and its cup, in RGB with the pedestal."""

import cv2
import numpy as np

from fundusbench.core.case import Floats

from ..frame import Places
from ..noise import look_up, retinal_noise, smooth_table
from .outline import Outline
from .record import THESIS_PIXELS_PER_MM, DiscRecord

_PALE = np.array([0.08, 1.0, 1.0], np.float32)


def thesis_surface(
    outline: Outline, drawn: DiscRecord, vignette: Floats, scale: float, rng: np.random.Generator
) -> Floats:
    """The thesis's colours are those of the finished picture, so they make up for the `vignette` to come."""
    pallor = np.float32(drawn["pallor"]) * outline.x.clip(-1, 1)
    return _coloured(np.exp(-vignette), pallor, outline.in_cup[..., None], drawn, scale, rng)


def fitted_surface(
    outline: Outline,
    drawn: DiscRecord,
    around: Floats,
    vignette: Floats,
    scale: float,
    rng: np.random.Generator,
) -> Floats:
    """The atlas's colours are factors on the colour `around` the disc."""
    places, x, y, cup_x, _, in_cup = outline
    # The fibres are thickest, and pinkest, at the poles.
    pallor = np.float32(drawn["pallor"]) * x.clip(-1, 1) + 0.17 * (x**2 - y**2).clip(-1, 1)
    # The trunks and their tissue line the cup's nasal wall, which is therefore as pink as the rim.
    in_cup = in_cup * (0.55 + 0.45 * np.tanh((cup_x + 0.5 * drawn["cdr"] - 0.5 * y**2) / 0.14))
    # The rest of its wall is yellow, and only its floor is white.
    surface = _coloured(around, pallor, np.dstack([in_cup, in_cup, in_cup**1.8]), drawn, scale, rng)
    surface *= 1 + _tissue(places, in_cup, rng)[..., None] * _PALE
    # However pale that is, it comes out yellowish.
    for channel, most in ((1, 0.95), (2, 0.85)):
        most *= np.exp(vignette[channel - 1] - vignette[channel])
        surface[..., channel] = np.minimum(surface[..., channel], most * surface[..., channel - 1])
    return surface


def _coloured(
    light: Floats, pallor: Floats, depth: Floats, drawn: DiscRecord, scale: float, rng: np.random.Generator
) -> Floats:
    rim = (np.array(drawn["rim"]) * light).astype(np.float32) * (1 + pallor[..., None] * _PALE)
    surface = rim * (1 + depth * (np.array(drawn["cup"], np.float32) - 1))
    surface *= 1 + 0.012 * _patch_noise(pallor.shape, scale, rng)[..., None]
    return surface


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
    rows, columns = (max(5, round(side * min(1, THESIS_PIXELS_PER_MM / 2 / scale))) for side in shape)
    count = rows * columns // 8
    cross = np.zeros((5, 5), bool)
    cross[2], cross[:, 2] = True, True
    patch, down, right = np.nonzero(cross | (rng.random((count, 5, 5)) < 0.5))
    noise = np.zeros((rows + 5, columns + 5), np.float32)
    top, left = rng.integers(0, rows, count), rng.integers(0, columns, count)
    noise[top[patch] + down, left[patch] + right] = rng.standard_normal(count)[patch]
    return cv2.resize(noise[2:-3, 2:-3], shape[::-1])
