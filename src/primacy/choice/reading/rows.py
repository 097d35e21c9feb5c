"""Which rows are trials: not filtered out, not practice, and not an instruction screen."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from primacy.choice.auditing import listing
from primacy.choice.reading import names
from primacy.choice.reading.columns import Columns, is_jspsych, matching, psychopy_loops
from primacy.choice.reading.conditions import meets
from primacy.choice.reading.labels import groups_of, option_label, plain, relabel
from primacy.choice.trials import natural_order
from primacy.errors import InputError
from primacy.tables.table import Table, name_key

_PRACTICE = r"(?:^|[^a-z])prac(?:ti[cs]e|t?(?:[^a-z]|$))"
_PRACTICE_FLAGS = {"practice", "ispractice", "practicetrial", "practiceblock", "practise", "prac"}


def selected(table: Table, conditions: Sequence[str], notes: list[str]) -> np.ndarray:
    """The rows that meet every condition."""
    kept = np.ones(len(table), dtype=bool)
    for condition in conditions:
        kept &= meets(table, condition)
    if not kept.any():
        raise InputError(f"{table.name}: no row has {' and '.join(conditions)}.")
    if conditions:
        notes.append(f"Kept {kept.sum():,} of {len(table):,} rows: {', '.join(conditions)}.")
    return kept


def not_practice(table: Table, columns: Columns, notes: list[str]) -> np.ndarray:
    """The rows that nothing marks as practice, unless that would leave no choice."""
    kept, chosen = np.ones(len(table), dtype=bool), _has_choice(table, columns)
    for column, marked in _practice_marks(table, columns):
        if (marked & kept).any() and (chosen & kept & ~marked).any():
            notes.append(
                f"Left out {(marked & kept).sum():,} row(s) that the column {column!r} marks as "
                "practice; --keep-practice keeps them."
            )
            kept &= ~marked
    return kept


def with_feedback_joined(table: Table, columns: Columns, notes: list[str]) -> Table:
    """Where feedback has a row of its own, move each reward up to the choice before it."""
    chosen, paid = _has_choice(table, columns), _has_reward(table, columns)
    if not _is_export(table) or (chosen & paid).any():
        return table
    events = np.flatnonzero(chosen | paid)
    before, after = events[:-1], events[1:]
    pairs = chosen[before] & paid[after] & (np.diff(table.source_of_row[events]) == 0)
    origin = np.arange(len(table))
    origin[before[pairs]], origin[after[pairs]] = after[pairs], before[pairs]
    moved = {name: table.cells[name].array.take(origin) for name in columns.reward}
    notes.append(f"Took {pairs.sum():,} rewards from the feedback row after their choice.")
    return replace(table, cells=table.cells.assign(**moved))


def trial_rows(table: Table, columns: Columns, notes: list[str]) -> np.ndarray:
    """A row with a choice and a reward is a trial. Another is one if it looks like those."""
    chosen, paid = _has_choice(table, columns), _has_reward(table, columns)
    whole = chosen & paid
    if whole.all() or not whole.any():
        kept = np.ones(len(table), dtype=bool)
    elif _is_export(table):
        kept = whole | _screens_like_trials(table, columns, whole)
    else:
        kept = chosen | _counted_alike(table, columns, whole)
    if not kept.all():
        notes.append(
            f"Left out {(~kept).sum():,} row(s) that are not trials, such as instructions. The "
            f"first is {table.place(int(kept.argmin()))}."
        )
    if _is_export(table):
        notes.extend(_mixed_screens(table, whole))
    return kept


def _practice_marks(table: Table, columns: Columns) -> Iterator[tuple[str, np.ndarray]]:
    for loop in psychopy_loops(table):
        if "prac" in loop.lower():
            yield loop, ~table.missing(loop)
    for flag in matching(table, _PRACTICE_FLAGS):
        said = relabel(table.cells[flag], plain).str.lower()
        yield flag, said.isin(["1", "true", "yes", "y", "t", "practice"]).to_numpy()
    roles = {*columns.block, *columns.trial, *columns.condition}
    for tag in [name for name in table.columns if name in roles or name_key(name) in names.TAGS]:
        codes, distinct = pd.factorize(table.cells[tag])
        yield tag, np.asarray(distinct.str.lower().str.contains(_PRACTICE))[codes]


def _screens_like_trials(table: Table, columns: Columns, whole: np.ndarray) -> np.ndarray:
    """The rows that have the counters and tags of the whole trials."""
    tags = [table.cells[tag] for tag in matching(table, names.TAGS)]
    alike = [cells.isin(cells[whole].unique()) for cells in tags]
    if is_jspsych(table) and columns.reward:
        tagged = any(cells.name != "trial_type" and (cells[whole] != "").all() for cells in tags)
        counted = bool({*columns.trial} - {"trial_index"})
        alike.append(~_other_screens(table, columns, whole, labelled=tagged or counted))
    return np.all([*alike, _counted_alike(table, columns, whole)], axis=0)


def _other_screens(table: Table, columns: Columns, whole: np.ndarray, labelled: bool) -> pd.Series:
    """Fixation crosses and the like on the trials' own plugin: no reward, and another stimulus.

    Where the lab labelled its trials, one odd stimulus is not enough: it may be a missed trial's.
    """
    unpaid = table.cells[list(columns.reward)].eq("").all(axis=1)
    shown = table.cells.get("stimulus", pd.Series("", index=unpaid.index))
    other = ~shown.isin(shown[whole].unique())
    return unpaid & (other & shown.duplicated(keep=False) if labelled else other | (shown == ""))


def _counted_alike(table: Table, columns: Columns, whole: np.ndarray) -> np.ndarray:
    """The rows in which the same counters are filled as in some whole trial."""
    counters = [
        n for n in (*columns.trial, *columns.block, *psychopy_loops(table)) if n in table.cells
    ]
    pattern = groups_of(np.zeros(len(table)), *map(table.missing, counters))
    return np.isin(pattern, pattern[whole])


def _mixed_screens(table: Table, whole: np.ndarray) -> Iterator[str]:
    for tag in matching(table, names.TAGS):
        if len(kinds := natural_order(table.cells[tag][whole])) > 1:
            yield (
                f"Trials come from rows with {tag} = {listing(map(repr, kinds))}. If only some "
                "are the task's choices, keep those with --where."
            )


def _is_export(table: Table) -> bool:
    return is_jspsych(table) or bool(psychopy_loops(table))


def _has_choice(table: Table, columns: Columns) -> np.ndarray:
    return (relabel(table.cells[columns.choice], option_label) != "").to_numpy()


def _has_reward(table: Table, columns: Columns) -> np.ndarray:
    terms: Sequence[str] = list(columns.reward) or [columns.choice]
    return ~np.all([table.missing(name) for name in terms], axis=0)
