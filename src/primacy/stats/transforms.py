"""Scores on one scale, and scores that are less noisy than one evaluation."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from primacy.errors import InputError
from primacy.stats.score_tables import USUAL_NAMES
from primacy.stats.scores import NORMALIZED, RETURN, RUN, Scores, listed
from primacy.stats.sources import ScoreSource, as_scores
from primacy.tables.reading import read_table

_ENDS = {
    "low": "low min minimum worst random random_score min_score",
    "high": "high max maximum best human human_score expert optimal target max_score",
}


def normalize(scores: ScoreSource, by: str | Path | pd.DataFrame = "range") -> Scores:
    """Each task's scores as (score − low) / (high − low).

    Args:
        by: `range`, for the lowest and the highest evaluation of any agent on the task. Scores
            then depend on which agents are present, and intervals take the range as given. Or a
            table with the columns `task`, `low` (or `random`) and `high` (or `human`), whose row
            for `pong` also serves `ALE/Pong-v5`.

    >>> table = pd.DataFrame({"agent": "sac", "task": "a", "return": [10, 20, 50]})
    >>> normalize(table).evaluations["return"].tolist()
    [0.0, 0.25, 1.0]
    """
    scores = as_scores(scores)
    evaluations = scores.evaluations
    codes, tasks = pd.factorize(evaluations["task"])
    if isinstance(by, str) and by == "range":
        ends = evaluations["return"].groupby(codes).agg(["min", "max"]).to_numpy()
        note = "Each task's scores run from 0 to 1 over the evaluations of these agents."
    elif scores.measure != RETURN:
        raise InputError("Some scores are normalised already. Pass --column return=return.")
    else:
        ends, note = _ends_from(by, list(tasks))
    low, span = ends[:, 0], ends[:, 1] - ends[:, 0]
    scaled = (evaluations["return"] - low[codes]) / np.where(span == 0, 1, span)[codes]
    return replace(
        scores,
        evaluations=evaluations.assign(**{"return": scaled}),
        measure=NORMALIZED,
        provenance=(*scores.provenance, note),
    )


def average_last(scores: ScoreSource, count: int) -> Scores:
    """Each evaluation replaced by the mean of the run's last `count` up to it, or of all so far.

    >>> table = pd.DataFrame({"agent": "sac", "task": "a", "step": [1, 2, 3], "return": [0, 2, 6]})
    >>> average_last(table, 2).evaluations["return"].tolist()
    [0.0, 1.0, 4.0]
    """
    scores = as_scores(scores)
    if count < 1:
        raise InputError(f"The number of evaluations to average must be at least 1, not {count}.")
    if count == 1:
        return scores
    steps, returns = (scores.evaluations[name].to_numpy(float) for name in ("env_step", "return"))
    means, fewer = np.empty_like(returns), 0
    for rows in scores.evaluations.groupby(RUN).indices.values():
        ordered = rows[steps[rows].argsort()]
        means[ordered] = pd.Series(returns[ordered]).rolling(count, min_periods=1).mean()
        fewer += len(rows) < count
    short = (f"{fewer:,} run(s) have fewer than {count:,} scores to average.",) if fewer else ()
    note = f"Each score is the mean of the run's last {count:,} so far."
    return replace(
        scores,
        evaluations=scores.evaluations.assign(**{"return": means}),
        notices=scores.notices + short,
        provenance=(*scores.provenance, note),
    )


def _ends_from(source: str | Path | pd.DataFrame, tasks: list[str]) -> tuple[np.ndarray, str]:
    """A row of low and high for each task, and where they come from."""
    table = read_table(source)
    usual = {"task": USUAL_NAMES["task"][0]} | _ENDS
    task, low, high = (table.find_column(role, names.split()) for role, names in usual.items())
    if not (task and low and high):
        raise InputError(
            f"{table.name} needs the columns task, low and high, and has {listed(table.columns)}."
        )
    ends, names = np.stack([table.numbers(low), table.numbers(high)], axis=1), table.cells[task]
    keys, rows = names.map(_task_key), []
    for name in tasks:
        found = np.flatnonzero(names == name if names.eq(name).any() else keys == _task_key(name))
        if len(found) != 1:
            raise InputError(
                f"{table.name} has {len(found)} rows for the task {name!r}. Give it one, or leave "
                "the task out with --tasks."
            )
        if not ends[found[0], 0] < ends[found[0], 1]:
            raise table.error(found[0], high, f"must be above the number in column {low!r}.")
        rows.append(found[0])
    return ends[rows], f"Scores are 0 at {low!r} and 1 at {high!r} in {table.name}."


def _task_key(task: str) -> str:
    """A task's name without its suite, variant or version.

    >>> {_task_key(name) for name in ("ms_pacman", "ALE/MsPacman-v5", "MsPacmanNoFrameskip-v4")}
    {'mspacman'}
    """
    return re.sub(r"^(\w+[:/])+|(NoFrameskip|Deterministic)?-v\d+$|[\W_]", "", task).casefold()
