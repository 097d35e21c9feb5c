"""Files and matrices without a header."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from primacy.choice.auditing import listing
from primacy.choice.reading.settings import Settings
from primacy.errors import InputError
from primacy.tables import numbers
from primacy.tables.grid import SAMPLE_ROWS, distinct_names
from primacy.tables.table import Table
from primacy.tables.wanted import unnamed, unnamed_among

_REMEDY = "Name its columns with --columns: a,b,c for all of them, or 1=a,3=c for some."


class NoHeader(InputError):
    """A table with `width` columns, and no names for them."""

    width = 0


def stated_width(settings: Settings) -> int | None:
    text = settings.columns
    return None if text is None or "=" in text else text.count(",") + 1


def with_column_names(table: Table, settings: Settings) -> Table:
    """Apply `--columns`. Without it, refuse a table whose first row passed for its header."""
    nameless = unnamed_among(table.columns)
    if settings.columns is None:
        if (nameless and settings.choice is None) or _starts_with_data(table):
            first = table.cells.iloc[0] if nameless else map(_as_typed, table.columns)
            error = NoHeader(
                f"{table.name} has no header: it starts {listing(first, 8)}. {_REMEDY}"
            )
            error.width = len(table.columns)
            raise error
        return table
    old = nameless or table.columns
    new = dict(zip(old, _names(settings.columns, len(old), table.name), strict=True))
    others = [name for name in table.columns if name not in new]
    cells = table.cells[old + others].set_axis(distinct_names([*new.values(), *others]), axis=1)
    return replace(table, cells=cells)


def _names(text: str, count: int, file: str) -> list[str]:
    parts = [part.strip() for part in text.split(",")]
    if "=" in text:
        pairs = [[each.strip() for each in part.partition("=")] for part in parts]
        by_number = {number: name for number, _, name in pairs if name}
        numbers_in_file = [str(number) for number in range(1, count + 1)]
        if len(by_number) < len(parts) or by_number.keys() - numbers_in_file:
            raise InputError(
                f"In --columns {text}, write each part as NUMBER=NAME, with different numbers "
                f"from 1 to {count}, as {file} has that many columns."
            )
        parts = [by_number.get(number, "") for number in numbers_in_file]
    if len(parts) != count:
        raise InputError(f"{file} has {count} columns, and --columns names {len(parts)}. {_REMEDY}")
    names = [name or default for name, default in zip(parts, unnamed(count), strict=True)]
    if len(set(names)) < count:
        raise InputError(f"--columns {text} gives two columns one name. Name each differently.")
    return names


def _starts_with_data(table: Table) -> bool:
    """Whether most names are numbers, or recur in their columns, and are no plain numbering."""
    if table.sources[0].unit == "record":
        return False
    names = pd.Series([_as_typed(name) for name in table.columns], dtype="str")
    values = np.fmax(numbers.parse(names, "."), numbers.parse(names, ","))
    numeric = np.isfinite(values)
    if not numeric.any():
        return False
    sample = table.cells.head(SAMPLE_ROWS).to_numpy()
    recurs = ~numeric & (sample == names.to_numpy()).any(axis=0)
    numbering = numeric.sum() > 1 and (np.diff(values[numeric]) == 1).all() and not recurs.any()
    return bool((numeric | recurs).mean() > 0.5 and not numbering)


def _as_typed(name: str) -> str:
    """Without the number that tells a repeated name from the first."""
    return re.sub(r" \([0-9]+\)$", "", name)
