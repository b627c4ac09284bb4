"""The numbers that describe one photographed eye. `fit` finds them per image; a phantom draws its own."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fundusbench.core.case import LESION_KINDS, Floats

Traits = dict[str, Any]

FOVEA_DISTANCE = 4.76  # mm from the disc's centre
MM_PER_DEGREE = 0.349
TEXTURE_CELLS = (0.0125, 0.025, 0.05, 0.1, 0.2, 0.4, 0.8)  # mm per pixel of each quilted scale
WIDTH_QUANTILES = (0.0, 0.1, 0.3, 0.5, 0.7, 0.88, 0.96, 0.99)
# Traced widths in mm, since those can be read off the labels.
CONTRAST_WIDTHS = (0.015, 0.03, 0.055, 0.09, 0.13)
SPREAD_WIDTHS = (0.025, 0.09)
PEN_WIDTHS = (0.02, 0.06, 0.12)


@dataclass(frozen=True)
class Trait:
    """`start` is the literature's value, which `fit` begins from. A `ratio` varies by factors."""

    start: Any
    meaning: str
    ratio: bool = True
    varies: bool = True


TRAITS = {
    "field": Trait(15.7, "Diameter of the field on the retina, mm"),
    "centre": Trait((4.2, -0.4), "Middle of the field, mm temporal of and below the disc", ratio=False),
    "tilt": Trait(7.8, "Angle of the fovea below the disc, degrees", ratio=False),
    "aperture": Trait(
        (0.465, 0.0, 0.0, 1.0, 1.0),
        "Field's radius and offset in image widths; its flat top and bottom in radii",
        ratio=False,
        varies=False,
    ),
    "surround": Trait((0.0, 0.0, 0.0), "Colour outside the field", ratio=False, varies=False),
    "colour": Trait(None, "Coefficients of the correspondence map, in log RGB", ratio=False),
    "vignette": Trait(None, "Coefficients of the radial loss of light, in log RGB", ratio=False),
    "texture": Trait([(0.005, 0.014, 0.016)] * len(TEXTURE_CELLS), "Relative texture per scale and channel"),
    "patchiness": Trait(0.15, "Standard deviation of the texture's log strength from place to place"),
    "calm": Trait(0.25, "How much weaker its logarithm is at the posterior pole", ratio=False),
    "choroid": Trait(0.02, "Relative strength of the choroid's bands in red"),
    "striation": Trait(0.02, "Relative strength of the nerve fibres' streaks"),
    "sheen": Trait(0.03, "Relative strength of the gloss beside vessels and round the fovea"),
    "disc_radius": Trait(0.9, "Radius of the disc, mm"),
    "disc_gain": Trait((1.25, 1.75, 1.5), "The rim's colour over its surroundings'"),
    "disc_edge": Trait(0.02, "The plateau's a in equation 3.11; smaller is sharper"),
    "cup_gain": Trait((1.03, 1.6, 1.7), "The cup's colour over the rim's"),
    "cdr": Trait(0.4, "Vertical cup-to-disc ratio"),
    "length": Trait(1.9, "Traced vessel length per area, 1/mm"),
    "widths": Trait(
        (0.014, 0.018, 0.025, 0.035, 0.055, 0.085, 0.115, 0.14),
        "Traced width at eight quantiles of length, mm",
    ),
    "macular": Trait(1.6, "The macula's need of twigs over the periphery's"),
    "tortuosity": Trait(1.0, "Amplitude of the vessels' winding"),
    "tortuosity_spread": Trait(0.4, "Standard deviation of its logarithm from vessel to vessel"),
    "forking": Trait(72.0, "Angle at which a twig prefers to leave, degrees"),
    "twigs": Trait(0.3, "How readily vessels fork rather than run on"),
    "contrast": Trait((0.12, 0.2, 0.28, 0.33, 0.38), "Green light that a vessel takes, at five widths"),
    "tint": Trait([(0.12, 0.25)] * 5, "Red's and blue's contrast over green's, at five widths", ratio=False),
    "softness": Trait(0.006, "Extra blur of the thin vessels, which lie deeper, mm"),
    "reflex": Trait(1.0, "Strength of the bright line along wide vessels"),
    "contrast_spread": Trait((0.15, 0.15), "Deviation of log contrast between thin vessels, and wide ones"),
    "waver": Trait(0.12, "Deviation of log contrast along a vessel"),
    "contrast_falloff": Trait(0.0, "Loss of log contrast from the field's middle to its rim", ratio=False),
    "disc_contrast": Trait(0.2, "Gain of log contrast on the disc", ratio=False),
    "lesions": Trait((0.0,) * len(LESION_KINDS), "Severity of each lesion kind", ratio=False, varies=False),
    "lesion_contrast": Trait((1.0,) * len(LESION_KINDS), "How strongly each kind shows", varies=False),
    "lesion_size": Trait((1.0,) * len(LESION_KINDS), "How large each kind grows", varies=False),
    "blur": Trait(0.008, "Sigma of the optics in the field's middle, mm"),
    "noise": Trait((1.4, 1.2, 1.6), "Sensor noise per channel, grey levels"),
    "grain": Trait(0.65, "Sigma of the noise's correlation, pixels"),
    "jpeg": Trait(0.0, "JPEG quality, or 0 for none", ratio=False, varies=False),
    "missed": Trait(0.1, "Share of the vessels' length that a tracing misses"),
    "pen": Trait((1.0, 1.0, 1.0), "Traced width over the width at half depth, at three widths"),
    "tremor": Trait((0.005, 0.007, 0.007), "Error of a thin label's place, a wide one's, and its width, mm"),
    "shift": Trait((0.0, 0.0), "How far the whole tracing lies to the right and below, mm", ratio=False),
}

