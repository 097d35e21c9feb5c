"""Parameters that change within a person, and from one repetition to the next.

A table of parameters may have several rows for a participant, one a *cell*. Columns that it shares
with the task's design, such as a drug or a visit, say which trials each row is for.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from primacy.choice.hierarchy.draws import Draws
from primacy.choice.hierarchy.variables import column_of, read_variable, trial_columns
from primacy.choice.tasks.task import Task
from primacy.choice.trials import Trials, as_labels
from primacy.errors import InputError

_MOST_DRAWS, _MOST_VALUES = 1000, 5_000_000


@dataclass(frozen=True, eq=False)
class ParameterDraws:
    """Everyone's parameters in each of some posterior draws.

    Attributes:
        cells: A row a cell: `participant`, and the design's variables.
        values: By parameter, (draws, cells) in its own units.
    """

    cells: pd.DataFrame
    values: Mapping[str, np.ndarray]
    count: int

    @classmethod
    def of(cls, posterior: Draws, trials: Trials) -> "ParameterDraws":
        cells = posterior.design.cells
        count = min(int(np.prod(posterior.shape)), _MOST_DRAWS, _MOST_VALUES // len(cells) + 1)
        draws = cls(cells, posterior.values(count), count)
        return draws._as_written_in(trials, posterior.design.cell_of_row)

    def for_trials(self, trials: Trials) -> "ParameterDraws":
        """Draws that were stored, for the cells that these trials show, when read as a fit does."""
        names, cells = varying_within(self.cells), self.cells.set_index("participant")
        read = {
            name: read_variable(trials, column_of(trials, name), cells[name].dtype != float)
            for name in names
        }
        rows = pd.DataFrame({"participant": trials.frame["participant"].array, **read})
        known = rows["participant"].isin(cells.index).to_numpy()
        if not known.any():
            return self
        return self._as_written_in(trials.select(known), cell_of_row(cells, rows[known], names))

    def _as_written_in(self, trials: Trials, cells: np.ndarray) -> "ParameterDraws":
        """A design tidies names and levels, and a task that replays the trials does not."""
        in_frame = trial_columns(trials)
        names = dict.fromkeys(in_frame[name] for name in self.cells if name in in_frame)
        rows = trials.frame[["participant", *names]].set_axis(cells).drop_duplicates()
        values = {name: each[:, rows.index] for name, each in self.values.items()}
        return ParameterDraws(rows.reset_index(drop=True), values, self.count)

    def table(self, draw: int) -> pd.DataFrame:
        """One draw, with the variables that tell a participant's cells apart."""
        values = {name: each[draw] for name, each in self.values.items()}
        return self.cells[["participant", *varying_within(self.cells)]].assign(**values)

    def check_suits(self, task: Task) -> None:
        if absent := [name for name in varying_within(self.cells) if name not in task.design]:
            raise InputError(
                f"The fit's parameters change with {absent[0]!r} within a person, and this "
                "experiment has no such column. Give the data that were fitted (DATA, or "
                "task_of in Python), or a design with that column."
            )


def varying_within(cells: pd.DataFrame) -> list[str]:
    """The columns that take several values for some participant."""
    if cells["participant"].is_unique:
        return []
    most = cells.groupby("participant", observed=True).nunique(dropna=False).max()
    return [str(name) for name in most.index[most > 1]]


def cell_columns(table: pd.DataFrame, task: Task, parameters: Collection[str]) -> list[str]:
    """The columns that tell apart the rows of a table that is indexed by participant."""
    if table.index.is_unique:
        return []
    shared = [c for c in table if c in task.design and c != "participant" and c not in parameters]
    repeated = _labels(table.index, table, shared).duplicated()
    if repeated.any():
        raise InputError(
            f"Participant {table.index[repeated][0]} has several rows of parameters. Keep one "
            "model's, or tell them apart by a column that the experiment has too."
        )
    return shared


def cell_of_row(table: pd.DataFrame, design: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
    """For each row of a design, its row in a table that is indexed by participant."""
    wanted = _labels(pd.Index(design["participant"]), design, columns)
    found = _labels(table.index, table, columns).get_indexer(wanted)
    if (found < 0).any():
        participant, *levels = wanted[found.argmin()]
        where = " and ".join(f"{c} is {level}" for c, level in zip(columns, levels, strict=True))
        raise InputError(
            f"Participant {participant} has no parameters for the trials where {where}. Give them "
            "some, or leave those trials out."
        )
    return found


def _labels(people: pd.Index, table: pd.DataFrame, columns: Sequence[str]) -> pd.MultiIndex:
    return pd.MultiIndex.from_arrays([people, *(as_labels(table[name]).array for name in columns)])
