"""Which trials share their values. A column that may be a stimulus is used or asked about."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from primacy.choice.auditing import listing
from primacy.choice.reading import names
from primacy.choice.reading.columns import Columns, matching, named
from primacy.choice.reading.labels import cells_of, groups_of, identifiers, plain, relabel
from primacy.choice.reading.options import Choices
from primacy.choice.reading.settings import GO_NO_GO, Settings
from primacy.errors import InputError
from primacy.tables.table import Table, name_key


@dataclass(frozen=True)
class Rows:
    """The rows with a choice: their `block`, their `choice` and the `offer`, each as a code."""

    made: np.ndarray
    block: np.ndarray
    choice: np.ndarray
    offer: np.ndarray

    def codes(self, table: Table, columns: tuple[str, ...]) -> np.ndarray:
        return groups_of(*(relabel(cells_of(table, name), plain)[self.made] for name in columns))

    def split_blocks(self, level: np.ndarray) -> bool:
        """Whether some option is chosen under two levels in one block."""
        return not _decides(groups_of(self.block, self.choice), level)

    def take_turns(self, level: np.ndarray) -> bool:
        """Whether levels mostly come back within a block, and do not just follow each other."""
        cell = groups_of(self.block, level)[np.argsort(self.block, kind="stable")]
        return bool(np.count_nonzero(np.diff(cell)) + 1 >= 2 * (cell.max() + 1))


def context_columns(
    table: Table,
    columns: Columns,
    choices: Choices,
    offer: np.ndarray,
    block: np.ndarray,
    taken: set[str],
    settings: Settings,
    notes: list[str],
) -> tuple[str, ...]:
    """`offer` numbers each row's set of options, and `taken` are columns with other roles."""
    if settings.context is not None:
        return named(table, settings.context, "condition")
    made = choices.codes >= 0
    rows = Rows(made, block[made], choices.codes[made], offer[made])
    alike = [name for name in matching(table, names.CONTEXTS) if name not in taken]
    reasons = {name: _why_not(rows, rows.codes(table, (name,))) for name in alike}
    stimuli = [name for name in alike if not reasons[name]]
    one_offer = rows.offer.min() == rows.offer.max()
    stated = [name for name in alike if name_key(name) == "context"]
    if stated and (one_offer or _decides(rows.choice, rows.codes(table, (stated[0],)))):
        return (stated[0],)
    if settings.task == GO_NO_GO and len(stimuli) == 1:
        return (stimuli[0],)
    if (
        columns.problem
        and one_offer
        and rows.split_blocks(problem := rows.codes(table, columns.problem))
    ):
        same = all(_decides(problem, rows.codes(table, (name,))) for name in stimuli)
        if same and (settings.block is None or rows.take_turns(problem)):
            notes.append("Problems that share a block have values of their own; see --context.")
            return columns.problem
    if columns.condition and not stimuli:
        level = rows.codes(table, columns.condition)
        if not _why_not(rows, level) and rows.take_turns(level):
            stimuli = [",".join(columns.condition)]
    if stimuli:
        raise _question(table, stimuli)
    if settings.task in (GO_NO_GO, "pairs") and one_offer and not alike and not columns.problem:
        raise InputError(
            f"{table.name}: --task {settings.task} has several cues or pairs, and no column here "
            "has a usual name for them. Name it with --context COLUMN. If each block has only one, "
            "pass --context none."
        )
    for name, reason in reasons.items():
        if table.cells[name][made].nunique() > 1:
            notes.append(f"The column {name!r} is not a context, as {reason}; see --context.")
    return ()


def read_contexts(table: Table, columns: tuple[str, ...], made: np.ndarray) -> pd.Series:
    """Each row's label. A missed trial that has none gets that of another row."""
    labels = identifiers(table.take(made), columns, "context")
    own = identifiers(table, columns, "condition")
    return own.where(own.isin(labels.unique())).ffill().bfill()


def _why_not(rows: Rows, level: np.ndarray) -> str | None:
    """Why a column with these levels cannot change whose values an option has."""
    if _decides(rows.block, level):
        return "it never changes within a block"
    if not rows.split_blocks(level):
        return "its values have different options anyway"
    if 2 * (groups_of(rows.block, level).max() + 1) > len(level) > 20:
        return "its values seldom recur within a block"
    offers = len(np.unique(rows.offer))
    if offers > 1 and _decides(level, rows.offer) and level.max() < 2 * offers:
        return "it only says which options were on offer, and where"
    return None


def _decides(one: np.ndarray, other: np.ndarray) -> bool:
    return bool(groups_of(one, other).max() == groups_of(one).max())


def _question(table: Table, stimuli: list[str]) -> InputError:
    first = stimuli[0]
    hidden = f" (and --better {first} if it names the better option)" * (name_key(first) == "state")
    return InputError(
        f"{table.name}: {listing(map(repr, stimuli))} changes within blocks, and may be a "
        f"stimulus. If people learn about each of its values separately, pass --context {first}. "
        f"If one set of values serves for all, pass --context none{hidden}."
    )
