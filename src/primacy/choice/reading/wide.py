"""Wide tables: a row for each participant or block, and a series of columns such as choice_1.."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from primacy.choice.auditing import listing
from primacy.choice.reading import names
from primacy.choice.reading.columns import could_be_choice, matching
from primacy.choice.reading.settings import Settings
from primacy.errors import InputError
from primacy.tables import limits
from primacy.tables.table import Table, concatenate

# A series maps the numbers in a column's name, (trial,) or (block, trial), to that name.
Series = dict[tuple[int, ...], str]

_COUNTER = re.compile(r"((?<![a-z])(trial|block|round|[tbvx])[\W_]?)?[0-9]+", re.I)
_ROW_NAMES = "row name"


@dataclass(frozen=True)
class Lengthened(Table):
    """A wide table with a row for each trial. Only the columns in `series` differ by trial."""

    series: tuple[str, ...] = ()

    def place(self, row: int) -> str:
        return f"{super().place(row)}, trial {self.cells['trial'].iloc[row]}"


def series_of(table: Table) -> dict[str, Series]:
    """Each series by its stem. Where columns are only numbered, the file's name is the stem."""
    found: dict[str, Series] = defaultdict(dict)
    for name in table.columns:
        numbers = tuple(map(int, re.findall("[0-9]+", name)))
        if len(numbers) in (1, 2):
            found[_stem(name) or _stem(Path(table.name).name.split(".")[0])][numbers] = name
    return {
        stem: series
        for stem, series in found.items()
        if len(series) > 1 and len(set(map(len, series))) == 1
    }


def choice_series(tables: Sequence[Table], settings: Settings) -> Series:
    """The longest series that could hold the choices; empty if there is none."""
    every = [each for table in tables for each in series_of(table).items()]
    return max((s for stem, s in every if could_be_choice(stem, settings)), key=len, default={})


def lengthen(tables: Sequence[Table], settings: Settings, notes: list[str]) -> Table:
    """One row a trial. Files with the same series are stacked, and the others joined."""
    choices = choice_series(tables, settings)
    wide, series = _side_by_side(tables, settings)
    series = {k: s for k, s in series.items() if 2 * len(s.keys() & choices.keys()) > len(choices)}
    steps = sorted({step for each in series.values() for step in each})
    fixed = wide.cells.drop(columns=[name for each in series.values() for name in each.values()])
    limits.check_shape(wide.name, len(wide) * len(steps), fixed.shape[1] + len(series))
    if not matching(wide, frozenset.union(*names.USUAL["participant"])):
        fixed["participant"] = fixed.get(_ROW_NAMES, (fixed.index + 1).astype("str"))
        notes.append(f"Participants go by their row {'name' if _ROW_NAMES in fixed else 'number'}.")
    long = replace(wide, cells=fixed).take(np.repeat(np.arange(len(wide)), len(steps)))
    counters = pd.DataFrame(steps, columns=["block", "trial"][-len(steps[0]) :]).astype("str")
    cells = pd.concat([counters] * len(wide), ignore_index=True)
    cells = cells.assign(**{stem: _stacked(wide, each, steps) for stem, each in series.items()})
    cells = cells.join(long.cells.drop(columns=cells.columns, errors="ignore"))
    notes.append(f"Read as a wide table: {len(steps):,} numbered columns of {listing(series)}.")
    table = Lengthened(cells, long.sources, long.source_of_row, long.lines, long.notes, (*series,))
    return table.take(_before_padding(table, table.series, len(steps)))


def check_rewards_by_trial(table: Table, rewards: Iterable[str]) -> None:
    """A lone column of a wide table, such as a final score, is no trial's reward."""
    for name in rewards:
        if isinstance(table, Lengthened) and name not in table.series:
            raise InputError(
                f"{table.name} has numbered columns of {listing(table.series)}, so it is read as "
                f"a wide table, but only one column {name!r}. Name a series of rewards with "
                "--reward or, if each row is one trial, its choice column with --choice. For "
                "trials with two stages, pass --task two-step."
            )


def _stem(name: str) -> str:
    return _COUNTER.sub("", name).strip(" _.-:[]()")


def _stacked(wide: Table, series: Series, steps: Sequence[tuple[int, ...]]) -> pd.Series:
    blank = pd.Series("", index=wide.cells.index, dtype="str")
    by_step = pd.concat([wide.cells[series[s]] if s in series else blank for s in steps])
    by_row = np.arange(len(by_step)).reshape(len(steps), -1).T.ravel()
    return by_step.take(by_row).reset_index(drop=True)


def _before_padding(table: Table, stems: Sequence[str], length: int) -> np.ndarray:
    """Empty cells at the end of a row pad a shorter session. Earlier ones are missed trials."""
    filled = ~np.all([table.missing(stem) for stem in stems], axis=0).reshape(-1, length)
    return np.logical_or.accumulate(filled[:, ::-1], axis=1)[:, ::-1].ravel()


def _side_by_side(tables: Sequence[Table], settings: Settings) -> tuple[Table, dict[str, Series]]:
    kinds = defaultdict(list)
    for table in tables:
        kinds[frozenset(series_of(table))].append(table)
    stacks = [concatenate(each) for each in kinds.values()]
    wide, *others = sorted(stacks, key=lambda table: -len(choice_series([table], settings)))
    series = series_of(wide)
    for other in others:
        renamed = {
            stem: {step: f"{stem} {step}" for step in each}
            for stem, each in series_of(other).items()
        }
        if not renamed or renamed.keys() & series.keys():
            raise InputError(
                f"{other.name} and {wide.name} cannot be joined. Wide files must hold either the "
                "same series of numbered columns, or different series for the same participants."
            )
        old = [name for each in series_of(other).values() for name in each.values()]
        new = [name for each in renamed.values() for name in each.values()]
        keys = [name for name in other.columns if name in wide.columns and name not in old]
        added = other.take(_counterparts(wide, other, keys)).cells[old].set_axis(new, axis=1)
        wide, series = replace(wide, cells=wide.cells.join(added)), series | renamed
    if others:
        also = f" (with {listing(Path(other.name).name for other in others)})"
        wide = replace(wide, sources=tuple(replace(s, name=s.name + also) for s in wide.sources))
    return replace(wide, notes=tuple(note for table in tables for note in table.notes)), series


def _counterparts(wide: Table, other: Table, keys: Sequence[str]) -> np.ndarray:
    """For each row of `wide`, the row of `other` with the same keys, or else the same position."""
    ours, theirs = (
        pd.MultiIndex.from_frame(table.cells[list(keys)]) if keys else table.cells.index
        for table in (wide, other)
    )
    for table, rows, rest, rest_rows in ((wide, ours, other, theirs), (other, theirs, wide, ours)):
        if (unmatched := rows.duplicated() | ~rows.isin(rest_rows)).any():
            row = int(unmatched.argmax())
            who = "/".join(table.cells[list(keys)].iloc[row]) or "this row"
            raise InputError(
                f"{table.place(row)}: {who!r} does not have exactly one counterpart in "
                f"{rest.name}. Each file needs one row for each participant."
            )
    return theirs.get_indexer(ours)
