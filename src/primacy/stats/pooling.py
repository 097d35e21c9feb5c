"""Which tasks may go into one aggregate.

Pooled with a task of ten times its scale, a task has no say. And agents that ran different tasks
would be ranked by how easy those were.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from primacy.stats.scores import MIXED, NORMALIZED, Scores, listed

ALL = "all"
_WIDEST_RATIO = 10


@dataclass(frozen=True)
class Pools:
    """The tasks of each aggregate by its name, and why there are several."""

    groups: dict[str, list[str]]
    notices: tuple[str, ...] = ()


def pools_of(scores: Scores, finals: pd.DataFrame) -> Pools:
    """Tasks that the same agents ran go together, unless their scales differ tenfold.

    `finals` has each run's `lowest` and `highest` evaluation.
    """
    by_agents: dict[frozenset[str], list[str]] = defaultdict(list)
    for task, agents in finals.groupby("task")["agent"]:
        by_agents[frozenset(agents)].append(str(task))
    notices = list(_on_agents(finals)) if len(by_agents) > 1 else []
    scales = finals[["lowest", "highest"]].abs().max(axis=1).groupby(finals["task"]).max()
    known = scores.measure == NORMALIZED or np.isfinite(scores.limits[1])
    groups = []
    for _, tasks in sorted(by_agents.items(), key=lambda item: (-len(item[0]), -len(item[1]))):
        own = scales[tasks]
        if scores.measure == MIXED or not (known or _alike(own)):
            groups += [[task] for task in tasks]
            notices += _on_scales(own[own > 0])
        else:
            groups.append(tasks)
    named = {listed(tasks, most=3) if len(groups) > 1 else ALL: tasks for tasks in groups}
    return Pools(named, tuple(notices))


def _alike(scales: pd.Series) -> bool:
    """Scores of at most 1 are taken for rates. A task on which all score 0 has no scale."""
    return scales.max() <= 1 or scales.max() < _WIDEST_RATIO * scales[scales > 0].min()


def _on_agents(finals: pd.DataFrame) -> Iterator[str]:
    counts = finals.groupby("agent")["task"].nunique()
    yield (
        f"{listed(counts.index[counts < finals['task'].nunique()])} ran only some of the tasks, so "
        "each aggregate is over tasks that the same agents ran. --common-tasks keeps only those "
        "that all ran."
    )


def _on_scales(scales: pd.Series) -> Iterator[str]:
    if len(scales) > 1:
        yield (
            f"Scores reach {scales.max():.4g} in size on {scales.idxmax()} and "
            f"{scales.min():.4g} on {scales.idxmin()}, so the tasks are not pooled. --normalize "
            "puts them on one scale, and --pool pools them as they are."
        )
