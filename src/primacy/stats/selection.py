"""Which evaluation stands for each run, and what is known of the runs that stand together."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from primacy.errors import InputError
from primacy.stats.gaps import described, incomplete_runs, next_due
from primacy.stats.pooling import ALL, Pools, pools_of
from primacy.stats.samples import Sample
from primacy.stats.scores import RUN, Scores, listed
from primacy.stats.sources import ScoreSource, as_scores

FINAL = [*RUN, "env_step", "return"]

History = tuple[np.ndarray, np.ndarray]


def final_scores(scores: ScoreSource, at: float | None = None) -> pd.DataFrame:
    """One row a run: its last evaluation, or its last one at or before step `at`."""
    return Selection(as_scores(scores), at).finals[FINAL]


@dataclass(frozen=True)
class Selection:
    """The scores up to step `at`, as every statistic takes them.

    Attributes:
        floor: What a failed run scores, where that is not 0.
        pool: Put all tasks into one aggregate, whatever their scales and whoever ran them.
    """

    scores: Scores
    at: float | None = None
    floor: float | None = None
    pool: bool = False

    def __post_init__(self) -> None:
        if self.floor is not None and not math.isfinite(self.floor):
            raise InputError(f"floor must be a finite score, not {self.floor}.")

    @cached_property
    def _histories(self) -> dict[tuple[str, ...], History]:
        """Each run's steps and scores in order, also those after `at`."""
        evaluations = self.scores.evaluations
        if evaluations.empty:
            raise InputError("There is no score yet. Try again once a run has been evaluated.")
        steps, returns = (evaluations[name].to_numpy(float) for name in ("env_step", "return"))
        runs = sorted(evaluations.groupby(RUN).indices.items())
        ordered = ((run, rows[steps[rows].argsort(kind="stable")]) for run, rows in runs)
        return {run: (steps[rows], returns[rows]) for run, rows in ordered}

    def history(self, run: tuple[str, ...]) -> History:
        """The steps and scores of an agent, task and seed. A score without a step always counts."""
        steps, returns = self._histories[run]
        in_time = slice(None) if self.at is None else ~(steps > self.at)
        return steps[in_time], returns[in_time]

    @cached_property
    def finals(self) -> pd.DataFrame:
        """A row for each run that has a score by `at`, in order.

        Beside the columns of `final_scores`, it has the `lowest`, `highest` and `count` of the
        run's evaluations so far, the `last_step` of all, and the step that was `due` after that.
        """
        rows = []
        for run, (every, _) in self._histories.items():
            steps, scores = self.history(run)
            if len(steps):
                seen = scores.min(), scores.max(), len(scores)
                rows.append((*run, steps[-1], scores[-1], *seen, every[-1], next_due(every)))
        if not rows:
            raise InputError(
                f"No run was evaluated by step {self.at:,.0f}. "
                f"The first step is {self.scores.evaluations['env_step'].min():,.0f}."
            )
        return pd.DataFrame(
            rows, columns=[*FINAL, "lowest", "highest", "count", "last_step", "due"]
        )

    @cached_property
    def incomplete(self) -> pd.DataFrame:
        return incomplete_runs(self.scores, self.finals, self.at)

    @cached_property
    def pools(self) -> Pools:
        if self.pool:
            return Pools({ALL: list(self.finals["task"].unique())})
        return pools_of(self.scores, self.finals)

    @cached_property
    def limits(self) -> tuple[float, float]:
        return self.scores.limits

    def groups(self) -> Iterator[tuple[str, str, pd.DataFrame]]:
        """The name of each group of tasks, each agent that ran them, and its rows of `finals`."""
        for group, tasks in self.pools.groups.items():
            for agent, own in self.finals[self.finals["task"].isin(tasks)].groupby("agent"):
                yield group, str(agent), own

    def sample(self, finals: pd.DataFrame, scores: np.ndarray | None = None) -> Sample:
        """Of one agent's rows of `finals`, or of other `scores` of the same runs in their order.

        A failed run is taken to score 0, or the agent's lowest evaluation on the task if lower.
        Final scores are sorted, so that the naming of seeds does not matter.
        """
        if scores is None:
            scores = finals.sort_values(["task", "return"])["return"].to_numpy()
        lowest = finals.groupby("task")["lowest"]
        floors = np.minimum(lowest.min().to_numpy(), self.floor or 0)
        return Sample(scores, lowest.size().to_numpy(), floors, self.limits)

    def gaps(self, agent: str, tasks: Sequence[str]) -> tuple[int, list[str]]:
        """How many of the agent's runs on these tasks are missing, and what is incomplete."""
        runs = self.incomplete
        if runs.empty:
            return 0, []
        own = runs[(runs["agent"] == agent) & runs["task"].isin(tasks)]
        return int((own["reason"] == "missing").sum()), list(described(own))


def why_no_interval(finals: pd.DataFrame) -> str:
    """For the note on a statistic of these runs whose bounds are NaN."""
    sizes = finals.groupby(["task", "agent"]).size()
    if (sizes == 1).any():
        return f"no interval: one run on {listed(sizes[sizes == 1].index.unique('task'), most=3)}"
    return "no interval: the runs do not vary"
