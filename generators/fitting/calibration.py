"""Analysis by synthesis: change an eye's traits until its phantoms measure as the photograph does.

Blur, noise, pixels and the labels' style bias every measure. Here the phantom is measured with the same
biases, through its simulated tracing, so the traits come out free of them. No segmenter takes part.
"""

from dataclasses import replace

import numpy as np

from fundusbench.core.case import LESION_KINDS, Case, Floats
from fundusbench.generators.aim import Aim
from fundusbench.generators.atlas import Atlas
from fundusbench.generators.background.colour_map import PEDESTAL
from fundusbench.generators.fitting.probes import Reduced, probe
from fundusbench.generators.fitting.profiles import CLASSES, probe_profiles
from fundusbench.generators.frame import Frame
from fundusbench.generators.phantom import Phantom
from fundusbench.generators.traits import (
    CONTRAST_WIDTHS,
    PEN_WIDTHS,
    TEXTURE_CELLS,
    TRAITS,
    Traits,
    true_widths,
)
from fundusbench.metrics import appearance
from fundusbench.metrics.appearance.texture import DIVISORS

Measures = dict[str, float]

_BIN_WIDTHS = np.array([0.14, 0.25, 0.37, 0.54, 0.8]) / 100  # of the field: the middles of the contrast bins
_TILE_DETAIL = 2.6  # cells: the size of the detail that a quilted scale mostly holds
_TREMOR_PER_DICE = 0.25  # mm
_MOST_OVER_GREEN = 2.0  # more texture than this in red or blue is a clipped channel's noise
# Per probe: the share of the field that it flags at full severity, the share that is mere chance, and the
# kinds that answer for it with their part of the severity.
_LESIONS = {
    "dark_small": (0.006, 0.0004, {"microaneurysms": 1.0, "dot_haemorrhages": 1.0}),
    "dark_large": (0.035, 0.0035, {"blot_haemorrhages": 1.0, "flame_haemorrhages": 0.5}),
    "bright_sharp": (0.02, 0.0006, {"hard_exudates": 1.0, "cotton_wool_spots": 0.4}),
    "bright_macular": (0.006, 0.001, {"drusen": 1.0}),
    "bright_peripheral": (0.009, 0.0035, {"laser_scars": 1.0}),
}
_LIMITS = {
    "length": (0.2, 8),
    "widths": (0.006, 0.4),
    "tortuosity": (0.2, 4),
    "twigs": (0.2, 4),
    "contrast": (0.02, 0.8),
    "tint": (-0.2, 1.2),
    "reflex": (0.1, 2),
    "contrast_spread": (0.05, 0.6),
    "contrast_falloff": (-1, 2),
    "texture": (2e-4, 0.2),
    "patchiness": (0.05, 0.55),
    "choroid": (0.001, 0.15),
    "striation": (0.002, 0.1),
    "sheen": (0.003, 0.16),
    "tremor": (0.002, 0.025),
    "forking": (45, 95),
    "blur": (0.002, 0.06),
    "noise": (0.1, 30),
    "grain": (0.2, 2.5),
    "missed": (0.03, 0.35),
    "pen": (0.62, 1.6),
    "softness": (0.002, 0.03),
    "tortuosity_spread": (0.1, 0.7),
    "lesions": (0, 1),
}


def measure(case: Case, labels: str, frame: Frame) -> Measures:
    vessels = case.masks[labels]
    image, fov = case.image, case.fov
    lines = appearance.trace_centrelines(fov, vessels)
    return (
        appearance.measure_morphology(fov, vessels, lines)
        | appearance.measure_contrast(image, fov, vessels, lines)
        | appearance.measure_colour(image, fov, vessels)
        | appearance.measure_texture(image, fov, vessels)
        | probe_profiles(image, lines, frame)
        | probe(Reduced.of(image, fov, vessels, frame))
    )


