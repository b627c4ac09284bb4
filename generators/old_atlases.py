"""Converts the traits of atlases that earlier releases wrote."""

import numpy as np

from fundusbench.core.case import Floats

from .traits import COLOUR_TERMS, TRAITS, WIDTH_QUANTILES, WIDTHS

_PEN_WIDTHS = (0.02, 0.06, 0.12)  # mm; where format 2 gave the pen


def upgraded(traits: dict[str, Floats], format: int) -> dict[str, Floats]:
    """The traits in today's form. One that did not exist yet takes its usual value."""
    for convert in (_from_format_1, _from_format_2)[format - 1 :]:
        traits = convert(traits)
    rows, terms, _ = traits["colour"].shape
    traits = traits | {"colour": np.pad(traits["colour"], ((0, 0), (0, COLOUR_TERMS - terms), (0, 0)))}
    missing = [name for name in TRAITS if name not in traits]
    return traits | {name: np.array([TRAITS[name].usual] * rows, float) for name in missing}


def _from_format_1(old: dict[str, Floats]) -> dict[str, Floats]:
    widths = [np.interp(WIDTH_QUANTILES, (0, 0.1, 0.5, 0.9, 0.99), np.log(row)) for row in old["widths"]]
    # Pen and contrast were given at true widths.
    true = np.linspace(0.001, 0.5, 500)
    traced = np.maximum.accumulate(
        [true * np.interp(true, (0.03, 0.07, 0.12), pen) for pen in old["pen"]], axis=1
    )
    contrast = [
        np.interp(np.interp(WIDTHS, own, true), (0, 0.02, 0.04, 0.06, 0.09, 0.13), (0.3 * row[0], *row))
        for own, row in zip(traced, old["contrast"], strict=True)
    ]
    return {
        **old,
        "widths": np.exp(widths),
        "pen": np.array([_PEN_WIDTHS / np.interp(_PEN_WIDTHS, own, true) for own in traced]),
        "contrast": np.array(contrast),
        "tremor": old["tremor"][:, [0, 0, 1]] * (0.7, 1, 1),
        "contrast_spread": np.outer(old["contrast_spread"], (0.8, 0.8)),
        "waver": 0.6 * old["contrast_spread"],
        # Both stood in for lesions as well, and so ran higher than any eye shows them.
        "patchiness": 0.5 * old["patchiness"],
        "sheen": 0.5 * old["sheen"],
    }


def _from_format_2(old: dict[str, Floats]) -> dict[str, Floats]:
    def by_width(rows: Floats, widths: tuple[float, ...]) -> Floats:
        return np.array([np.interp(WIDTHS, widths, row) for row in rows])

    scattered = by_width(np.c_[old["softness"], np.minimum(2 * old["blur"], 0.01)], (0.03, 0.08))
    return {
        **old,
        "pen": by_width(old["pen"], _PEN_WIDTHS),
        "contrast_spread": by_width(old["contrast_spread"], (0.025, 0.09)) * (0.95, 0.93, 0.85, 0.7, 0.7),
        "tremor": by_width(old["tremor"][:, :2], (0.025, 0.07)),
        "width_tremor": old["tremor"][:, 2],
        "softness": np.hypot(scattered, 0.08 * np.array(WIDTHS)),
        "reflex": np.multiply.outer(old["reflex"], TRAITS["reflex"].usual),
        "colour_loss": 0 * old["grain"],
        "patchiness": np.outer(old["patchiness"], (1, 1)),
        "colour_grain": old["grain"],
    }
