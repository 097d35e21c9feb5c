"""The CSV that Weights & Biases exports from a line plot.

One column is the plot's x axis. Each line has the column `RUN - METRIC`, which is empty
where it has no point, and the same with `__MIN` and `__MAX` for its band.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from primacy.errors import InputError
from primacy.stats.logs.log import Log, is_wanted, tidied
from primacy.stats.logs.sb3 import stem
from primacy.stats.scores import listed
from primacy.tables.table import Table

KIND = "a W&B export"
_NOT_STEPS = re.compile(r"time(?!_?step|/total_timesteps)|epoch|episode|iteration|update", re.I)
_GROUP = re.compile(r"[\w./ ]+: ")


def is_export(table: Table) -> bool:
    return any(" - " in name and f"{name}__MIN" in table.cells for name in table.columns)


def read_export(table: Table, file: Path, chosen: str | None) -> Iterator[Log]:
    axes, notices = [name for name in table.columns if " - " not in name], list(table.notes)
    if len(axes) != 1:
        raise InputError(
            f"{table.name} needs one column of steps beside the runs' own, and has "
            f"{listed(axes) or 'none'}. Export the panel again."
        )
    (axis,) = axes
    if _NOT_STEPS.search(axis):
        raise InputError(
            f"{table.name} has {axis!r} as its x axis. Set the panel's x axis to environment "
            "steps, such as global_step, and export it again."
        )
    if axis in ("Step", "_step"):
        notices.append(
            f"{table.name}: its steps are W&B's own, which count calls to log unless those gave "
            "the step. If they did not, export the panel with global_step as its x axis."
        )
    steps, runs = table.numbers(axis), defaultdict[str, dict](dict)
    order = steps.argsort(kind="stable")
    for run, metric, column in _lines(table, chosen):
        scores = table.numbers(column)
        if _GROUP.match(run) and not table.cells[f"{column}__MIN"].equals(table.cells[column]):
            raise InputError(
                f"{table.name}: {run!r} is the mean of a group of runs, which gives no interval. "
                "Turn off the panel's grouping, and export it again."
            )
        rows = order[~np.isnan(scores[order])]
        runs[run][metric] = steps[rows], scores[rows]
    for run, logged in runs.items():
        series, _ = tidied(logged, file)
        path = file.parent / stem(file) / run.strip("/")
        yield Log(file, path, KIND, series, notices=tuple(notices))


def _lines(table: Table, chosen: str | None) -> list[tuple[str, str, str]]:
    """The run, the metric and the column of each line that holds scores."""
    if twice := [name for name in table.columns if name.endswith("__MIN (2)")]:
        raise InputError(
            f"{table.name} has two runs called {twice[0].rpartition(' - ')[0]!r}. Give each run a "
            "name of its own in W&B, and export it again."
        )
    names = [name for name in table.columns if " - " in name and f"{name}__MIN" in table.cells]
    lines = [(name.rpartition(" - ")[0], name.rpartition(" - ")[2], name) for name in names]
    if wanted := [line for line in lines if is_wanted(line[1], chosen)]:
        return wanted
    raise InputError(
        f"{table.name} has no {chosen or 'scores'} among "
        f"{listed(dict.fromkeys(metric for _, metric, _ in lines))}. "
        "Name the score with --column return=NAME."
    )