def calibrate(
    real: Measures, traits: Traits, atlas: Atlas, frame: Frame, rounds: int, name: str
) -> tuple[Traits, Measures]:
    """The traits, and what the last round's phantom measured. `atlas` lends its tiles and pixels."""
    start = {key: np.array(trait.start, float) for key, trait in TRAITS.items() if trait.start is not None}
    traits = start | traits
    phantom = Phantom(width=frame.width, view=Aim(side=frame.view.side))
    made: Measures = {}
    for round_number in range(rounds):
        eye = phantom.draw_from(atlas, 0, traits, name, round_number)
        made = measure(phantom.render(eye, name), "traced", replace(frame, view=eye.view))
        # Each round draws another eye, so the last ones take short steps that average their luck out.
        step = 1 / max(1, round_number - rounds + 4)
        gap = _Gap(real, made, step)
        changed = (
            _geometry(traits, gap)
            | _shade(traits, gap)
            | _background(traits, gap, frame)
            | _disease(traits, gap)
        )
        traits = traits | {
            key: np.clip(value, *_LIMITS.get(key, (-np.inf, np.inf))) for key, value in changed.items()
        }
    return traits, made


class _Gap:
    """How far the photograph's measures are from the phantom's, scaled by the round's step."""

    def __init__(self, real: Measures, made: Measures, step: float) -> None:
        self.real, self.made, self.step = real, made, step

    def log_ratios(self, *keys: str, offset: float = 0.0) -> Floats:
        """NaN where either side could not be measured."""
        real, made = (np.array([side[key] for key in keys]) + offset for side in (self.real, self.made))
        return self.step * np.log(np.maximum(real, 1e-4) / np.maximum(made, 1e-4)).clip(-1.2, 1.2)

    def factor(self, *keys: str, offset: float = 0.0) -> float:
        known = [ratio for ratio in self.log_ratios(*keys, offset=offset) if np.isfinite(ratio)]
        return float(np.exp(np.mean(known))) if known else 1.0

    def by_class(self, kind: str, widths: Floats, traits: Traits) -> Floats:
        """Log ratios of one of the profiles' measures, at these true widths."""
        traced = np.array([self.real[f"width_{k}"] for k in range(CLASSES)])
        ratios = self.log_ratios(*(f"{kind}_{k}" for k in range(CLASSES)))
        return _along(widths, true_widths(traced, traits), ratios)

    def difference(self, key: str) -> float:
        return self.step * float(np.nan_to_num(self.real[key] - self.made[key]))


def _along(wanted: Floats, places: Floats, values: Floats) -> Floats:
    """Interpolate between the values that are known; 0 if none is."""
    known = np.isfinite(values)
    return np.interp(wanted, places[known], values[known]) if known.any() else np.zeros(np.shape(wanted))


def _geometry(traits: Traits, gap: _Gap) -> Traits:
    median, wide, widest = (gap.factor(f"width_p{percentile}") for percentile in (50, 90, 99))
    broader = gap.by_class("breadth", np.array(PEN_WIDTHS), traits)
    # A real vessel's uneven shade also reads as slip, so sections give only the two errors' proportion.
    tremor = traits["tremor"] * (gap.factor("slip") / gap.factor("misfit")) ** np.array([0.5, -0.5])
    # The mean width tells what the percentiles do not: how thin the thinner half is.
    thin = (
        median * (gap.factor("vessel_share") / gap.factor("skeleton_length") / np.sqrt(median * wide)) ** 1.5
    )
    return {
        "pen": traits["pen"] / np.exp(broader) / gap.factor("apparent_width") ** np.array([0, 0.4, 0.4]),
        "tremor": tremor * max(1 - _TREMOR_PER_DICE * gap.difference("agreement") / tremor.mean(), 0.3),
        "missed": traits["missed"] * gap.factor("unlabelled", offset=0.015),
        "length": traits["length"] * gap.factor("skeleton_length"),
        "widths": np.sort(traits["widths"] * np.array([thin, thin, median, wide, widest])),
        "tortuosity": traits["tortuosity"] * gap.factor("tortuosity_p50", "tortuosity_p90", offset=-1) ** 0.7,
        "tortuosity_spread": traits["tortuosity_spread"]
        * (
            gap.factor("tortuosity_p90", "tortuosity_p99", offset=-1)
            / gap.factor("tortuosity_p50", offset=-1)
        )
        ** 0.7,
        "forking": traits["forking"] + 1.5 * gap.difference("branching_angle"),
        "twigs": traits["twigs"] * (gap.factor("branch_points") / gap.factor("skeleton_length") ** 1.5) ** 3,
    }


