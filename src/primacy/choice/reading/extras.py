"""The user's other columns, kept for their own models and formulas."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from primacy.choice.reading.columns import FILE
from primacy.choice.reading.labels import cells_of
from primacy.choice.trials import has_meaning
from primacy.errors import InputError
from primacy.tables import numbers
from primacy.tables.table import Table

_FIRST_LOOK = 20


def typed(table: Table, column: str) -> np.ndarray | pd.api.extensions.ExtensionArray:
    """Numbers if every cell is one or is missing, and else text. A code such as 007 is text."""
    cells = table.cells[column]
    first = pd.Series(cells.unique()[:_FIRST_LOOK])
    if not (first.str.match("0[0-9]|[0-9]{16,}$|[^\\W\\d]") & ~numbers.is_missing(first)).any():
        try:
            return table.numbers(column)
        except InputError:
            pass
    return cells.mask(cells.isin(["", "NA", "NaN", "nan"])).array


def other_columns(
    table: Table, used: Collection[str], options: tuple[str, ...], notes: list[str]
) -> dict[str, np.ndarray | pd.api.extensions.ExtensionArray]:
    """Each keeps its name, unless `Trials` would take it for a role that it does not have."""
    others = [name for name in table.columns if name not in used and name != "row name"]
    renamed = {name: f"file_{name}" for name in others if has_meaning(name, options)}
    if renamed:
        notes.append(f"Kept {', '.join(f'{old} as {new}' for old, new in renamed.items())}.")
    return {renamed.get(name, name): typed(table, name) for name in others}


def constant_columns(table: Table, rows: pd.DataFrame, person: pd.Series) -> pd.DataFrame:
    """The columns of `rows` that tell participants apart and never change within one.

    Where files hold several participants each, as for groups, the file is one of them.
    """
    who, people = pd.factorize(person)
    if 1 < len(table.sources) < len(people) and "file" not in rows:
        rows = rows.assign(file=cells_of(table, FILE))
    first = np.unique(who, return_index=True)[1]
    constant = []
    for name in rows:
        codes = pd.factorize(rows[name])[0]
        if codes.max() > 0 and (codes == codes[first][who]).all():
            constant.append(name)
    return rows[constant].take(first).set_axis(people)
