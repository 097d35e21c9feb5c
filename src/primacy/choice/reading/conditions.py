"""Conditions on rows, such as `phase=test`, `experiment!=3,4` and `trial>9`."""

import operator
import re

import numpy as np
import pandas as pd

from primacy.choice.auditing import listing
from primacy.choice.reading.columns import named
from primacy.choice.reading.labels import cells_of, plain, relabel
from primacy.choice.trials import natural_order
from primacy.errors import InputError
from primacy.tables import numbers
from primacy.tables.table import Table

_CONDITION = re.compile(r"(.+?)(!=|==?|[<>]=?)(.*)", re.S)
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def column_in(condition: str) -> str:
    """The column as the user wrote it; the whole text if it is only a column."""
    parts = _CONDITION.fullmatch(condition)
    return (parts[1] if parts else condition).strip()


def meets(table: Table, condition: str, flag: str = "--where") -> np.ndarray:
    """The rows that meet it. A value that no row has is an error, since it may be mistyped."""
    if not (parts := _CONDITION.fullmatch(condition)) or not named(table, parts[1], "condition"):
        raise InputError(
            f"{flag} {condition!r} must be COLUMN=VALUE, COLUMN!=VALUE or such as COLUMN>NUMBER."
        )
    column, value = named(table, parts[1], "condition")[0], parts[3].strip()
    if parts[2] in _ORDERS:
        if column not in table.cells or np.isnan(_number(value)):
            raise InputError(f"{flag} {condition!r} must compare a column with a number.")
        return _ORDERS[parts[2]](table.numbers(column), _number(value))
    cells = relabel(cells_of(table, column), plain)
    listed = "," in value and not cells_of(table, column).eq(value).any()
    equal = np.zeros(len(table), dtype=bool)
    for each in map(str.strip, value.split(",")) if listed else [value]:
        found = _equal(table, column, cells, each)
        if not found.any() and (each or parts[2] != "!="):
            raise InputError(
                f"{table.name}: no row has {each!r} in column {column!r}, which holds "
                f"{listing((repr(cell[:40]) for cell in natural_order(cells)), 12)}."
            )
        equal |= found
    return ~equal if parts[2] == "!=" else equal


def _equal(table: Table, column: str, cells: pd.Series, value: str) -> np.ndarray:
    equal, number = (cells == plain(value)).to_numpy(), _number(value)
    if column in table.cells and np.isfinite(number) and not number.is_integer():
        equal = equal | (table.numbers(column, strict=False) == number)
    return equal if equal.any() else (cells.str.lower() == value.lower()).to_numpy()


def _number(text: str) -> float:
    return float(numbers.parse(pd.Series([text], dtype="str"), ".")[0])