def _shade(traits: Traits, gap: _Gap) -> Traits:
    anchors, bins = np.array(CONTRAST_WIDTHS), _BIN_WIDTHS * traits["field"]
    bins = true_widths(bins, traits)
    green = [f"contrast_g_w{k}" for k in range(5)]

    def tints(side: Measures, channel: str) -> Floats:
        return np.array([side[key.replace("_g_", f"_{channel}_")] / max(side[key], 1) for key in green])

    tint = [_along(anchors, bins, gap.step * (tints(gap.real, c) - tints(gap.made, c))) for c in "rb"]
    # Fixed bins reach the widest vessels, and equal shares resolve the widths that most vessels have.
    by_bin = _along(anchors, bins, gap.log_ratios(*green))
    by_class = gap.by_class("depth", anchors, traits)
    spread = gap.factor(*(f"contrast_spread_w{k}" for k in range(5))) / gap.factor(*green)
    return {
        "contrast": traits["contrast"] * np.exp(0.5 * by_bin + 0.7 * by_class),
        "tint": traits["tint"] + np.transpose(tint),
        "contrast_spread": traits["contrast_spread"] * spread**1.5,
        "contrast_falloff": traits["contrast_falloff"] + 1.5 * gap.difference("fading"),
        "softness": traits["softness"] * gap.factor("breadth_0", "breadth_1") ** 3,
        "reflex": traits["reflex"] * gap.factor("central_reflex", offset=1),
        "blur": traits["blur"] * gap.factor("edge_width") ** 2,
    }


def _background(traits: Traits, gap: _Gap, frame: Frame) -> Traits:
    # Sizes of detail in octaves of pixels: the pixel band, then the named ones that are coarser than it.
    sizes = np.log2(np.maximum([2, *(2 * frame.radius / np.array(DIVISORS))], 2))
    bands = ("pixel", *DIVISORS)
    ratios = [gap.log_ratios(*(f"texture_{channel}_{band}" for band in bands)) for channel in "rgb"]

    def factors(pixels: Floats | float) -> Floats:
        return np.exp([_along(np.log2(pixels), sizes, ratio) for ratio in ratios]).T

    dark, bright = (gap.factor(*(f"tail_{sign}_{n}" for n in (256, 128, 64))) for sign in ("dark", "bright"))
    texture = traits["texture"] * factors(_TILE_DETAIL * frame.scale * np.array(TEXTURE_CELLS))
    colour = traits["colour"].copy()
    colour[0] += np.nan_to_num(gap.log_ratios("colour_r", "colour_g", "colour_b", offset=PEDESTAL))
    return {
        "colour": colour,
        "noise": traits["noise"] * factors(2.0) * (factors(4.0)[1] / factors(2.0)[1]) ** 0.5,
        "grain": traits["grain"] * (factors(4.0)[1] / factors(2.0)[1]) ** 0.8,
        "texture": np.minimum(texture, _MOST_OVER_GREEN * texture[:, 1:2]),
        "striation": traits["striation"] * gap.factor("striation", offset=0.1) ** 0.7,
        "sheen": traits["sheen"] * (bright / dark) ** 4,
        "choroid": traits["choroid"] * gap.factor("choroid"),
        "patchiness": traits["patchiness"]
        * (min(dark, bright) / gap.factor("texture_g_256", "texture_g_128", "texture_g_64")) ** 1.5,
    }


def _disease(traits: Traits, gap: _Gap) -> Traits:
    severities = dict(zip(LESION_KINDS, traits["lesions"], strict=True))
    for key, (full, chance, kinds) in _LESIONS.items():
        load = severities[next(iter(kinds))] ** 2 + (
            gap.difference(key) / full if gap.real[key] > chance else -1
        )
        severities |= {kind: part * np.sqrt(np.clip(load, 0, 1)) for kind, part in kinds.items()}
    return {"lesions": np.array(list(severities.values()))}
