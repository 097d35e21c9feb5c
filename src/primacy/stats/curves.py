"""Scores over training, with a band that holds at each step alone.

At each step a run counts with its last evaluation so far, also after it has ended. A curve starts
once all its runs have been evaluated, and `runs` says how many have not ended yet.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from primacy.errors import InputError
from primacy.stats.aggregates import target_of
from primacy.stats.gaps import next_due
from primacy.stats.intervals import INTERVAL, IntervalName, Intervals, intervals_named, named
from primacy.stats.scores import RUN
from primacy.stats.selection import Selection
from primacy.stats.sources import ScoreSource, as_scores

_POINTS_BY_TASK, _POINTS_OVERALL = 400, 100


def learning_curves(
    scores: ScoreSource,
    *,
    floor: float | None = None,
    interval: IntervalName = "student",
    resamples: int = 2_000,
    confidence: float = 0.95,
    seed: int = 0,
) -> pd.DataFrame:
    """For each `agent`, `task` and `env_step`, the mean over seeds, at up to 400 steps."""
    selection = Selection(as_scores(scores), floor=floor)
    return Curves(selection, intervals_named(interval, resamples, confidence, seed)).by_task()


def sample_efficiency(
    scores: ScoreSource,
    *,
    metric: str = "iqm",
    steps: ArrayLike | None = None,
    target: float | None = None,
    floor: float | None = None,
    pool: bool = False,
    interval: IntervalName = "student",
    resamples: int = 2_000,
    confidence: float = 0.95,
    seed: int = 0,
) -> pd.DataFrame:
    """For each `agent` and `env_step`, a metric of `aggregate`; by default at up to 100 steps."""
    selection = Selection(as_scores(scores), floor=floor, pool=pool)
    optimum = target_of(selection, target)
    if metric == "optimality_gap" and np.isnan(optimum):
        raise InputError("The optimality gap needs the best score. Give it as target.")
    curves = Curves(selection, intervals_named(interval, resamples, confidence, seed))
    return curves.overall(metric, steps, optimum)


@dataclass(frozen=True)
class Curves:
    selection: Selection
    intervals: Intervals

    def by_task(self) -> pd.DataFrame:
        frames = [
            self._curve(own, "mean", np.nan, _POINTS_BY_TASK).assign(task=task)
            for (_, task), own in _timed(self.selection.finals).groupby(["agent", "task"])
        ]
        return _joined(frames, ["agent", "task", "env_step", *INTERVAL, "runs", "missing"])

    def overall(
        self, metric: str = "iqm", steps: ArrayLike | None = None, target: float = np.nan
    ) -> pd.DataFrame:
        frames = [
            self._curve(timed, metric, target, _POINTS_OVERALL, steps).assign(group=group)
            for group, _, own in self.selection.groups()
            if len(timed := _timed(own))
        ]
        return _joined(frames, ["agent", "env_step", *INTERVAL, "runs", "group", "missing"])

    def _curve(
        self,
        finals: pd.DataFrame,
        metric: str,
        target: float,
        most: int,
        at: ArrayLike | None = None,
    ) -> pd.DataFrame:
        keys = list(finals[RUN].itertuples(index=False, name=None))
        runs = [self.selection.history(key) for key in keys]
        steps = _usual_steps([own for own, _ in runs], most) if at is None else np.unique(at)
        scores, going = np.empty((len(steps), len(runs))), np.zeros(len(steps), int)
        for column, ((agent, task, seed), (evaluated, returns)) in enumerate(
            zip(keys, runs, strict=True)
        ):
            if steps[0] < evaluated[0]:
                raise InputError(
                    f"Seed {seed} of {agent} on {task} has no evaluation by step {steps[0]:,.0f}. "
                    "Start later."
                )
            scores[:, column] = returns[evaluated.searchsorted(steps, "right") - 1]
            going += steps < next_due(evaluated)
        band = self.intervals.metric(metric, self.selection.sample(finals, scores), target)
        missing, _ = self.selection.gaps(keys[0][0], list(finals["task"].unique()))
        curve = {"agent": keys[0][0], "env_step": steps, "runs": going, "missing": missing}
        return pd.DataFrame(curve | named(band))


def _timed(finals: pd.DataFrame) -> pd.DataFrame:
    return finals.dropna(subset="env_step")


def _joined(frames: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    if not frames:
        return pd.DataFrame(columns=columns)
    return pd.concat(frames, ignore_index=True)[columns]


def _usual_steps(runs: Sequence[np.ndarray], most: int) -> np.ndarray:
    """The evaluated steps, or if those are too many, the ones just before evenly spaced steps."""
    steps = np.unique(np.concatenate(runs))
    steps = steps[steps >= max(own[0] for own in runs)]
    if len(steps) <= most:
        return steps
    return np.unique(steps[steps.searchsorted(np.linspace(steps[0], steps[-1], most), "right") - 1])
