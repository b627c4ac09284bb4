"""A folder's `splits.csv`: the columns `case`, `split` and `patient`."""

import csv
import io
from collections import defaultdict
from pathlib import Path

from fundusbench.benchmark.datasets.case_files import CaseFiles
from fundusbench.core.errors import InputError
from fundusbench.core.file_names import case_id, name_list, name_words

_SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_SPLITS |= dict.fromkeys(("val", "valid", "validation"), "validation")


def apply_splits(path: Path, cases: list[CaseFiles]) -> None:
    """Set each case's split and patient. The table must name every case once."""
    exact = {case.id: case for case in cases}
    loose = defaultdict(list)  # A spreadsheet turns 0007 into 7.
    for case in cases:
        loose[name_words(case.id)].append(case)
    lines: dict[str, int] = {}
    for line, row in _rows(path):
        name = case_id(row["case"].replace("\\", "/"))
        matches = [exact[name]] if name in exact else loose[name_words(name.removesuffix(".0"))]
        if len(matches) != 1:
            raise InputError(
                f"{path}, line {line}: no photograph is named {name!r}. There are {name_list(exact)}."
            )
        case = matches[0]
        split, patient = _SPLITS.get(row.get("split", "").lower()), row.get("patient") or None
        if "split" in row and split is None:
            raise InputError(
                f"{path}, line {line}: the split is {row['split']!r}; expected train, test or val."
            )
        if lines.setdefault(case.id, line) != line and (split, patient) != (case.split, case.patient):
            raise InputError(
                f"{path}: lines {lines[case.id]} and {line} disagree on case {case.id}. Keep one."
            )
        case.split, case.patient = split, patient
    if missing := [name for name in exact if name not in lines]:
        raise InputError(f"{path} has no row for {name_list(missing)}; expected one for each photograph.")
    _check_patients(path, cases)


def _rows(path: Path) -> list[tuple[int, dict[str, str]]]:
    """The filled rows below the header, with their line numbers."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text ({error.reason}). Save it as CSV UTF-8.") from error
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        table = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        for start, (_, cells) in enumerate(table):
            header = [cell.lower() for cell in cells]
            if "case" in header and {"split", "patient"} & set(header):
                _check_header(path, header)
                body = [(line, row) for line, row in table[start + 1 :] if any(row) and row != cells]
                return [
                    (line, dict(zip(header, row + [""] * len(header), strict=False))) for line, row in body
                ]
    first = text.strip().partition("\n")[0][:80]
    raise InputError(f"{path} begins with {first!r}; expected the header case,split or case,split,patient.")


def _check_header(path: Path, header: list[str]) -> None:
    for column in ("case", "split", "patient"):
        if header.count(column) > 1:
            raise InputError(f"{path} has two columns named {column}. Keep one.")
    # Ignoring it would count two eyes of one patient as independent.
    if "patient" not in header and (near := [column for column in header if "patient" in column]):
        raise InputError(f"{path} has a column {near[0]!r} but none named patient. Rename it, or remove it.")


def _check_patients(path: Path, cases: list[CaseFiles]) -> None:
    """Unify the spellings of each patient, and refuse one who is in both training and test."""
    by_patient = defaultdict(list)
    for case in cases:
        if case.patient is not None and case.patient.lower() in (
            "na",
            "n/a",
            "nan",
            "null",
            "none",
            "-",
            "#n/a",
        ):
            case.patient = None
        if case.patient is not None:
            by_patient[case.patient.casefold()].append(case)
    for own in by_patient.values():
        for case in own:
            case.patient = own[0].patient
        if {"train", "test"} <= {case.split for case in own}:
            raise InputError(
                f"{path}: patient {own[0].patient} is in both train and test, which leaks. "
                f"Put {name_list(case.id for case in own)} in one split."
            )
