"""Statistics of each run's final score, with stratified bootstrap intervals.

Each function takes a long table of scores (a data frame, a file or `Scores`), uses each run's last
evaluation at or before step `at`, and returns a row with `estimate`, `low` and `high` for each
thing measured. The order of the rows in the table does not matter.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from primacy.errors import InputError, unknown_name
from primacy.stats.bootstrap import Bootstrap, tally
from primacy.stats.metrics import METRICS, metric_of, task_means
from primacy.stats.score_tables import ScoreSource, as_scores
from primacy.stats.selection import final_scores

INTERVAL = ["estimate", "low", "high"]


def aggregate(
    scores: ScoreSource,
    at: float | None = None,
    *,
    target: float | None = None,
    resamples: int = 50_000,
    confidence: float = 0.95,
    seed: int = 0,
) -> pd.DataFrame:
    """Each `agent` by each `metric`: `iqm`, `mean`, `median` and `optimality_gap`.

    The IQM and the gap pool all runs. The mean and median are of the tasks' means. The gap is the
    shortfall from `target`, by default 1,000 for control-suite returns and otherwise 1.

    >>> table = pd.DataFrame({"agent": "sac", "task": "a", "return": [1, 2, 4, 9]})
    >>> aggregate(table).loc[0].tolist()[:3]
    ['sac', 'iqm', np.float64(3.0)]
    """
    scores, bootstrap = as_scores(scores), Bootstrap(resamples, confidence, seed)
    optimum = scores.target if target is None else target
    if not np.isfinite(optimum):
        raise InputError(f"target must be a finite score, not {target}.")
    rows = []
    for agent, values, sizes in _samples(final_scores(scores, at)):
        intervals = bootstrap.interval(_all_metrics(values, sizes, optimum), sizes)
        rows += [(agent, name, *row) for name, row in zip(METRICS, intervals.T, strict=True)]
    return pd.DataFrame(rows, columns=["agent", "metric", *INTERVAL])


def performance_profile(
    scores: ScoreSource,
    at: float | None = None,
    *,
    thresholds: ArrayLike | None = None,
    resamples: int = 2_000,
    confidence: float = 0.95,
    seed: int = 0,
) -> pd.DataFrame:
    """For each `agent` and `threshold`, the share of runs that score above it."""
    finals, bootstrap = final_scores(scores, at), Bootstrap(resamples, confidence, seed)
    levels = np.unique(_usual_thresholds(finals["return"]) if thresholds is None else thresholds)
    frames = []
    for agent, values, sizes in _samples(finals):
        intervals = bootstrap.interval(_share_above(values, levels), sizes)
        frames.append(pd.DataFrame({"agent": agent, "threshold": levels} | named(intervals)))
    return pd.concat(frames, ignore_index=True)


def probability_of_improvement(
    scores: ScoreSource,
    at: float | None = None,
    *,
    pairs: Sequence[tuple[str, str]] | None = None,
    resamples: int = 2_000,
    confidence: float = 0.95,
    seed: int = 0,
) -> pd.DataFrame:
    """How often a run of `agent` beats a run of `baseline`, averaged over their shared `tasks`.

    A tie counts half. `pairs` lists (agent, baseline), by default each pair once. A pair that
    shares no task has no row.
    """
    finals, bootstrap = final_scores(scores, at), Bootstrap(resamples, confidence, seed)
    runs = {
        agent: {task: np.sort(group) for task, group in own.groupby("task")["return"]}
        for agent, own in finals.groupby("agent")
    }
    rows = []
    for agent, baseline in [(b, a) for a, b in combinations(runs, 2)] if pairs is None else pairs:
        for name in {agent, baseline} - runs.keys():
            raise unknown_name("agent", name, map(str, runs))
        if shared := sorted(runs[agent].keys() & runs[baseline].keys()):
            ours, theirs = ([runs[name][task] for task in shared] for name in (agent, baseline))
            sizes = np.array([len(group) for group in ours + theirs])
            interval = bootstrap.interval(_chance_of_winning(ours, theirs), sizes)
            rows.append((agent, baseline, len(shared), *interval))
    return pd.DataFrame(rows, columns=["agent", "baseline", "tasks", *INTERVAL])


def named(intervals: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip(INTERVAL, intervals, strict=True))


Statistic = Callable[[np.ndarray], np.ndarray]


def _samples(finals: pd.DataFrame) -> Iterator[tuple[object, np.ndarray, np.ndarray]]:
    """Each agent with its scores and sizes, sorted so that the naming of seeds does not matter."""
    for agent, own in finals.sort_values(["task", "return"]).groupby("agent"):
        yield agent, own["return"].to_numpy(), own.groupby("task").size().to_numpy()


def _all_metrics(values: np.ndarray, sizes: np.ndarray, target: float) -> Statistic:
    def statistic(drawn: np.ndarray) -> np.ndarray:
        sample = values.take(drawn)
        return np.stack([metric_of(name, sample, sizes, target) for name in METRICS], axis=-1)

    return statistic


def _usual_thresholds(scores: pd.Series) -> np.ndarray:
    """From the lowest score up. A few huge scores, as on Atari, must not flatten the rest."""
    low, high = scores.quantile([0.25, 0.75])
    top = min(scores.max(), high + 3 * (high - low)) if high > low else scores.max()
    return np.linspace(scores.min(), top, 101)


def _share_above(values: np.ndarray, levels: np.ndarray) -> Statistic:
    levels_passed = np.searchsorted(levels, values)

    def statistic(drawn: np.ndarray) -> np.ndarray:
        not_above = tally(levels_passed[drawn], len(levels) + 1).cumsum(axis=1)[:, :-1]
        return 1 - not_above / len(values)

    return statistic


def _chance_of_winning(ours: list[np.ndarray], theirs: list[np.ndarray]) -> Statistic:
    """Mann and Whitney's U over each task's sorted scores. Our runs come first in a resample."""
    our_sizes, their_sizes = (np.array([len(runs) for runs in side]) for side in (ours, theirs))
    split, starts = our_sizes.sum(), np.repeat(np.cumsum(their_sizes) - their_sizes, our_sizes)
    below, up_to = (
        starts
        + np.concatenate([t.searchsorted(o, side) for o, t in zip(ours, theirs, strict=True)])
        for side in ("left", "right")
    )

    def statistic(drawn: np.ndarray) -> np.ndarray:
        counts = tally(drawn, drawn.shape[1])
        before = np.pad(counts[:, split:].cumsum(axis=1), ((0, 0), (1, 0)))
        beaten = (before[:, below] + before[:, up_to]) / 2 - starts
        return (task_means(counts[:, :split] * beaten, our_sizes) / their_sizes).mean(axis=1)

    return statistic
