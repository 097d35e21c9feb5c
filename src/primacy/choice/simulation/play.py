"""`Play`: one run of a task, and its table of trials."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from primacy.choice.tasks.task import Columns, Task
from primacy.choice.trials import Trials
from primacy.errors import InputError

# What these columns do shows in the choices, rewards and forgone payoffs.
_INSTRUCTIONS = ("imposed", "feedback", "shown")


@dataclass(frozen=True, eq=False, kw_only=True)
class Play:
    """One run of an experiment, as arrays aligned with the rows of `bandit.design`.

    Attributes:
        bandit: The task that was played.
        choices: Positions in `bandit.options`, and -1 on a missed trial.
        payoffs: What each option would have paid, by row and option; NaN if the task does not say.
        columns: All else that the task presented or answered, by name.
    """

    bandit: Task
    choices: np.ndarray = field(repr=False)
    payoffs: np.ndarray = field(repr=False)
    columns: Columns = field(default_factory=dict, repr=False)

    @property
    def rewards(self) -> np.ndarray:
        """What each choice paid, and NaN on a missed trial or without feedback."""
        received = self.columns.get("reward")
        if received is None:
            received = self.payoffs[np.arange(len(self.choices)), self.choices]
        feedback = self.columns.get("feedback", self.bandit.schedule.get("feedback", True))
        return np.where((self.choices >= 0) & feedback, received, np.nan)

    def to_trials(self) -> Trials:
        """The run as a table, which every measure and `fit` take."""
        task, rewards = self.bandit, self.rewards
        made = {name: each for name, each in self.columns.items() if name not in _INSTRUCTIONS}
        made |= {"choice": self.choices, "reward": rewards}
        if (imposed := self.columns.get("imposed", task.schedule.get("imposed"))) is not None:
            made["forced"] = imposed >= 0
        at_stake = made.get("offered", task.offered) & ~np.isnan(rewards)[:, None]
        payoffs = np.where(at_stake, self.payoffs, np.nan)
        if not np.isnan(payoffs).all():
            made["payoff"] = payoffs
        if (shown := self.columns.get("shown", task.shown)).any():
            made["forgone"] = np.where(shown, payoffs, np.nan)
        columns: Columns = {}
        for name, values in made.items():
            columns |= _spread(task, name, values)
        frame = task.design.drop(columns=list(task.withheld)).assign(**columns)
        return Trials(
            frame,
            options=task.options,
            risky=task.risky,
            task=task.name,
            covariates=task.covariates,
        )


def _spread(task: Task, name: str, values: np.ndarray) -> dict[str, Any]:
    """One array as columns: positions become labels, and each option gets a column of its own."""
    labels = task.options if name in ("choice", "better") else task.labels.get(name)
    if values.ndim == 1:
        return {name: _labelled(name, values, labels) if labels else values}
    stages = [task.labels.get(each, ()) for each in ("state", "second_choice")]
    axes: Sequence[Sequence[Any]] = [range(1, size + 1) for size in values.shape[1:]]
    for known in [task.options], stages:
        if values.shape[1:] == tuple(map(len, known)):
            axes = known
    names = ("_".join(map(str, (name, *parts))) for parts in product(*axes))
    return dict(zip(names, values.reshape(len(values), -1).T, strict=True))


def _labelled(name: str, positions: np.ndarray, labels: Sequence[str]) -> Any:
    if positions.max() >= len(labels):
        raise InputError(
            f"The task gave {name!r} the position {positions.max()}, and it has {len(labels)} "
            "labels. Count them from 0."
        )
    return pd.array(list(labels), dtype="str").take(positions.astype(int), allow_fill=True)
