"""Which evaluation stands for each run, and which runs are short or missing."""

import pandas as pd

from primacy.errors import InputError
from primacy.stats.score_tables import ScoreSource, as_scores
from primacy.stats.scores import RUN, Scores


def final_scores(scores: ScoreSource, at: float | None = None) -> pd.DataFrame:
    """One row a run: its last evaluation, or its last one at or before step `at`."""
    evaluations = as_scores(scores).evaluations
    if evaluations.empty:
        raise InputError("There is no score yet. Try again once a run has been evaluated.")
    in_time = evaluations if at is None else evaluations[~(evaluations["env_step"] > at)]
    if in_time.empty:
        first = evaluations["env_step"].min()
        raise InputError(f"No run was evaluated by step {at:,.0f}. The first step is {first:,.0f}.")
    last = in_time.sort_values("env_step", kind="stable").drop_duplicates(RUN, keep="last")
    return last.sort_values(RUN, ignore_index=True)


def incomplete_runs(scores: Scores, at: float | None = None) -> pd.DataFrame:
    """`agent`, `task`, `seed`, `reason` (short or missing), `last_step` and `expected_step`.

    A run is short if it ends before `at`, or without `at` before another run on its task. It is
    missing if it has no score by then, or if the agent has more runs on another task.
    """
    used = final_scores(scores, at)[RUN]
    ends = scores.evaluations.groupby(RUN, as_index=False).agg(last_step=("env_step", "max"))
    ends = ends.merge(used)
    longest = ends.groupby("task")["last_step"].transform("max")
    ends["expected_step"] = longest if at is None else float(at)
    short = ends[ends["last_step"] < ends["expected_step"]].assign(reason="short")
    expected = _expected_runs(scores.runs).merge(used, how="left", indicator=True)
    missing = expected.loc[expected["_merge"] == "left_only", RUN].assign(reason="missing")
    found = pd.concat([short, missing], ignore_index=True)
    return found[[*RUN, "reason", "last_step", "expected_step"]].sort_values(RUN, ignore_index=True)


def _expected_runs(runs: pd.DataFrame) -> pd.DataFrame:
    """Each agent on every task, as often as on its best-covered one. An unknown seed is `?`."""
    absent = []
    for agent, own in runs.groupby("agent"):
        seeds = {task: set(group) for task, group in own.groupby("task")["seed"]}
        most, every = max(map(len, seeds.values())), set(own["seed"])
        for task in runs["task"].unique():
            have = seeds.get(task, set())
            lacking = sorted(every - have) if len(every) == most else ["?"] * (most - len(have))
            absent += [(agent, task, seed) for seed in lacking]
    return pd.concat([runs[RUN], pd.DataFrame(absent, columns=RUN, dtype="str")])
