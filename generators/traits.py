"""The numbers that describe one photographed eye. `fit` finds them per image; a phantom draws its own."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fundusbench.core.case import LESION_KINDS, Floats

Traits = dict[str, Any]

FOVEA_DISTANCE = 4.76  # mm from the disc's centre
MM_PER_DEGREE = 0.349
TEXTURE_CELLS = (0.0125, 0.025, 0.05, 0.1, 0.2, 0.4, 0.8)  # mm per pixel of each quilted scale
COLOUR_TERMS = 31  # see `colour_terms`
WIDTH_QUANTILES = (0.0, 0.1, 0.3, 0.5, 0.7, 0.88, 0.96, 0.99)
# Whatever depends on a vessel's width is given at these traced widths in mm, which the labels show.
WIDTHS = (0.015, 0.03, 0.055, 0.09, 0.13)

BY_EYE = "chosen by eye"
ON_HRF = "measured on HRF"


@dataclass(frozen=True)
class Trait:
    """One number, or table of numbers, that describes an eye. A new one needs this record and a stage's use.

    Attributes:
        meaning: What it is.
        unit: Empty for a share or a factor.
        usual: Where `fit` starts, and what an atlas that lacks the trait takes. None if every atlas has it.
        source: Where the usual value is from: a citation, `ON_HRF` or `BY_EYE`.
        limits: Calibration keeps it within these.
        step: About how much eyes differ in it, or in its logarithm if it is a `ratio`.
        measures: Those in `fitting.measures.MEASURES` that it moves. With none, it is read off directly.
        axes: A name for each axis of a table. An entry moves a measure where their shared axes agree.
        ratio: Whether it varies by factors rather than by steps.
        varies: Whether phantoms depart from their photograph's value.
    """

    meaning: str
    unit: str
    usual: Any
    source: str
    limits: tuple[float, float] = (-np.inf, np.inf)
    step: float = 0.0
    measures: str = ""
    axes: str = ""
    ratio: bool = True
    varies: bool = True


_SECTION = "depth section centred edge"
_KINDS = len(LESION_KINDS)

# fmt: off
TRAITS = {
    # The view
    "field": Trait("Diameter of the field on the retina", "mm", 15.7, BY_EYE),
    "centre": Trait("Middle of the field, temporal of and below the disc", "mm", (4.2, -0.4), BY_EYE,
        ratio=False),
    "tilt": Trait("Angle of the fovea below the disc", "degrees", 7.8, "cited: the population's mean",
        ratio=False),
    "aperture": Trait("The field's radius and offset in image widths; its flat top and bottom in radii", "",
        (0.465, 0.0, 0.0, 1.0, 1.0), ON_HRF, ratio=False, varies=False),
    "surround": Trait("Colour outside the field", "grey levels", (0.0, 0.0, 0.0), ON_HRF,
        ratio=False, varies=False),

    # The background
    "colour": Trait("Coefficients of the correspondence map", "log RGB", None, ON_HRF, ratio=False),
    "vignette": Trait("Coefficients of the radial loss of light", "log RGB", None, ON_HRF, ratio=False),
    "gain": Trait("Correction of the background's colour", "", (1.0, 1.0, 1.0), BY_EYE,
        (0.5, 2), 0.05, "colour", "channel"),
    "texture": Trait("Relative texture by scale and channel", "", [(0.006, 0.012, 0.012)] * 7, BY_EYE,
        (2e-4, 0.25), 0.5, "texture", "scale channel"),
    "texture_link": Trait("Correlation of red's and of blue's texture with green's", "", [(0.7, 0.7)] * 7,
        BY_EYE, (-0.9, 1), 0.25, "texture_link", "scale colour", ratio=False),
    "patchiness": Trait("Deviation from place to place of the log texture: fine, and coarse", "", (0.3, 0.3),
        BY_EYE, (0, 1.2), 0.2, "patchiness", "layer", ratio=False),
    "calm": Trait("How much weaker the coarse texture's logarithm is at the posterior pole", "", 0.25, BY_EYE,
        (-2.5, 3), 0.5, "calm", ratio=False),
    "mottle": Trait("How much stronger the fine texture's is where the nerve fibres lie thickest", "", 0.3,
        BY_EYE, (-1.5, 2.5), 0.5, "mottle", ratio=False),
    "choroid": Trait("Relative strength of the choroid's bands in red", "", 0.02, BY_EYE,
        (0.001, 0.2), 0.7, "choroid texture texture_link"),
    "striation": Trait("Relative strength of the nerve fibres' finest streaks", "", 0.012, BY_EYE,
        (0.001, 0.15), 0.6, "striation texture"),
    "bundles": Trait("The same of their broad streaks", "", 0.006, BY_EYE,
        (0.0005, 0.1), 0.6, "bundles texture"),
    "sheen": Trait("Relative strength of the gloss beside vessels and round the fovea", "", 0.1, BY_EYE,
        (0, 1.6), 0.4, "sheen halo", ratio=False),

    # The disc
    "disc_radius": Trait("Radius of the disc", "mm", 0.9, "cited: Quigley et al. 1990"),
    "disc_edge": Trait("The plateau's a in equation 3.11; smaller is sharper", "", 0.02,
        "cited: Fiorini 2014, Table 3.4"),
    "disc_gain": Trait("The rim's colour over its surroundings'", "", (1.25, 1.75, 1.5), BY_EYE,
        (0.5, 6), 0.2, "rim", "channel"),
    "cup_gain": Trait("The cup's colour over the rim's", "", (1.03, 1.6, 1.7), BY_EYE,
        (0.95, 5), 0.2, "cup", "channel"),
    "pallor": Trait("How much paler the disc's temporal edge is than its middle", "", 0.1, BY_EYE,
        (-0.2, 0.45), 0.08, "sides", ratio=False),
    "cdr": Trait("Vertical cup-to-disc ratio", "", 0.4, BY_EYE, (0.12, 0.85), 0.25, "cdr cup rim"),

    # The vessels' course
    "length": Trait("Traced vessel length per area", "1/mm", 1.9, ON_HRF, (0.2, 8), 0.2, "length forks"),
    "widths": Trait("Traced width at eight quantiles of length", "mm",
        (0.014, 0.018, 0.025, 0.035, 0.055, 0.085, 0.115, 0.14), BY_EYE,
        (0.005, 0.4), 0.15, "widths mean_width", "quantile"),
    "macular": Trait("The macula's need of twigs over the periphery's", "", 2.2, ON_HRF,
        (0.5, 4), 0.4, "macular"),
    "tortuosity": Trait("Amplitude of the vessels' winding", "", 1.0, BY_EYE, (0.15, 4), 0.35, "tortuosity"),
    "tortuosity_spread": Trait("Deviation of its logarithm from vessel to vessel", "", 0.5, BY_EYE,
        (0.1, 1), 0.4, "tortuosity"),
    "forking": Trait("Angle at which a twig prefers to leave", "degrees", 76.0, ON_HRF,
        (45, 100), 0.12, "branching_angle"),
    "twigs": Trait("How readily vessels fork rather than run on", "", 0.36, ON_HRF, (0.03, 3), 0.9, "forks"),

    # The vessels' cross-section
    "contrast": Trait("Green light that a vessel takes, by width", "", (0.12, 0.2, 0.28, 0.33, 0.38), ON_HRF,
        (0.02, 0.85), 0.25, "depth edge", "width"),
    "tint": Trait("Red's and blue's contrast over green's, by width", "", [(0.12, 0.25)] * 5, ON_HRF,
        (-0.6, 2), 0.15, "tints", "width colour", ratio=False),
    "vein_contrast": Trait("How far veins' log contrast lies above the mean, and arteries' below", "",
        (0.04, 0.07, 0.1, 0.13, 0.13), ON_HRF, (0, 0.5), 0.05, "kinds", "width", ratio=False),
    "vein_tint": Trait("The same for their tint", "", [(tint, tint) for tint in (0.01, 0.03, 0.06, 0.1, 0.1)],
        ON_HRF, (-0.3, 0.5), 0.04, "kind_tints", "width colour", ratio=False),
    "softness": Trait("Blur of a vessel's edge, by width", "mm", (0.006, 0.006, 0.008, 0.011, 0.014), BY_EYE,
        (0.001, 0.05), 0.4, _SECTION, "width"),
    "halo": Trait("Light taken in a soft shadow round the vessels, over what they take", "", 0.1, BY_EYE,
        (0, 1.2), 0.2, "halo", ratio=False),
    "reflex": Trait("Depth lost on the centre line of arteries and of veins, by width", "",
        ((0.1, 0.1, 0.25, 0.45, 0.45), (0.05, 0.05, 0.1, 0.2, 0.2)), ON_HRF,
        (0, 2.5), 0.15, "dip depth edge", "kind width", ratio=False),
    "reflex_width": Trait("Reach of the central reflex", "radii", 0.45, BY_EYE,
        (0.15, 1.1), 0.2, "dip depth centred edge"),
    "reflex_tint": Trait("Red and blue light in the reflex, over green", "", (0.5, 0.5), BY_EYE,
        (-1, 3), 0.4, "tints", "colour", ratio=False),
    "contrast_spread": Trait("Deviation of log contrast between vessels, by width", "", (0.15,) * 5, BY_EYE,
        (0.02, 0.7), 0.4, "scatter", "width"),
    "waver": Trait("Deviation of log contrast along a vessel", "", 0.12, BY_EYE,
        (0.02, 0.5), 0.4, "waver scatter"),
    "contrast_falloff": Trait("Loss of log contrast from the field's middle to its rim", "", 0.0, BY_EYE,
        (-1.5, 2.5), 0.3, "fading", ratio=False),
    "contrast_light": Trait("Gain of log contrast with the background's log green", "", 0.0, BY_EYE,
        (-1.5, 2), 0.4, "shading", ratio=False),
    "contrast_fibres": Trait("Gain of log contrast where the nerve fibres lie thickest", "", 0.0, BY_EYE,
        (-1.5, 1.5), 0.3, "among_fibres", ratio=False),
    "disc_contrast": Trait("Gain of log contrast on the disc", "", 0.2, BY_EYE,
        (-0.8, 1.2), 0.25, "on_disc", ratio=False),
    "disc_tint": Trait("Red's and blue's contrast over green's on the disc", "", (0.15, 0.75), ON_HRF,
        (-0.3, 1.5), 0.12, "on_disc_tints", "colour", ratio=False),

    # Disease
    "lesions": Trait("Severity of each kind of lesion", "", (0.0,) * _KINDS, BY_EYE,
        (0, 1), 0.3, "spots lesion_area", "lesion", ratio=False, varies=False),
    "lesion_contrast": Trait("How strongly each kind shows", "", (1.0,) * _KINDS, BY_EYE,
        (0.35, 2), 0.25, "spots spot_height", "lesion", varies=False),
    "lesion_size": Trait("How large each kind grows", "", (1.0,) * _KINDS, BY_EYE,
        (0.6, 2), 0.2, "spots spot_size lesion_area", "lesion", varies=False),

    # The camera
    "blur": Trait("Sigma of the optics in the field's middle", "mm", 0.008, BY_EYE,
        (0.002, 0.06), 0.2, f"{_SECTION} dip"),
    "sharpening": Trait("Gain that the camera gives fine detail in brightness", "", 0.0, BY_EYE,
        (-0.9, 2), 0.25, f"{_SECTION} dip tints", ratio=False),
    "colour_loss": Trait("Share of the fine detail in colour that the camera drops", "", 0.3, BY_EYE,
        (0, 1), 0.3, "tints", ratio=False),
    "noise": Trait("Sensor noise per channel", "grey levels", (1.4, 1.2, 1.6), BY_EYE,
        (0.05, 30), 0.4, "noise", "channel"),
    "noise_link": Trait("Share of its variance that is in brightness and not in colour", "", 0.8, BY_EYE,
        (0, 1), 0.15, "noise_link", ratio=False),
    "shot_noise": Trait("Power of the level that its variance grows with", "", 0.4, BY_EYE,
        (-1, 2.5), 0.5, "dark_noise", ratio=False),
    "grain": Trait("Sigma over which the noise in brightness is correlated", "pixels", 0.65, BY_EYE,
        (0.15, 2.5), 0.25, "noise noise_link"),
    "colour_grain": Trait("The same for the noise in colour", "pixels", 1.0, BY_EYE,
        (0.15, 4), 0.4, "noise noise_link"),
    "grain_stretch": Trait("Those sigmas along the rows, over those across them", "", (1.0, 1.0), BY_EYE,
        (0.3, 5), 0.3, "noise_stretch", "signal"),
    "noise_reduction": Trait("How far the camera quiets weak noise more than strong", "", 0.0, BY_EYE,
        (0, 1), 0.3, "noise_tails noise", ratio=False),
    "jpeg": Trait("JPEG quality, or 0 for none", "", 0.0, BY_EYE, ratio=False, varies=False),
    "jpeg_rows": Trait("Rows that share their colour in the JPEG file", "", 1.0, ON_HRF, varies=False),
    "jpeg_scale": Trait("How much the picture was enlarged after that", "", 1.0, ON_HRF, varies=False),

    # The labels
    "missed": Trait("Share of the vessels' length that a tracing misses", "", 0.12, BY_EYE,
        (0.02, 0.4), 0.5, "unlabelled"),
    "pen": Trait("Traced width over the width at half depth, by width", "", (1.0,) * 5, BY_EYE,
        (0.4, 2), 0.12, _SECTION, "width"),
    "tremor": Trait("Error of a label's place, by width", "mm", (0.005, 0.005, 0.006, 0.007, 0.007), BY_EYE,
        (0.001, 0.03), 0.4, "slip depth section", "width"),
    "width_tremor": Trait("Error of a wide label's width", "mm", 0.007, BY_EYE,
        (0.001, 0.04), 0.5, "misfit"),
    "shift": Trait("How far the whole tracing lies to the right and below", "mm", (0.0, 0.0), BY_EYE,
        (-0.04, 0.04), 0.005, "shift", "direction", ratio=False),
}
# fmt: on

_TRACED = np.linspace(0, 1, 201)
_NOVELTY = 0.35  # the part of a phantom's deviation from the mean that is not its source row's


def roundness(traits: Traits) -> float:
    """A vessel's true width over its width at half depth.

    That is 1 where blood is opaque, and 2/√3 for a translucent tube. Under blur the two look alike, so the
    labels decide between them; whatever width they add beyond a tube's is their own bias.
    """
    return float(np.clip(np.mean(traits["pen"][2:]), 1, 2 / np.sqrt(3)))


def true_widths(traced: Floats, traits: Traits) -> Floats:
    """How wide the vessels are that a tracing draws with these widths."""
    return np.interp(traced, _TRACED, _true(traits))


def traced_widths(widths: Floats, traits: Traits) -> Floats:
    """The inverse of `true_widths`."""
    return np.interp(widths, _true(traits), _TRACED)


def _true(traits: Traits) -> Floats:
    """The true width for each of `_TRACED`. It keeps rising however uneven the pen is."""
    steps = roundness(traits) * np.diff(_TRACED / np.interp(_TRACED, WIDTHS, traits["pen"]))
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
        traits[name] = np.exp(drawn) if trait.ratio else np.clip(drawn, *trait.limits)
    return traits
