"""Intervals of aggregates from Student's t, which hold their level with few runs.

Scores lie along a last axis, task after task, and `sizes` counts the runs of each task, which must
be two or more. Each function gives the margins below and above the estimate.
"""

from functools import lru_cache

import numpy as np
from scipy.special import stdtrit

from primacy.stats.metrics import interquartile_mean, middle, task_means

Margins = tuple[np.ndarray, np.ndarray]

_DRAWS = 2_000


def margins(
    name: str, scores: np.ndarray, sizes: np.ndarray, target: float, level: float
) -> Margins:
    """For a metric of `METRICS`. `level` is the upper quantile, such as 0.975."""
    match name:
        case "iqm":
            return _iqm_margins(scores, sizes, level)
        case "optimality_gap":
            return _gap_margins(scores, sizes, target, level)
        case "median" if len(sizes) > 2:
            return _median_margins(scores, sizes, level)
    margin = welch_margin(scores, sizes, np.full(len(sizes), 1 / len(sizes)), level)
    return margin, margin


def task_variances(scores: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    # Equal scores must give exactly 0, which a difference from their rounded mean does not.
    shifted = scores - np.repeat(scores[..., np.cumsum(sizes) - sizes], sizes, axis=-1)
    deviations = shifted - np.repeat(task_means(shifted, sizes), sizes, axis=-1)
    return task_means(deviations**2, sizes) * sizes / (sizes - 1)


def welch_margin(
    scores: np.ndarray, sizes: np.ndarray, weights: np.ndarray, level: float
) -> np.ndarray:
    """Of a weighted sum of the tasks' means."""
    error, freedom = _standard_error(scores, sizes, weights)
    return stdtrit(freedom, level) * error


def _standard_error(
    scores: np.ndarray, sizes: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """With its degrees of freedom, after Welch and Satterthwaite."""
    parts = weights**2 * task_variances(scores, sizes) / sizes
    variance = parts.sum(axis=-1)
    shares = np.divide(
        parts, variance[..., None], out=np.ones_like(parts), where=variance[..., None] > 0
    )
    return np.sqrt(variance), 1 / (shares**2 / (sizes - 1)).sum(axis=-1)


def _iqm_margins(scores: np.ndarray, sizes: np.ndarray, level: float) -> Margins:
    """Yuen's (1974) interval for a trimmed mean, with the variance taken within tasks.

    It winsorises one run fewer than the IQM trims at each end: the three middle runs of five say
    too little about their spread.
    """
    count, ordered = scores.shape[-1], np.sort(scores)
    cut = max(count // 4 - 1, 0)
    kept, weights = count - 2 * cut, sizes / count
    winsorized = np.clip(scores, ordered[..., [cut]], ordered[..., [count - cut - 1]])
    error, freedom = _standard_error(winsorized, sizes, weights)
    error = error * np.sqrt(count * (count - 1) / (kept * (kept - 1)))
    most = count - cut - count // 4 - 1  # Half-way between the IQM's own and this estimate's.
    freedom = np.maximum(freedom * most / (count - 1), min(sizes.min() - 1, most))
    margin = stdtrit(freedom, level) * error
    margin = np.where(margin > 0, margin, welch_margin(scores, sizes, weights, level))
    # Trimming whole runs takes less than a quarter, which is a bias where tasks lie far apart.
    middle_half = 2 * np.diff(np.clip(np.arange(count + 1) / count, 0.25, 0.75))
    bias = interquartile_mean(scores) - ordered @ middle_half
    return margin + np.maximum(bias, 0), margin + np.maximum(-bias, 0)


def _gap_margins(scores: np.ndarray, sizes: np.ndarray, target: float, level: float) -> Margins:
    """Runs above the target hide their spread, so one more is allowed to fall short by it."""
    count = scores.shape[-1]
    margin = welch_margin(np.minimum(scores, target), sizes, sizes / count, level)
    hidden = task_variances(scores, sizes) * task_means(1.0 * (scores >= target), sizes)
    shortfall = np.sqrt(hidden @ sizes / count) / count
    return margin, shortfall + np.hypot(margin, shortfall)


def _median_margins(scores: np.ndarray, sizes: np.ndarray, level: float) -> Margins:
    """Quantiles of the median of the tasks' means, each drawn from its own t distribution."""
    means, errors = task_means(scores, sizes), np.sqrt(task_variances(scores, sizes) / sizes)
    draws, bounds = _t_draws(tuple(sizes)), np.empty((*means.shape[:-1], 2))
    tail = int((1 - level) * _DRAWS)
    for index in np.ndindex(means.shape[:-1]):
        bounds[index] = np.sort(middle(means[index] + errors[index] * draws))[[tail, -1 - tail]]
    median = middle(means)
    return np.maximum(median - bounds[..., 0], 0), np.maximum(bounds[..., 1] - median, 0)


@lru_cache(maxsize=4)
def _t_draws(sizes: tuple[int, ...]) -> np.ndarray:
    """Evenly spaced quantiles for each task, in a fixed random order: a Latin hypercube."""
    quantiles = {n: stdtrit(n - 1, (np.arange(_DRAWS) + 0.5) / _DRAWS) for n in set(sizes)}
    return np.random.default_rng(0).permuted(np.stack([quantiles[n] for n in sizes], 1), axis=0)
