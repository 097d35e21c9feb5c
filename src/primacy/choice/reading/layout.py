"""Who played each row, in which block, and in what order."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from primacy.choice.auditing import listing
from primacy.choice.reading import names, pooling
from primacy.choice.reading.columns import (
    FILE,
    RESTART,
    Columns,
    is_jspsych,
    matching,
    psychopy_loops,
)
from primacy.choice.reading.labels import cells_of, groups_of, identifiers, relabel
from primacy.choice.reading.settings import Settings
from primacy.choice.trials import natural_order
from primacy.errors import InputError
from primacy.tables.nested import ELEMENTS
from primacy.tables.table import Table


def with_participants_filled(table: Table, columns: Sequence[str], notes: list[str]) -> Table:
    """In a file about one person, their identifier may stand in a single row, or in none."""
    for column in columns:
        if column not in table.cells or not (empty := table.cells[column] == "").any():
            continue
        by_file = table.cells[column].mask(empty).groupby(table.source_of_row)
        people = by_file.transform("nunique")
        only = by_file.transform("first").fillna(cells_of(table, FILE))
        if (gaps := empty & (people <= 1)).any():
            filled = table.cells[column].mask(gaps, only)
            table = replace(table, cells=table.cells.assign(**{column: filled}))
            notes.append(
                f"Filled {gaps.sum():,} empty cells of {column!r} with the only participant in "
                f"their file, or else its name: {listing(only[gaps].unique())}."
            )
    return table


def with_implied_columns(
    table: Table, columns: Columns, settings: Settings, notes: list[str]
) -> Columns:
    """Let files stand in for participants, and loops, runs or problems for blocks."""
    one_array = ELEMENTS[0] in table.cells and len(table.sources) == 1
    if one_array and not columns.participant and {settings.participant, settings.block} == {None}:
        notes.append("Each element of the array counts as a participant; see --participant.")
        columns = replace(columns, participant=ELEMENTS[:1])
    if not columns.participant:
        pooling.refuse_pooled_runs(table, settings)
        notes.append("No column names the participant, so each file is one; see --participant.")
        columns = replace(columns, participant=(FILE,))
    if settings.block is not None:
        return columns
    block = columns.block or _outer_loops(table) or columns.problem
    taken = {*columns.participant, *columns.trial, *block}
    for run in reversed([name for name in matching(table, names.RUNS) if name not in taken]):
        if _starts_again_in(run, table, replace(columns, block=block)):
            block = (run, *block)
    if block != columns.block:
        notes.append(f"Rows with the same {' and '.join(block)} make one block; see --block.")
    elif not block:
        notes.append("No column names the block, so each participant has one; see --block.")
    return replace(columns, block=block)


def arrange(table: Table, columns: Columns, settings: Settings, notes: list[str]) -> pd.DataFrame:
    """`participant`, `block` and `trial` in playing order, indexed by position in `table`."""
    person = identifiers(table, columns.participant, "participant")
    trial = _trial_numbers(table, columns.trial)
    block = _blocks(table, columns, person, trial)
    group = groups_of(person, block)
    if not columns.trial and settings.trial is None:
        pooling.refuse_unexplained_axes(table, group, settings)
        pooling.refuse_namesakes(table, person, group)
    _refuse_duplicates(table, columns, groups_of(group, trial))
    order = np.lexsort((trial, _block_ranks(columns, block, group), _ranks(person)))
    notes.extend(_doubts(table, columns, group[order], trial[order], order))
    notes.extend(_moves(table, columns, person, group, order))
    return pd.DataFrame({"participant": person, "block": block, "trial": trial}).iloc[order]


def _outer_loops(table: Table) -> tuple[str, ...]:
    """PsychoPy's loops around that of the trials, which is the one that turns fastest."""
    loops = {name: table.cells[name] for name in psychopy_loops(table)}
    turns = {n: (c != c.shift()).sum() for n, c in loops.items() if not table.missing(n).any()}
    return tuple(sorted(turns, key=turns.__getitem__)[:-1])


def _starts_again_in(run: str, table: Table, columns: Columns) -> bool:
    """Whether blocks, or the trials within them, are numbered afresh in each run."""
    keys = (*columns.participant, *columns.block, *columns.trial)
    groups = groups_of(*(cells_of(table, name) for name in keys))
    return not table.missing(run).any() and groups_of(groups, table.cells[run]).max() > groups.max()


def _trial_numbers(table: Table, columns: Sequence[str]) -> np.ndarray:
    numbers = [_counter(table, column) for column in columns] or [np.arange(len(table))]
    if len(numbers) == 1:
        return numbers[0]
    return pd.DataFrame(np.transpose(numbers)).groupby(list(range(len(numbers)))).ngroup().values


