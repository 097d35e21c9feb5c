"""Which choices were imposed. A column that may say so is used or asked about."""

import numpy as np
import pandas as pd

from primacy.choice.auditing import listing
from primacy.choice.reading import names
from primacy.choice.reading.columns import Columns, matching, named
from primacy.choice.reading.conditions import column_in, meets
from primacy.choice.reading.labels import option_label, relabel
from primacy.choice.reading.settings import Settings
from primacy.errors import InputError
from primacy.tables.table import Table

_SAID = names.TRUTH | {"forced": True, "instructed": True, "free": False, "": False}


def read_forced(
    table: Table, columns: Columns, made: np.ndarray, settings: Settings
) -> tuple[np.ndarray, str] | None:
    """The forced rows, and the column or condition that tells them."""
    given = _evident(table, columns, made) if settings.forced is None else settings.forced
    if given is None:
        return None
    if given.strip() not in table.columns and column_in(given) != given.strip():
        return meets(table, given, "--forced"), given
    if not (found := named(table, given)):
        return None
    if len(found) > 1 or (forced := _truth(table, found[0], made)) is None:
        raise InputError(
            f"{table.name}: {given!r} is not one column of true and false. Say which of its "
            f"values mark forced trials, as in --forced {found[0]}=1, or '{found[0]}!=' for any."
        )
    return forced, found[0]


def _evident(table: Table, columns: Columns, made: np.ndarray) -> str | None:
    def varies(name: str) -> bool:
        return relabel(table.cells[name], option_label)[made].nunique() > 1

    flags = matching(table, names.FORCED)
    forced = _truth(table, flags[0], made) if len(flags) == 1 else None
    if forced is not None and not forced[made].all():  # Else "forced choice" names the paradigm.
        return flags[0]
    doubtful = [name for name in (*flags, *matching(table, names.MAYBE_FORCED)) if varies(name)]
    tags = [*matching(table, names.TAGS), *table.cells.columns.intersection(columns.condition)]
    for name in table.columns:
        if name != columns.choice and _says_forced(table.cells[name][made], name in tags):
            doubtful += [name] * varies(name)
    if doubtful:
        name = doubtful[0]
        raise InputError(
            f"{table.name}: the column {name!r} ({listing(map(repr, table.cells[name].unique()))}) "
            "may mark forced trials, which teach and are not scored. If it does, pass --forced "
            f"{name}=VALUE with the value that marks them. If not, pass --forced none."
        )
    return None


def _says_forced(cells: pd.Series, is_tag: bool) -> bool:
    """In a tag the word may stand anywhere. Elsewhere it could be part of a screen's text."""
    if is_tag:
        return any(map(names.FORCED_WORD.search, cells.unique()))
    return bool(cells.str.fullmatch(names.FORCED_LABEL, case=False).any())


def _truth(table: Table, column: str, made: np.ndarray) -> np.ndarray | None:
    cells = relabel(table.cells[column], option_label).str.lower().where(made, "")
    said = cells.map(_SAID)
    # Beside empty cells, 0 and 1 may well be the options that were imposed.
    if said.isna().any() or {"", "0", "1"} <= set(cells[made].unique()):
        return None
    return said.to_numpy(dtype=bool)
