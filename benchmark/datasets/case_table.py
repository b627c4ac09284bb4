"""Tables with a row per case, as people and spreadsheets save them."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from fundusbench.core.errors import InputError
from fundusbench.core.file_names import case_id, name_list, name_words


def case_rows(
    path: Path, ids: list[str], columns: tuple[str, ...]
) -> Iterator[tuple[int, str, dict[str, str]]]:
    """Each filled row's line number, the id in `ids` that it names, and its cells by lower-case header.

    The header holds `case` and at least one of `columns`.
    """
    exact, loose = set(ids), defaultdict(list)  # A spreadsheet turns 0007 into 7.
    for id in ids:
        loose[name_words(id)].append(id)
    for line, row in _rows(path, columns):
        name = case_id(row["case"].replace("\\", "/"))
        matches = [name] if name in exact else loose[name_words(name.removesuffix(".0"))]
        if len(matches) != 1:
            raise InputError(
                f"{path}, line {line}: no photograph is named {name!r}. There are {name_list(ids)}."
            )
        yield line, matches[0], row


def _rows(path: Path, columns: tuple[str, ...]) -> list[tuple[int, dict[str, str]]]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text ({error.reason}). Save it as CSV UTF-8.") from error
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        table = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        for start, (_, cells) in enumerate(table):
            header = [cell.lower() for cell in cells]
            if "case" in header and set(columns) & set(header):
                _check_header(path, header, columns)
                body = [(line, row) for line, row in table[start + 1 :] if any(row) and row != cells]
                return [
                    (line, dict(zip(header, row + [""] * len(header), strict=False))) for line, row in body
                ]
    first = text.strip().partition("\n")[0][:80]
    raise InputError(f"{path} begins with {first!r}; expected the header {','.join(['case', *columns])}.")


def _check_header(path: Path, header: list[str], columns: tuple[str, ...]) -> None:
    for column in ("case", *columns):
        if header.count(column) > 1:
            raise InputError(f"{path} has two columns named {column}. Keep one.")
    # Ignoring a column such as "patient id" would count two eyes of one patient as independent.
    for column in columns:
        if column not in header and (near := [name for name in header if column in name]):
            raise InputError(
                f"{path} has a column {near[0]!r} but none named {column}. Rename it, or remove it."
            )