_TRACED = np.linspace(0, 1, 201)
_NOVELTY = 0.35  # the part of a phantom's deviation from the mean that is not its source row's


def roundness(traits: Traits) -> float:
    """A vessel's true width over its width at half depth.

    That is 1 where blood is opaque, and 2/√3 for a translucent tube. Under blur the two look alike, so the
    labels decide between them; whatever width they add beyond a tube's is their own bias.
    """
    return float(np.clip(np.mean(traits["pen"][1:]), 1, 2 / np.sqrt(3)))


def true_widths(traced: Floats, traits: Traits) -> Floats:
    """How wide the vessels are that a tracing draws with these widths."""
    return np.interp(traced, _TRACED, _true(traits))


def traced_widths(widths: Floats, traits: Traits) -> Floats:
    """The inverse of `true_widths`."""
    return np.interp(widths, _true(traits), _TRACED)


def _true(traits: Traits) -> Floats:
    """The true width for each of `_TRACED`. It keeps rising however uneven the pen is."""
    steps = roundness(traits) * np.diff(_TRACED / np.interp(_TRACED, PEN_WIDTHS, traits["pen"]))
    return np.r_[0, np.maximum(steps, 0.25 * _TRACED[1]).cumsum()]


def draw_traits(table: dict[str, Floats], row: int, spread: float, rng: np.random.Generator) -> Traits:
    """Traits near one row of the atlas, with the table's own means and covariances.

    A smoothed bootstrap keeps what goes together in real eyes, such as haze with few visible vessels,
    and keeps groups apart that a single Gaussian would merge. `spread` scales the deviations.
    """
    rows = len(table["field"])
    mixture = rng.standard_normal(rows).clip(-2.5, 2.5) * _NOVELTY / np.sqrt(rows)
    mixture[row] += np.sqrt(1 - _NOVELTY**2)
    traits: Traits = {}
    for name, trait in TRAITS.items():
        values = np.log(table[name]) if trait.ratio else table[name]
        mean = values.mean(axis=0)
        drawn = mean + spread * ((values - mean).T @ mixture).T if trait.varies else values[row]
        traits[name] = np.exp(drawn) if trait.ratio else drawn
    return traits
