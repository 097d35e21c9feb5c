"""Which runs are short or missing, and how to say so."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from primacy.stats.scores import RUN, Scores, listed

Seeds = frozenset[str]

UNKNOWN_SEED = "?"


def next_due(steps: np.ndarray) -> float:
    """The step by which a run that logged at these sorted steps would have logged again.

    A run that logs when an episode ends stops a little before its budget does. So it has as long
    as its longest silence, but from 1% to 10% of its length.
    """
    last = steps[-1] or np.finfo(float).tiny
    return last + np.clip(np.diff(steps).max(initial=0), last / 100, last / 10)


def incomplete_runs(scores: Scores, scored: pd.DataFrame, at: float | None) -> pd.DataFrame:
    """`agent`, `task`, `seed`, `reason` (short or missing), `last_step` and `expected_step`.

    `scored` has each run that has a score, with its `last_step` and the step that was `due` next.
    A run is short if it ends before `at`, or without `at` before another run on its task.
    """
    longest = scored.groupby("task")["last_step"].transform("max")
    ends = scored.assign(expected_step=longest if at is None else float(at))
    short = ends[ends["due"] <= ends["expected_step"]].assign(reason="short")
    expected = _expected_runs(scores).merge(scored[RUN], how="left", indicator=True)
    missing = expected.loc[expected["_merge"] == "left_only", RUN].assign(reason="missing")
    found = pd.concat([short, missing], ignore_index=True)
    return found[[*RUN, "reason", "last_step", "expected_step"]].sort_values(RUN, ignore_index=True)


def described(incomplete: pd.DataFrame) -> Iterator[str]:
    """One agent's incomplete runs, as in `missing seeds 0, 1 on cheetah-run, walker-walk`."""
    for reason, runs in incomplete.groupby("reason"):
        tasks: dict[str, list[object]] = defaultdict(list)
        for task, seeds in runs.groupby("task")["seed"]:
            tasks[_named(list(seeds))].append(task)
        parts = [f"{seeds} on {listed(names, most=3)}" for seeds, names in tasks.items()]
        yield f"{reason} {listed(parts, most=3)}"


def _named(seeds: list[str]) -> str:
    plural = "s" * (len(seeds) > 1)
    if UNKNOWN_SEED in seeds:
        return f"{len(seeds)} run{plural}"
    return f"seed{plural} {listed(sorted(seeds, key=lambda seed: (len(seed), seed)))}"


def _expected_runs(scores: Scores) -> pd.DataFrame:
    """Every known run, and for an agent without a plan, the seeds that it has on other tasks or
    that other agents have on this one."""
    seeds = {key: frozenset(own) for key, own in scores.runs.groupby(["agent", "task"])["seed"]}
    by_agent: dict[str, set[Seeds]] = defaultdict(set)
    by_task: dict[str, set[Seeds]] = defaultdict(set)
    for (agent, task), own in seeds.items():
        by_agent[agent].add(own)
        by_task[task].add(own)
    absent = [
        (agent, task, seed)
        for agent in by_agent.keys() - scores.planned
        for task in by_task
        for seed in _lacking(seeds.get((agent, task)), by_agent[agent], by_task[task])
    ]
    return pd.concat([scores.runs[RUN], pd.DataFrame(absent, columns=RUN, dtype="str")])


def _lacking(have: Seeds | None, of_agent: set[Seeds], of_task: set[Seeds]) -> Iterable[str]:
    """Seeds are named where the sets mostly overlap. Unrelated sets give only a count."""
    if have is None:
        usual = max(of_agent, key=len)
        return usual if all(own <= usual for own in of_agent) else [UNKNOWN_SEED] * len(usual)
    others = of_agent | of_task
    related = [each for each in others if 2 * len(each & have) > min(len(each), len(have))]
    named = have.union(*related)
    return [*(named - have), *[UNKNOWN_SEED] * (max(map(len, others)) - len(named))]
