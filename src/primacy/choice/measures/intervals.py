"""Intervals that respect participants and problems as clusters, and the paper's t-test."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincinv, ndtri, stdtr, stdtrit

# With fewer problems than this, an interval speaks of those problems and of no others.
ENOUGH_PROBLEMS = 10
# With fewer effective clusters than this, there is no interval.
LEAST_CLUSTERS = 3


class Interval(NamedTuple):
    """A standard error and a 95% confidence interval."""

    standard_error: float
    low: float
    high: float


@dataclass(frozen=True)
class Estimate:
    """A weighted sum over blocks, with each block's weight, residual and clusters.

    `within` is the residual from the block's own cell, and NaN where it is alone there.
    """

    value: float
    weights: NDArray[np.float64]
    residuals: NDArray[np.float64]
    within: NDArray[np.float64]
    clusters: NDArray[np.intp]  # Columns: participant, problem, block.

    def __sub__(self, other: Estimate) -> Estimate:
        return Estimate(
            self.value - other.value,
            np.concatenate([self.weights, -other.weights]),
            np.concatenate([self.residuals, other.residuals]),
            np.concatenate([self.within, other.within]),
            np.concatenate([self.clusters, other.clusters]),
        )

    def interval(self) -> Interval:
        """A t interval. Where the blocks all agree there is no spread to go on, and it is NaN."""
        variance, df = self.variance()
        return _t_interval(self.value, np.sqrt(variance) if variance > 1e-20 else np.nan, df)

    def variance(self) -> tuple[float, float]:
        """Two-way cluster-robust (Cameron, Gelbach and Miller 2011), with its degrees of freedom.

        A few clusters can agree by luck, so it is never below the variance by any one of
        participant, problem and block.
        """
        people, problems, blocks = self.clusters.T
        players = people if np.ptp(people) else blocks
        if len(np.unique(problems)) < ENOUGH_PROBLEMS:  # How they differ is then no error.
            own = replace(
                self, residuals=np.where(np.isnan(self.within), self.residuals, self.within)
            )
            (by_player, df), (by_block, _) = map(own._variance, (players, blocks))
            return float(np.max([by_player, by_block])), df
        (by_player, df), (by_problem, problem_df), (by_both, _) = map(
            self._variance, (players, problems, players * (problems.max() + 1) + problems)
        )
        variance = np.max([by_player, by_problem, by_both, by_player + by_problem - by_both])
        return float(variance), min(df, problem_df)

    def _variance(self, labels: NDArray[np.intp]) -> tuple[float, float]:
        """Unequal weights make fewer effective clusters, and so fewer degrees of freedom."""
        cluster = pd.factorize(labels)[0]
        sizes = np.bincount(cluster, self.weights**2)
        effective = sizes.sum() ** 2 / (sizes**2).sum()
        if effective < LEAST_CLUSTERS - 1e-9:
            return np.nan, np.nan
        scores = np.bincount(cluster, self.weights * self.residuals)
        return (scores**2).sum() * effective / (effective - 1), effective - 1


def mean_over(units: pd.DataFrame, values: ArrayLike, groups: ArrayLike | None = None) -> Estimate:
    """The mean of `values`, one for each row of `units`; with `groups`, the mean of their means."""
    numbers = np.asarray(values, dtype=float)
    group = np.zeros(len(numbers), int) if groups is None else pd.factorize(np.asarray(groups))[0]
    sizes = np.bincount(group)
    weights = 1 / (len(sizes) * sizes[group])
    mean = float(weights @ numbers)
    clusters = np.column_stack([units[name] for name in ("participant", "problem", "block")])
    within = numbers - (np.bincount(group, numbers) / sizes)[group]
    unshrunk = within * np.sqrt(sizes / np.where(sizes > 1, sizes - 1, np.nan))[group]
    return Estimate(mean, weights, numbers - mean, unshrunk, clusters)


def share_interval(units: pd.DataFrame, events: ArrayLike) -> Interval:
    """The exact binomial interval at the sample size that the clusters are worth.

    Korn and Graubard (1998). Unlike a t interval, it keeps its width near 0 and 1.
    """
    estimate = mean_over(units, events)
    share, (variance, df) = float(np.mean(np.asarray(events))), estimate.variance()
    if np.isnan(variance):
        return Interval(np.nan, np.nan, np.nan)
    size = min(len(units), share * (1 - share) / variance if 0 < share < 1 and variance else np.inf)
    size *= (ndtri(0.975) / stdtrit(df, 0.975)) ** 2
    hits, misses = size * share, size * (1 - share)
    low = betaincinv(hits, misses + 1, 0.025) if hits else 0.0
    high = betaincinv(hits + 1, misses, 0.975) if misses else 1.0
    return Interval(float(np.sqrt(variance)), float(low), float(high))


class TTest(NamedTuple):
    """An unpaired pooled-variance t-test, its 95% interval and Hedges' g."""

    t: float
    df: int
    p: float
    t_low: float
    t_high: float
    hedges_g: float


def t_test(first: ArrayLike, second: ArrayLike) -> TTest:
    """Test the mean of `first` minus the mean of `second`.

    >>> round(t_test([2, 4], [0, 2]).t ** 2, 6)
    2.0
    """
    a, b = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    df, squares = len(a) + len(b) - 2, len(a) * a.var() + len(b) * b.var()
    if df < 2 or squares < 1e-20:
        return TTest(np.nan, df, np.nan, np.nan, np.nan, np.nan)
    gap, deviation = float(a.mean() - b.mean()), float(np.sqrt(squares / df))
    error, low, high = _t_interval(gap, deviation * np.sqrt(1 / len(a) + 1 / len(b)), df)
    p = 2 * float(stdtr(df, -abs(gap) / error))
    return TTest(gap / error, df, p, low, high, gap / deviation * (1 - 3 / (4 * df - 1)))


def _t_interval(value: float, error: float, df: float) -> Interval:
    margin = float(stdtrit(df, 0.975) * error)
    return Interval(float(error), value - margin, value + margin)
