"""Scores over training, with bands from resampling whole runs.

At each step a run counts with its last evaluation so far, also after it has ended. A curve starts
once all its runs have been evaluated, and `runs` says how many have not ended yet.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from primacy.errors import InputError
from primacy.stats.aggregates import INTERVAL, named
from primacy.stats.bootstrap import Bootstrap, tally
from primacy.stats.metrics import metric_of
from primacy.stats.score_tables import ScoreSource, as_scores

_POINTS_BY_TASK, _POINTS_OVERALL = 400, 100


def learning_curves(
    scores: ScoreSource, *, resamples: int = 2_000, confidence: float = 0.95, seed: int = 0
) -> pd.DataFrame:
    """For each `agent`, `task` and `env_step`, the mean over seeds, at up to 400 steps."""
    bootstrap, frames = Bootstrap(resamples, confidence, seed), []
    for (agent, task), own in _timed(as_scores(scores).evaluations).groupby(["agent", "task"]):
        steps = _usual_steps(own, _POINTS_BY_TASK)
        values, going = _carried_forward(own, steps)
        intervals = bootstrap.interval(_mean_over_runs(values), np.array(values.shape[1:]))
        curve = {"agent": agent, "task": task, "env_step": steps, "runs": going}
        frames.append(pd.DataFrame(curve | named(intervals)))
    return _joined(frames, ["agent", "task"])


def sample_efficiency(
    scores: ScoreSource,
    *,
    metric: str = "iqm",
    steps: ArrayLike | None = None,
    target: float | None = None,
    resamples: int = 2_000,
    confidence: float = 0.95,
    seed: int = 0,
) -> pd.DataFrame:
    """For each `agent` and `env_step`, a metric of `aggregate`; by default at up to 100 steps."""
    scores, bootstrap, frames = as_scores(scores), Bootstrap(resamples, confidence, seed), []
    optimum = scores.target if target is None else target
    for agent, own in _timed(scores.evaluations).groupby("agent"):
        chosen = _usual_steps(own, _POINTS_OVERALL) if steps is None else np.unique(steps)
        values, going = _carried_forward(own, chosen)
        sizes = own.groupby("task")["seed"].nunique().to_numpy()
        intervals = bootstrap.interval(_metric_by_step(metric, values, sizes, optimum), sizes)
        curve = {"agent": agent, "env_step": chosen, "runs": going}
        frames.append(pd.DataFrame(curve | named(intervals)))
    return _joined(frames, ["agent"])


def _timed(evaluations: pd.DataFrame) -> pd.DataFrame:
    return evaluations.dropna(subset="env_step").sort_values("env_step")


def _joined(frames: list[pd.DataFrame], keys: list[str]) -> pd.DataFrame:
    columns = [*keys, "env_step", *INTERVAL, "runs"]
    return (
        pd.concat(frames, ignore_index=True)[columns] if frames else pd.DataFrame(columns=columns)
    )


def _usual_steps(evaluations: pd.DataFrame, most: int) -> np.ndarray:
    """Every n-th evaluated step, counted from the last."""
    start = evaluations.groupby(["task", "seed"])["env_step"].min().max()
    steps = np.unique(evaluations["env_step"])
    steps = steps[steps >= start]
    return steps[:: -int(np.ceil(len(steps) / most))][::-1]


def _carried_forward(evaluations: pd.DataFrame, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Scores by step and run, and how many runs reach each step. Rows come sorted by step."""
    evaluated, returns = evaluations["env_step"].to_numpy(), evaluations["return"].to_numpy()
    columns, going = [], np.zeros(len(steps), int)
    for (task, seed), rows in sorted(evaluations.groupby(["task", "seed"]).indices.items()):
        latest = evaluated[rows].searchsorted(steps, "right") - 1
        if latest[0] < 0:
            raise InputError(
                f"Seed {seed} on {task} has no evaluation by step {steps[0]:,.0f}. Start later."
            )
        columns.append(returns[rows][latest])
        going += steps <= evaluated[rows[-1]]
    return np.stack(columns, axis=1), going


def _mean_over_runs(values: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    runs = values.shape[1]
    return lambda drawn: tally(drawn, runs).astype(float) @ values.T / runs


def _metric_by_step(
    metric: str, values: np.ndarray, sizes: np.ndarray, target: float
) -> Callable[[np.ndarray], np.ndarray]:
    return lambda drawn: np.stack(
        [metric_of(metric, scores.take(drawn), sizes, target) for scores in values], axis=-1
    )
