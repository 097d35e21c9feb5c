"""One agent against another, on the tasks that both ran."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import TypeAlias

import numpy as np
import pandas as pd

from primacy.errors import InputError, unknown_name
from primacy.stats.intervals import INTERVAL, IntervalName, Intervals, Student, intervals_named
from primacy.stats.selection import Selection, why_no_interval
from primacy.stats.sources import ScoreSource, as_scores

Pairs: TypeAlias = Sequence[tuple[str, str]]


def probability_of_improvement(
    scores: ScoreSource,
    at: float | None = None,
    *,
    pairs: Pairs | None = None,
    interval: IntervalName = "student",
    resamples: int = 2_000,
    confidence: float = 0.95,
    seed: int = 0,
) -> pd.DataFrame:
    """How often a run of `agent` beats a run of `baseline`, averaged over their shared `tasks`.

    A tie counts half. `pairs` lists (agent, baseline), by default each pair once. A pair that
    shares no task has no row.
    """
    intervals = intervals_named(interval, resamples, confidence, seed)
    return improvement_of(Selection(as_scores(scores), at), intervals, pairs)


def mean_difference(
    scores: ScoreSource,
    at: float | None = None,
    *,
    pairs: Pairs | None = None,
    floor: float | None = None,
    pool: bool = False,
    confidence: float = 0.95,
) -> pd.DataFrame:
    """The mean score of `agent` minus that of `baseline`, from runs of the same task and seed.

    Each task weighs the same. `agent` won `better` of the `pairs` of runs. The other arguments and
    columns are those of `aggregate`.

    >>> table = pd.DataFrame({"agent": list("aaabbb"), "task": "t", "return": [1, 2, 3, 4, 6, 8]})
    >>> mean_difference(table).loc[0, ["agent", "estimate", "better"]].tolist()
    ['b', np.float64(4.0), np.int64(3)]
    """
    selection, student = Selection(as_scores(scores), at, floor, pool), Student(confidence)
    rows = []
    for agent, baseline, *both in _on_shared_tasks(selection, pairs):
        shared = both[0][["task", "seed"]].merge(both[1][["task", "seed"]])
        if shared.empty:
            raise InputError(
                f"{agent} and {baseline} have no seed in common, so their runs cannot be paired. "
                "Use probability_of_improvement."
            )
        for group, tasks in selection.pools.groups.items():
            ours, theirs = (shared[shared["task"].isin(tasks)].merge(side) for side in both)
            if len(ours):
                x, y = (
                    selection.sample(side, side["return"].to_numpy()) for side in (ours, theirs)
                )
                found, wins = student.difference(x, y), int((x.scores > y.scores).sum())
                remarks = _remarks(selection, ours, theirs, found)
                rows.append((agent, baseline, *found, wins, len(ours), group, *remarks))
    columns = ["agent", "baseline", *INTERVAL, "better", "pairs", "group", "missing", "note"]
    return pd.DataFrame(rows, columns=columns)


def improvement_of(selection: Selection, intervals: Intervals, pairs: Pairs | None) -> pd.DataFrame:
    rows = []
    for agent, baseline, *both in _on_shared_tasks(selection, pairs):
        ours, theirs = ([np.sort(s) for _, s in side.groupby("task")["return"]] for side in both)
        found = intervals.chance_of_winning(ours, theirs)
        remarks = _remarks(selection, both[0], both[1], found)
        rows.append((agent, baseline, len(ours), *found, *remarks))
    return pd.DataFrame(rows, columns=["agent", "baseline", "tasks", *INTERVAL, "missing", "note"])


def _on_shared_tasks(
    selection: Selection, pairs: Pairs | None
) -> Iterator[tuple[str, str, pd.DataFrame, pd.DataFrame]]:
    finals = {str(agent): own for agent, own in selection.finals.groupby("agent")}
    for agent, baseline in [(b, a) for a, b in combinations(finals, 2)] if pairs is None else pairs:
        if unknown := {agent, baseline} - finals.keys():
            raise unknown_name("agent", min(unknown), finals)
        ours, theirs = finals[agent], finals[baseline]
        if (shared := ours["task"].isin(theirs["task"])).any():
            yield agent, baseline, ours[shared], theirs[theirs["task"].isin(ours["task"])]


def _remarks(
    selection: Selection, ours: pd.DataFrame, theirs: pd.DataFrame, interval: np.ndarray
) -> tuple[int, str]:
    """The columns `missing` and `note`."""
    total, notes = 0, []
    for agent in (ours["agent"].iloc[0], theirs["agent"].iloc[0]):
        missing, gaps = selection.gaps(agent, list(ours["task"].unique()))
        total += missing
        notes += [f"{agent}: {gap}" for gap in gaps]
    if np.isnan(interval[1]):
        notes.append(why_no_interval(pd.concat([ours, theirs])))
    return total, "; ".join(notes)
