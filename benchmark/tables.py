"""Rows of figures as text: in cells, CSV and JSON. Users' text stays text in all of them."""

import csv
import io
import json
import math
import numbers
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fundusbench.core.archive import write_atomically

# A pandas DataFrame, or mappings from column to value.
Rows = Any

# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def as_records(rows: Rows) -> tuple[list[str], list[Mapping[str, Any]]]:
    """The columns in order of first appearance, and the rows."""
    records = rows.rename(columns=str).to_dict("records") if hasattr(rows, "to_dict") else list(rows)
    return list(dict.fromkeys(column for record in records for column in record)), records


def format_cell(value: Any) -> str:
    """Four decimals for a score, fewer for a larger number; a pair is an interval."""
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple) and len(value) == 2:
        return " to ".join(map(format_cell, value))
    if isinstance(value, numbers.Integral) or not isinstance(value, numbers.Real):
        return "" if value is None else str(value)
    number = float(value)
    if math.isnan(number):
        return "–"
    if 0 < abs(number) < 0.0005:
        return f"{number:.1e}"
    return f"{number:.{4 if abs(number) < 10 else 2 if abs(number) < 1000 else 0}f}"


def write_csv(path: Path, rows: Rows) -> None:
    columns, records = as_records(rows)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_csv_cell, columns))
    writer.writerows([_csv_cell(record.get(column)) for column in columns] for record in records)
    write_atomically(path, text.getvalue().encode(errors="backslashreplace"))


def read_csv(path: Path, text_columns: tuple[str, ...] = ("case",)) -> Any:
    """The DataFrame that `write_csv` wrote. `text_columns` stay text, so that case 0007 is not 7."""
    import pandas as pd

    frame = pd.read_csv(path, dtype=dict.fromkeys(text_columns, str), keep_default_na=False, na_values=[""])
    for column in frame.select_dtypes(exclude=["number", "bool"]):
        frame[column] = frame[column].map(lambda cell: cell.removeprefix("'") if type(cell) is str else cell)
    return frame


def write_json(path: Path, content: Any) -> None:
    """Strict JSON: what is undefined or infinite becomes null."""
    write_atomically(path, (json.dumps(_plain(content), indent=1) + "\n").encode())


def _csv_cell(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if value.startswith(_FORMULA_STARTS) else value
    return None if isinstance(value, numbers.Real) and math.isnan(value) else value


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
