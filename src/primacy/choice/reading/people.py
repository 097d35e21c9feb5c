"""The table of participants that `--participants` names."""

from dataclasses import replace

import numpy as np
import pandas as pd

from primacy.choice.auditing import listing
from primacy.choice.reading import names
from primacy.choice.reading.columns import FILE, matching, participant_columns
from primacy.choice.reading.conditions import column_in
from primacy.choice.reading.extras import typed
from primacy.choice.reading.labels import cells_of, identifiers, option_label, relabel, respelled
from primacy.choice.reading.settings import Settings
from primacy.choice.reading.sources import Data
from primacy.errors import InputError
from primacy.tables.nested import ELEMENTS
from primacy.tables.reading import open_file
from primacy.tables.table import Table, name_key, without_totals
from primacy.tables.typed import read_frame
from primacy.tables.wanted import Wanted


def read_people(source: Data, settings: Settings) -> Table:
    if isinstance(source, pd.DataFrame):
        return read_frame(source, "the table of participants")
    opened = open_file(source, Wanted(encoding=settings.encoding, key=names.is_participant))
    if not isinstance(opened, Table):
        raise InputError(f"--participants takes one table, and {source} is an archive.")
    return without_totals(opened)


def conditions_on(people: Table, table: Table, settings: Settings) -> list[str]:
    """The conditions of `--where` that need the participants' table."""
    identifying = {name_key(name) for name in participant_columns(table, settings)}
    theirs = {name_key(name) for name in people.columns} - identifying
    return [each for each in settings.where if name_key(column_in(each)) in theirs]


def joined(
    table: Table, people: Table, settings: Settings, notes: list[str]
) -> tuple[Table, pd.DataFrame]:
    """The trials with the participants' columns that flags name, and everyone's covariates."""
    own = participant_columns(table, settings) or (*matching(table, ["arrayelement"]), FILE)[:1]
    keys = _identifying(people, own)
    # A row that names nobody, such as an instruction's, goes with the one before it.
    somebody = np.all([cells_of(table, name) != "" for name in own], axis=0)
    known = np.maximum(np.cumsum(somebody) - 1, 0)
    person = identifiers(table.take(somebody) if somebody.any() else table, own, "participant")
    person = person.take(known).reset_index(drop=True)
    rows = _rows_of(person, identifiers(people, keys, "participant"), people)
    others = [name for name in people.columns if name not in keys and name != ELEMENTS[0]]
    added: dict[str, pd.Series] = {}
    for name in set(others).intersection(matching(people, _named_by_flags(settings))):
        cells = people.cells[name].take(rows).reset_index(drop=True)
        twins = matching(table, [name_key(name)])
        if twins and not relabel(cells, option_label).equals(
            relabel(table.cells[twins[0]], option_label)
        ):
            raise InputError(
                f"{table.name} and {people.name} both have a column {name!r}, with different "
                "values, and a flag names it. Rename one."
            )
        added |= {} if twins else {name: cells}
    first = np.unique(rows, return_index=True)[1]
    covariates = pd.DataFrame({name: typed(people, name) for name in others}, people.cells.index)
    for name in covariates.select_dtypes("str"):
        covariates[name] = respelled(covariates[name], name, settings, notes)
    notes.extend(people.notes)
    notes.append(f"Joined {listing(others, 12)} from {people.name}, by {', '.join(keys)}.")
    table = replace(table, cells=table.cells.assign(**added))
    return table, covariates.take(rows[first]).set_axis(person.iloc[first])


def _identifying(people: Table, own: tuple[str, ...]) -> tuple[str, ...]:
    same = [matching(people, [name_key(name)]) for name in own]
    if all(len(found) == 1 for found in same):
        return tuple(found[0] for found in same)
    for tier in (*names.USUAL["participant"], ["rowname"]):
        if len(found := matching(people, tier)) == 1:
            return (found[0],)
    raise InputError(
        f"{people.name}: found no one column that identifies participants among "
        f"{listing(people.columns, 12)}. Call it 'participant'."
    )


def _rows_of(person: pd.Series, listed: pd.Series, people: Table) -> np.ndarray:
    """Each trial's row in `people`."""
    if listed.duplicated().any():
        row = int(listed.duplicated().argmax())
        raise InputError(f"{people.place(row)}: {listed[row]!r} is listed twice. Keep one row.")
    rows = pd.Index(listed).get_indexer(person)
    if (rows < 0).any():  # Spreadsheets drop the zeros of 007.
        short, wanted = (
            each.str.replace("^0+([0-9]+)$", r"\1", regex=True) for each in (listed, person)
        )
        if short.is_unique and wanted.nunique() == person.nunique():
            rows = pd.Index(short).get_indexer(wanted)
    if (rows < 0).any():
        raise InputError(
            f"{people.name} lists {listing(map(repr, listed), 3)}, and not "
            f"{listing(map(repr, person[rows < 0].unique()))}. Add a row for each, or drop their "
            "trials with --where."
        )
    return rows


def _named_by_flags(settings: Settings) -> set[str]:
    rules = (settings.forced, settings.forgone_where, *settings.where, *settings.multiply_rewards)
    lists = (settings.condition, settings.problem, settings.context, settings.better)
    written = [column_in(rule) for rule in rules if rule]
    written += [name for each in lists if each for name in each.split(",")]
    return {name_key(name) for name in written}
