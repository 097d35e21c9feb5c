"""The CSV files of Weights & Biases: the export of a line plot, and one run's `history()`.

In a plot's export, one column is the x axis. Each line has the column `RUN - METRIC`, which is
empty where it has no point, and the same with `__MIN` and `__MAX` for its band. A group of runs is
called `KEY: VALUE`. An axis other than `Step` adds the metric `_step` to each run.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from primacy.errors import InputError
from primacy.stats.logs.log import Log, is_wanted, tidied
from primacy.stats.logs.sb3 import stem
from primacy.stats.scores import listed
from primacy.tables.table import Table

KIND = "a W&B export"
_NOT_STEPS = re.compile(r"time(?!_?step|/total_timesteps)|epoch|episode|iter|update", re.I)
_ENVIRONMENT_STEPS = re.compile(
    r"(.*/)?(global_step|env(ironment)?_steps?|total_(timesteps|frames)|timesteps_total)"
)
_GROUP = re.compile(r"[\w./ ]+: ")
_NAMED_GROUP = re.compile(r"^(Group|Name): ")
_BAND = "__MIN", "__MAX", "__MIN (2)", "__MAX (2)"
# Unless told otherwise, a plot shows ten runs, and at most about a thousand points of each.
_RUNS_SHOWN, _POINTS_SHOWN = 10, 1_000


def is_export(table: Table) -> bool:
    """People often delete the bands, which for single runs only repeat the line."""
    axes = _axes(table)
    bare = len(axes) == 1 < len(table.columns) and axes[0].lower().endswith("step")
    return bare or any(" - " in name and f"{name}__MIN" in table.cells for name in table.columns)


def is_history(table: Table) -> bool:
    return {"_step", "_runtime"} <= set(table.columns)


def read_export(table: Table, file: Path, chosen: str | None) -> Iterator[Log]:
    axis, lines = _axis(table), _lines(table, chosen)
    steps, runs, thinned = table.numbers(axis), defaultdict[str, dict](dict), False
    order = steps.argsort(kind="stable")
    for run, metric, column in lines:
        scores = table.numbers(column)
        rows = order[~np.isnan(scores[order])]
        low = table.numbers(f"{column}__MIN") if f"{column}__MIN" in table.cells else scores
        merged = bool((low[rows] != scores[rows]).any())
        if merged and _GROUP.match(run):
            raise InputError(
                f"{table.name}: {run!r} is the mean of a group of runs, which gives no interval. "
                "Turn off the panel's grouping, and export it again."
            )
        thinned |= merged or len(rows) >= _POINTS_SHOWN
        runs[_NAMED_GROUP.sub("", run)][metric] = steps[rows], scores[rows]
    notices = (*table.notes, *_on_axis(table, axis), *_on_limits(table, len(runs), thinned))
    for run, logged in runs.items():
        series, _ = tidied(logged, file)
        yield Log(file, file.parent / stem(file) / run.strip("/"), KIND, series, notices=notices)


def read_history(table: Table, file: Path, chosen: str | None) -> Log:
    """Each row holds what one call to `log` gave. A missing step is that of an earlier row."""
    axis = next(filter(_ENVIRONMENT_STEPS.fullmatch, table.columns), "_step")
    table = table.take(table.numbers("_step").argsort(kind="stable"))
    steps, logged = pd.Series(table.numbers(axis)).ffill().fillna(0).to_numpy(), {}
    for name in (name for name in table.columns if is_wanted(name, chosen)):
        scores = table.numbers(name, strict=False)
        logged[name] = steps[~np.isnan(scores)], scores[~np.isnan(scores)]
    series, notices = tidied(logged, file)
    notices += (*table.notes, *_on_axis(table, axis))
    return Log(file, file.parent / stem(file), "a W&B history", series, notices=notices)


def _axes(table: Table) -> list[str]:
    return [name for name in table.columns if " - " not in name]


def _axis(table: Table) -> str:
    others = _axes(table)
    if len(axes := [name for name in others if "step" in name.lower()] or others) != 1:
        raise InputError(
            f"{table.name} needs one column of steps beside the runs' own, and has "
            f"{listed(axes) or 'none'}. Export the panel again."
        )
    if _NOT_STEPS.search(axes[0]):
        raise InputError(
            f"{table.name} has {axes[0]!r} as its x axis. Set the panel's x axis to environment "
            "steps, such as global_step, and export it again."
        )
    return axes[0]


def _on_axis(table: Table, axis: str) -> Iterator[str]:
    if axis in ("Step", "_step"):
        yield (
            f"{table.name}: its steps are W&B's own, which count calls to log unless those gave "
            "the step. If they did not, export it with global_step as its x axis."
        )


def _on_limits(table: Table, runs: int, thinned: bool) -> Iterator[str]:
    if thinned:
        yield (
            f"{table.name}: W&B thins out long lines, so --last N counts the points that it kept, "
            "and not the last N that were logged."
        )
    if runs == _RUNS_SHOWN:
        yield (
            f"{table.name} has {runs} runs, the most that a W&B plot shows by default. If there "
            "are more, raise the panel's maximum, and export it again."
        )


def _lines(table: Table, chosen: str | None) -> list[tuple[str, str, str]]:
    """The run, the metric and the column of each line that holds scores."""
    names = [name for name in table.columns if " - " in name and not name.endswith(_BAND)]
    if twice := [name for name in names if name.endswith(" (2)") and name[:-4] in names]:
        raise InputError(
            f"{table.name} has two runs called {twice[0].rpartition(' - ')[0]!r}. Give each run a "
            "name of its own in W&B, and export it again."
        )
    lines = [(name.rpartition(" - ")[0], name.rpartition(" - ")[2], name) for name in names]
    if wanted := [line for line in lines if is_wanted(line[1], chosen)]:
        return wanted
    raise InputError(
        f"{table.name} has no {chosen or 'scores'} among "
        f"{listed(dict.fromkeys(metric for _, metric, _ in lines))}. "
        "Name the score with --column return=NAME."
    )
