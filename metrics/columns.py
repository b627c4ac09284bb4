"""From the names that users type to metrics, and to the columns that those fill."""

import difflib
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from fundusbench.core.errors import InputError
from fundusbench.core.metric import Metric
from fundusbench.core.plugins import manager, offers


class Column(NamedTuple):
    """A metric, or one of its parts."""

    metric: Metric
    part: str | None = None


def columns_of(name: str, metric: Metric) -> dict[str, Column]:
    own = {f"{name}_{part}": Column(metric, part) for part in metric.parts} or {name: Column(metric)}
    return own | {f"{name}_{key}": Column(other) for key, other in metric.beside.items()}


def installed_metrics() -> dict[str, Metric]:
    return dict(_installed(tuple(manager().list_name_plugin()))[0])


@lru_cache(maxsize=1)
def _installed(plugins: tuple[Any, ...]) -> tuple[dict[str, Metric], dict[str, Column]]:
    """The metrics and their columns, which each case asks for, until other `plugins` are registered."""
    metrics = {name: offer.load() for name, offer in offers("metric").items()}
    return metrics, {key: column for item in metrics.items() for key, column in columns_of(*item).items()}


def known_columns(names: Iterable[str]) -> dict[str, Column]:
    """Those of a table's columns that hold scores."""
    metrics, every = _installed(tuple(manager().list_name_plugin()))
    found = {}
    for name in names:
        varied = re.fullmatch(r"(.+)_(\d+(?:\.\d+)?)", name)
        if name in every:
            found[name] = every[name]
        elif varied and varied[1] in metrics and (variant := metrics[varied[1]].variant):
            found[name] = Column(variant(float(varied[2])))
    return found


def select_columns(names: Iterable[str]) -> dict[str, Column]:
    """The columns of these metrics, each of which may also be named by itself."""
    metrics = installed_metrics()
    selected: dict[str, Column] = {}
    for name in names:
        found = columns_of(name, metrics[name]) if name in metrics else known_columns([name])
        if not found:
            guess = "".join(
                f" Did you mean {close}?" for close in difflib.get_close_matches(name.lower(), metrics, 1)
            )
            raise InputError(f"There is no metric {name!r}.{guess} `fundusbench list` shows them all.")
        selected |= found
    return selected


def reads_other_truth(names: Iterable[str]) -> bool:
    """Whether any of these metrics may use truth beyond the target's, such as the lesions beside vessels."""
    names = [name for name in names if name != "default"]
    if "all" in names:
        return True
    for name, (metric, _) in select_columns(names).items():
        module = str(getattr(getattr(metric.compute, "func", metric.compute), "__module__", ""))
        if re.search(r"^fpr?_on|recall_(arteries|veins)", name) or not module.startswith("fundusbench."):
            return True
    return False
