"""Intervals of shares: of runs above a threshold, and of pairs of runs that one agent wins.

Each is a binomial interval for as many independent runs as would be equally precise (Korn and
Graubard 1998). Few runs estimate that number badly, so it is shrunk towards a nominal one.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import betaincinv

from primacy.stats.metrics import task_means

# The nominal number weighs as much as the variance of eight runs with a share of one half.
_SHRINKAGE = 2.0
# Pairs take finer values than runs do, so their interval lies between Clopper and Pearson's (0)
# and Jeffreys's (0.5).
_SMOOTHING_OF_PAIRS = 0.2


def share_interval(above: np.ndarray, sizes: np.ndarray, level: float) -> np.ndarray:
    """Estimate, low and high of the share of runs, along the last axis, for which `above` holds."""
    shares, count = task_means(1.0 * above, sizes), sizes.sum()
    variance = shares * (1 - shares) @ (sizes**2 / (sizes - 1)) / count**2
    share = above.mean(axis=-1)
    return _binomial(share, np.maximum(count, _effective(share, variance, count)), level, 0)


def winning_interval(
    ours: Sequence[np.ndarray], theirs: Sequence[np.ndarray], level: float
) -> np.ndarray:
    """Estimate, low and high of the chance of winning, from each side's sorted scores by task.

    The variance is that of Brunner and Munzel (2000). The nominal one is that of equal agents.
    """
    chances, variance, nominal = [], 0.0, 0.0
    for x, y in zip(ours, theirs, strict=True):
        wins, losses = _share_beaten(x, y), _share_beaten(y, x)
        chances.append(wins.mean())
        variance += wins.var(ddof=1) / len(x) + losses.var(ddof=1) / len(y)
        nominal += (len(x) + len(y) + 1) / (12 * len(x) * len(y))
    chance, squared = np.asarray(np.mean(chances)), len(chances) ** 2
    runs = _effective(chance, np.asarray(variance / squared), 0.25 * squared / nominal)
    return _binomial(chance, runs, level, _SMOOTHING_OF_PAIRS)


def _share_beaten(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    return (theirs.searchsorted(ours, "left") + theirs.searchsorted(ours, "right")) / (
        2 * len(theirs)
    )


def _effective(share: np.ndarray, variance: np.ndarray, nominal: float) -> np.ndarray:
    binomial = share * (1 - share) * nominal
    return nominal * (binomial + _SHRINKAGE) / (variance * nominal**2 + _SHRINKAGE)


def _binomial(share: np.ndarray, runs: np.ndarray, level: float, smoothing: float) -> np.ndarray:
    hits, misses = share * runs, (1 - share) * runs
    low = betaincinv(hits + smoothing, misses + 1 - smoothing, 1 - level)
    high = betaincinv(hits + 1 - smoothing, misses + smoothing, level)
    return np.stack([share, np.fmin(low, share), np.fmax(high, share)])
