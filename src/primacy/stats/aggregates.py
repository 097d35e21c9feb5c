"""Statistics of each run's final score, with intervals.

Each function takes a long table of scores (a data frame, a file or `Scores`), uses each run's last
evaluation at or before step `at`, and returns a row with `estimate`, `low` and `high` for each
thing measured. The order of the rows in the table does not matter.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from primacy.errors import InputError
from primacy.stats.intervals import INTERVAL, IntervalName, Intervals, intervals_named, named
from primacy.stats.metrics import METRICS
from primacy.stats.selection import Selection, why_no_interval
from primacy.stats.sources import ScoreSource, as_scores

# With fewer runs than this, failures go unseen too often to do without knowing their score.
_RUNS_WITHOUT_A_FLOOR = 10


def aggregate(
    scores: ScoreSource,
    at: float | None = None,
    *,
    target: float | None = None,
    floor: float | None = None,
    pool: bool = False,
    interval: IntervalName = "student",
    resamples: int = 50_000,
    confidence: float = 0.95,
    seed: int = 0,
) -> pd.DataFrame:
    """Each `agent` by each `metric`: `iqm`, `mean`, `median` and `optimality_gap`.

    The IQM and the gap pool all runs. The mean and median are of the tasks' means. `group` names
    the tasks, and is `all` unless their scales differ tenfold or different agents ran them.
    `missing` counts missing runs. `note` names them, and says why any interval is absent.

    Of N runs, the IQM drops the ⌊N/4⌋ lowest and highest. The `student` intervals are Student's t
    within tasks, with Welch's degrees of freedom; for the IQM, Yuen's for a trimmed mean; and for
    the median, quantiles from each task's own t distribution. They reach down to what one run in
    five failing would give, until the runs rule that out. There is none where a task has one run,
    or the runs do not vary. Fewer than ten final scores below 0 need `floor`, except for the IQM.

    Args:
        target: The best score, from which the gap is the shortfall; by default `Scores.target`.
        floor: What a failed run scores; by default 0. A lower evaluation takes its place.
        pool: Make one group of all tasks, whatever their scales and whoever ran them.
        interval: `student`, which holds its level with few runs, or rliable's `percentile`, which
            alone takes `resamples` and `seed`.

    >>> table = pd.DataFrame({"agent": "sac", "task": "a", "return": [1, 2, 4, 9]})
    >>> aggregate(table).loc[0].tolist()[:3]
    ['sac', 'iqm', np.float64(3.0)]
    """
    selection = Selection(as_scores(scores), at, floor, pool)
    intervals = intervals_named(interval, resamples, confidence, seed)
    return aggregates_of(selection, intervals, target_of(selection, target))


def performance_profile(
    scores: ScoreSource,
    at: float | None = None,
    *,
    thresholds: ArrayLike | None = None,
    pool: bool = False,
    interval: IntervalName = "student",
    resamples: int = 2_000,
    confidence: float = 0.95,
    seed: int = 0,
) -> pd.DataFrame:
    """For each `agent` and `threshold`, the share of runs that score above it."""
    selection = Selection(as_scores(scores), at, pool=pool)
    return profiles_of(
        selection, intervals_named(interval, resamples, confidence, seed), thresholds
    )


def target_of(selection: Selection, given: float | None) -> float:
    if given is not None and not np.isfinite(given):
        raise InputError(f"target must be a finite score, not {given}.")
    return selection.scores.target if given is None else given


def aggregates_of(selection: Selection, intervals: Intervals, target: float) -> pd.DataFrame:
    rows = []
    for group, agent, own in selection.groups():
        sample = selection.sample(own)
        missing, gaps = selection.gaps(agent, selection.pools.groups[group])
        found = {name: intervals.metric(name, sample, target) for name in METRICS}
        blind = intervals.needs_floor and _lacks_floor(selection, own, found["mean"])
        for name, (estimate, low, high) in found.items():
            why = []
            if np.isnan(estimate):
                why = ["the best score is unknown: give --target"]
            elif blind and name != "iqm":
                low = high = np.nan
                why = ["no interval: give --floor, the score of a failed run"]
            elif np.isnan(low):
                why = [why_no_interval(own)]
            rows.append((agent, name, estimate, low, high, group, missing, "; ".join(gaps + why)))
    return pd.DataFrame(rows, columns=["agent", "metric", *INTERVAL, "group", "missing", "note"])


def profiles_of(
    selection: Selection, intervals: Intervals, thresholds: ArrayLike | None = None
) -> pd.DataFrame:
    frames, finals = [], selection.finals
    for group, agent, own in selection.groups():
        tasks = selection.pools.groups[group]
        usual = _usual_thresholds(finals.loc[finals["task"].isin(tasks), "return"])
        levels = np.unique(usual if thresholds is None else thresholds)
        shares = named(intervals.share_above(selection.sample(own), levels))
        about = {"group": group, "missing": selection.gaps(agent, tasks)[0]}
        frames.append(pd.DataFrame({"agent": agent, "threshold": levels} | shares | about))
    return pd.concat(frames, ignore_index=True)


def _lacks_floor(selection: Selection, finals: pd.DataFrame, mean: np.ndarray) -> bool:
    """Scores below 0 are costs. Without earlier evaluations, nothing says how high those can be."""
    unknown = selection.floor is None and (finals["count"] == 1).all()
    return bool(unknown and len(finals) < _RUNS_WITHOUT_A_FLOOR and mean[-1] < 0)


def _usual_thresholds(scores: pd.Series) -> np.ndarray:
    """From the lowest score up. A few huge scores, as on Atari, must not flatten the rest."""
    low, high = scores.quantile([0.25, 0.75])
    top = min(scores.max(), high + 3 * (high - low)) if high > low else scores.max()
    return np.linspace(scores.min(), top, 101)
