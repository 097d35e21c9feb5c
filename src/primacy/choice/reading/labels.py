"""Identifiers and choices as labels. They stay as typed, except that 1.0 is 1."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np
import pandas as pd

from primacy.choice.auditing import listing
from primacy.choice.reading.columns import FILE, FOLDER
from primacy.choice.reading.settings import Settings
from primacy.choice.reading.sources import file_labels
from primacy.errors import InputError
from primacy.tables.numbers import MISSING
from primacy.tables.table import Table

_DECIMAL = re.compile(r"[+\-\u2212]?[0-9]+(\.[0-9]+([eE][+-]?[0-9]{1,2})?|,(?!000$)0+)")
_ONE_KEY = re.compile(r"""\[u?(['"])([^'"]+)\1\]""")  # PsychoPy writes ['left'].


def plain(cell: str) -> str:
    """
    >>> [plain(cell) for cell in ("2.0", "2,0", "-0.0", "007", "1.10", "1e3", "['left']")]
    ['2', '2', '0', '007', '1.10', '1e3', 'left']
    """
    if _DECIMAL.fullmatch(cell):
        number = float(cell.replace(",", ".").replace("\u2212", "-"))
        return str(int(number)) if number.is_integer() and abs(number) < 1e15 else cell
    return _as_seen(key[2] if (key := _ONE_KEY.fullmatch(cell)) else cell)


def option_label(cell: str) -> str:
    """As `plain`, and empty where the cell says that there is none."""
    return "" if cell.lower() in MISSING or cell == "[]" else plain(cell)


def relabel(cells: pd.Series, change: Callable[[str], str]) -> pd.Series:
    """`change` of every cell, worked out once for each distinct one."""
    codes, distinct = pd.factorize(cells)
    return pd.Series(pd.array([change(cell) for cell in distinct], dtype="str").take(codes))


def usual_spellings(
    cells: pd.Series, kind: str, settings: Settings, notes: list[str]
) -> dict[str, str]:
    """Each label's commonest spelling, as caps lock turns f into F."""
    counts = cells[cells != ""].value_counts()
    alike = defaultdict(list)
    for label in sorted(counts.index, key=lambda label: (-counts[label], label)):
        alike[
            label if settings.keep_case else unicodedata.normalize("NFKC", label).casefold()
        ].append(label)
    if merged := [" = ".join(each) for each in alike.values() if len(each) > 1]:
        notes.append(f"Counted as one {kind}: {listing(merged)}; --keep-case keeps them apart.")
    return {label: each[0] for each in alike.values() for label in each}


def respelled(cells: pd.Series, kind: str, settings: Settings, notes: list[str]) -> pd.Series:
    """Every label in its commonest spelling. Empty cells become missing."""
    return cells.map(usual_spellings(cells.dropna(), kind, settings, notes)).astype("str")


def cells_of(table: Table, column: str) -> pd.Series:
    """A column's cells, where the column may also be the file or the folder."""
    if column not in (FILE, FOLDER):
        return table.cells[column]
    labels = pd.array(file_labels(table, folders=column == FOLDER), dtype="str")
    return pd.Series(labels.take(table.source_of_row))


def identifiers(table: Table, columns: Sequence[str], role: str) -> pd.Series:
    """Each row's label for a role. The parts of a composite one are joined with `/`."""
    parts = [_part(table, column, role) for column in columns]
    joined = reduce(lambda left, right: left + "/" + right, parts)
    slashed = parts[1:] and any(part.str.contains("/", regex=False).any() for part in parts)
    if slashed and joined.nunique() < groups_of(*parts).max() + 1:
        raise InputError(
            f"{table.name}: joined with '/', the columns {', '.join(columns)} give two different "
            f"{role}s one name. Remove the slashes from their cells."
        )
    return joined


def groups_of(*columns: pd.Series | np.ndarray) -> np.ndarray:
    """A number for each combination of values, counted from 0 in order of first appearance."""
    groups = np.zeros(len(columns[0]), dtype=np.intp)
    for column in columns:
        codes, distinct = pd.factorize(column)
        groups = pd.factorize(groups * len(distinct) + codes)[0]
    return groups


def _as_seen(cell: str) -> str:
    """One spelling for text that looks the same: macOS splits accents from their letters."""
    return unicodedata.normalize("NFC", cell).replace("\u00a0", " ")


def _part(table: Table, column: str, role: str) -> pd.Series:
    cells = cells_of(table, column)
    if role == "participant":  # NA may be somebody's initials, and 1.0 may stand beside 1.1.
        whole = all(re.fullmatch("-?[0-9]+", plain(cell)) for cell in cells.unique())
        labels = relabel(cells, plain if whole else _as_seen)
    else:
        labels = relabel(cells, option_label if role == "block" else plain)
    if role != "condition" and (empty := (labels == "").to_numpy()).any():
        problem = f"does not say which {role} this is. Fill it in, or drop the row with --where."
        raise table.error(int(empty.argmax()), column, problem)
    return labels
