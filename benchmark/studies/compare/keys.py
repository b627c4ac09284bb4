"""The keys of `compare`."""

from dataclasses import dataclass
from typing import Any

from fundusbench.core.knobs import knob

from ...config.schema import CommandConfig


@dataclass
class CompareConfig(CommandConfig):
    command = "compare"

    arguments: list[str] = knob([], "The runs.")
    metrics: list[str] | None = knob(
        None, "Columns to compare; the first one leads. Default: Dice and the other usual ones."
    )
    margin: Any = knob(
        None,
        "The smallest difference that matters: one number, or one per metric, as in {dice:0.01,hd95:1}. "
        "Default: 0.01 for Dice, and for each metric one on its own scale.",
    )
    alpha: float = knob(0.05, "The significance level, after Holm's correction.", bounds=(1e-6, 0.5))
    by: str | None = knob(None, "A column of cases.csv, whose subgroups get figures and tests of their own.")
    fail_on_regression: bool = knob(
        False,
        "Exit with 1 unless each run is shown to be no worse than the first in `metrics` (default: Dice).",
    )
