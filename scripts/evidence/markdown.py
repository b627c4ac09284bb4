"""Figures as the evidence page writes them."""

import math
from collections.abc import Iterable, Mapping
from typing import Any


def table(corner: str, columns: Iterable[str], rows: Mapping[str, Iterable[Any]]) -> str:
    head = [corner, *columns]
    lines = [_line(head), "|---" * len(head) + "|"]
    return "\n".join(lines + [_line([name, *cells]) for name, cells in rows.items()])


def by_column(corner: str, columns: Mapping[str, Mapping[str, Any]]) -> str:
    """A table from each column's cells by row. A row's name may end in ` #word`, which is not shown."""
    rows = dict.fromkeys(name for cells in columns.values() for name in cells)
    return table(
        corner, columns, {name: [cells.get(name, "") for cells in columns.values()] for name in rows}
    )


def number(value: float | None, digits: int = 3, sign: str = "") -> str:
    return "" if value is None or math.isnan(value) else f"{value:{sign}.{digits}f}".replace("-", "−")


def numbers(values: Iterable[float], digits: int = 3, sign: str = "") -> str:
    return ", ".join(number(value, digits, sign) for value in values)


def bold(text: str, missed: bool) -> str:
    """A figure that misses its aim is in bold."""
    return f"**{text}**" if missed else text


def estimate(found: Mapping[str, Any], digits: int = 3, missed: bool = False) -> str:
    """A value with its 95% interval."""
    low, high = (number(end, digits) for end in found["ci"])
    return bold(number(found["value"], digits), missed) + (f" ({low}–{high})" if low else "")


def _line(cells: Iterable[Any]) -> str:
    return "| " + " | ".join(str(cell).partition(" #")[0] for cell in cells) + " |"
