"""What an audit's rows need once all are there: their missing values, and what the user must know of them."""

from collections.abc import Iterator, Sequence
from typing import Any

from fundusbench.core.file_names import name_list
from fundusbench.core.measurer import Measurer
from fundusbench.metrics.biomarker_columns import CALIBRES, SCALE, settle_missing
from fundusbench.metrics.measuring.builtin import Builtin

from .steps import ScoredCase

_LABELS_NOTICE = (
    "These eyes have no exact truth. The reference is what the built-in measurer reads from their artery and "
    "vein labels, without the photograph, and calibres are in pixels."
)
_HALF_DEPTH_NOTICE = (
    "True widths are 1 to 1.15 times the shadows' widths at half depth, so absolute bias is less firm than "
    "drift and recovery. A tool that was tuned on these phantoms, as the built-in measurer was, is flattered."
)
_PHOTOGRAPH_NOTICE = (
    "The built-in measurer takes widths from the photograph. For the widths of the masks "
    "themselves, set measurer.photograph=false."
)


def fail_missing(cases: Sequence[ScoredCase], asked: Sequence[str]) -> None:
    """Complete the cases' scores, and make a failure of each case that lacks a value."""
    for case, lacks in zip(cases, settle_missing([case.scores for case in cases], asked), strict=True):
        if lacks and not case.error:
            case.error = f"No value for {name_list(lacks)}. The case's other values stand."


def audit_notices(rows: Any, measurer: Measurer) -> Iterator[str]:
    """For the DataFrame of an audit's cases."""
    if SCALE not in rows:
        yield _LABELS_NOTICE
        return
    yield _HALF_DEPTH_NOTICE
    if isinstance(measurer, Builtin) and measurer.photograph and "dice" in rows:
        yield _PHOTOGRAPH_NOTICE
    for name in (name for name in CALIBRES if name in rows and rows[name].notna().any()):
        share = (rows[name] / rows[f"{name}_true"]).dropna()
        if share.median() < 0.4 and 0.5 < (share * 1000 / rows[SCALE]).median() < 2.5:
            yield f"{name} was taken as µm, but looks like pixels. If it is, add measurer.unit=pixels."
            return
