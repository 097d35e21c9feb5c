"""What each method achieved and cost, and how auto compares with the others."""

from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from primacy import stats
from primacy.deep.runs.folder import RunFolder
from primacy.studies.auto_reset.arms import AUTO, PLAIN
from primacy.studies.study import Tables

_ARM = ["regime", "method"]
_SCORES = ("final", "area", "in_training")
_MOST_LOST = 0.1  # A reset that loses more than this share of the return is a collapse.


def method_tables(states: pd.DataFrame) -> Tables:
    """From a finished sweep's states: a row for each run, and one for each regime and method.

    `area` is the mean of the evaluations, and `in_training` that of the training episodes, whoever
    played them. `kept` counts the `resets`, or handovers, that were no collapse.
    """
    runs = pd.DataFrame(_measured(**row) for row in states.to_dict("records"))
    pair = ["regime", "task", "seed"]
    plain = runs[runs["method"] == PLAIN].set_index(pair)["updates"]
    runs["update_ratio"] = runs["updates"] / plain[pd.MultiIndex.from_frame(runs[pair])].to_numpy()
    by_arm = runs.groupby(_ARM, sort=False)
    costs = by_arm[["steps", "updates", "update_ratio", "seconds"]].mean()
    methods = by_arm.apply(_iqms).join(by_arm[["resets", "kept"]].sum()).join(costs)
    return {"runs": runs, "methods": methods.reset_index()}


def effects(runs: pd.DataFrame) -> pd.DataFrame:
    """In each regime, what auto gains over each other method, in final score and in area."""
    found = []
    for (regime, own), score in product(runs.groupby("regime", sort=False), ("final", "area")):
        scores = own[["task", "seed"]].assign(agent=own["method"], **{"return": own[score]})
        pairs = [(AUTO, rival) for rival in own["method"].unique() if rival != AUTO]
        gains = stats.mean_difference(scores, pairs=pairs, pool=True)
        found.append(gains.assign(regime=regime, score=score))
    columns = ["regime", "baseline", "score", "estimate", "low", "high", "better", "pairs"]
    return pd.concat(found, ignore_index=True)[columns]


def _measured(arm: str, task: str, seed: int, folder: str, **_: Any) -> dict[str, Any]:
    run = RunFolder(Path(folder))
    regime, method = arm.split(": ")
    returns, last = run.table("evaluations")["return"], run.table("timing").iloc[-1]
    resets = run.table("reset_evaluations").reindex(columns=["before", "after"])
    return {
        "regime": regime,
        "method": method,
        "task": task,
        "seed": seed,
        "final": returns.iloc[-1],
        "area": returns.mean(),
        "in_training": run.table("episodes")["return"].mean(),
        "resets": len(resets),
        "kept": (resets["before"] - resets["after"] <= _MOST_LOST * resets["before"].abs()).sum(),
        "steps": last["env_step"],
        "updates": last["updates"],
        "seconds": last["seconds"],
    }


def _iqms(runs: pd.DataFrame) -> pd.Series:
    columns: dict[str, float] = {}
    for score in _SCORES:
        table = runs[["task", "seed"]].assign(agent="one", **{"return": runs[score]})
        iqm = stats.aggregate(table).query("metric == 'iqm'").iloc[0]
        columns |= {
            score: iqm["estimate"],
            f"{score}_low": iqm["low"],
            f"{score}_high": iqm["high"],
        }
    return pd.Series(columns)