def _counter(table: Table, column: str) -> np.ndarray:
    cells = cells_of(table, column)
    if column not in table.cells:
        return _ranks(cells)
    if all(re.fullmatch(r"[^\W\d][^0-9]*[0-9]+", cell) for cell in cells.unique()):  # As trial_7.
        return relabel(cells, lambda cell: re.sub("[^0-9]", "", cell)).astype(float).to_numpy()
    numbers = table.numbers(column, strict=False)
    if np.isnan(numbers).any():
        problem = (
            "is no trial number. Fill it in, keep only the trials with --where, or use the order "
            "of the rows with --trial none."
        )
        raise table.error(int(np.isnan(numbers).argmax()), column, problem)
    return numbers


def _blocks(table: Table, columns: Columns, person: pd.Series, trial: np.ndarray) -> pd.Series:
    if RESTART not in columns.block:
        everywhere = pd.Series("1", index=person.index, dtype="str")
        return identifiers(table, columns.block, "block") if columns.block else everywhere
    if not columns.trial or len(columns.block) > 1:
        raise InputError("--block restart stands alone, and needs a trial column (--trial).")
    falls = pd.Series(trial).groupby(person).diff() < 0
    return (falls.groupby(person).cumsum() + 1).astype("str")


def _ranks(labels: pd.Series) -> np.ndarray:
    codes, distinct = pd.factorize(labels)
    return pd.Index(natural_order(distinct)).get_indexer(distinct)[codes]


def _block_ranks(columns: Columns, block: pd.Series, group: np.ndarray) -> np.ndarray:
    """Numbered blocks go by number. Named ones go as in the file, unless its rows are shuffled."""
    numbered = all(re.fullmatch("[0-9/]+", label) for label in block.unique())
    of_problems = set(columns.block) & set(columns.problem)
    shuffled = (np.diff(group) < 0).any()
    return _ranks(block) if shuffled or (numbered and not of_problems) else group


def _refuse_duplicates(table: Table, columns: Columns, key: np.ndarray) -> None:
    if key.max() + 1 == len(key):
        return
    row = int(pd.Series(key).duplicated().argmax())
    first = int(np.argmax(key == key[row]))
    shown = [name for name in (*columns.participant, *columns.block) if name in table.cells]
    values = ", ".join(f"{n} {cells_of(table, n).iloc[row]!r}" for n in (*shown, *columns.trial))
    remedy = "Remove one, or pass --block restart if a block starts wherever the trial number falls"
    if apart := _telling_apart(table, columns, key):
        remedy = (
            f"Rows like these differ in {' or '.join(map(repr, apart[:3]))}: add that to --block "
            "or --participant, or keep one kind with --where"
        )
    raise InputError(
        f"{table.place(row)}: duplicate trial ({values}), first seen at {table.place(first)}. "
        f"{len(key) - key.max() - 1:,} rows repeat a trial. {remedy}."
    )


def _telling_apart(table: Table, columns: Columns, key: np.ndarray) -> list[str]:
    """The columns that would make the trials unique, those with the fewest values first."""
    others = [n for n in table.columns if n != columns.choice and n not in columns.reward]
    cells = {name.strip("()"): cells_of(table, name) for name in (FILE, *others[:100])}
    levels = {name: each.nunique() for name, each in cells.items()}
    few = sorted((n for n in cells if 1 < levels[n] <= len(key) / 2), key=levels.__getitem__)
    apart = [name for name in few if groups_of(key, cells[name]).max() + 1 == len(key)]
    return [name for name in apart if levels[name] <= 2 * levels[apart[0]]]


def _doubts(
    table: Table, columns: Columns, group: np.ndarray, trial: np.ndarray, order: np.ndarray
) -> Iterator[str]:
    """`group` and `trial` are in playing order, and `order` has their rows."""
    within = np.diff(group) == 0
    if not columns.trial:
        yield "No column numbers the trials, so they are in the order of the rows; see --trial."
    elif len(columns.trial) == 1 and not is_jspsych(table):
        steps = np.diff(trial) * within
        if (gaps := steps > 1.5 * np.median(steps[within] if within.any() else 1)).any():
            place = table.place(order[gaps.argmax() + 1])
            yield f"Closed {gaps.sum():,} gap(s) in the trial numbers, the first before {place}."
    if (joins := within & (np.diff(table.source_of_row[order]) != 0)).any():
        place = table.place(order[joins.argmax() + 1])
        yield f"A block goes on in another file, at {place}. To start afresh, add file to --block."


def _moves(
    table: Table, columns: Columns, person: pd.Series, group: np.ndarray, order: np.ndarray
) -> Iterator[str]:
    """Where the playing order of a block is not that of a participant's rows."""
    own_row = person.groupby(person, sort=False).cumcount().to_numpy()
    steps, within = np.diff(own_row[order]), np.diff(group[order]) == 0
    if (moved := within & (steps < 0)).any():
        yield (
            f"Sorted the rows by {', '.join(columns.trial)}, as at "
            f"{table.place(order[moved.argmax()])}. If they were played as listed, pass "
            "--trial none."
        )
    elif not columns.trial and (resumed := within & (steps > 1)).any():
        yield (
            f"A block goes on after another, at {table.place(order[resumed.argmax() + 1])}. If a "
            "new one starts there, add the column that says so to --block."
        )
