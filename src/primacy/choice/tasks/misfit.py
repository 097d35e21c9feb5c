"""Checking a schedule against the payoffs that people saw.

Under the true schedule, how far a payoff falls from its scheduled mean cannot be foreseen from
anything earlier, however the people chose. Each check measures how much of it can be.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr

from primacy.choice.models.stepping import by_option
from primacy.choice.trials import Trials

# A schedule is contradicted if it misses this share of the variance in payoffs, by more than
# chance explains at this level. Large samples would otherwise refuse harmless departures.
_SHARE, _LEVEL = 0.03, 0.001
_SUSPICIOUS = 0.02  # A level that is enough to look for a better estimate.
# How many of an option's earlier payoffs foresee its next: few for quick changes, more for slow.
_RECENT = 1, 4
_TRIMMED = 0.01


class Misfit(NamedTuple):
    """The `share` of the variance in payoffs that a schedule misses, and the sign of it."""

    share: float
    p_value: float
    sign: str

    @property
    def is_small(self) -> bool:
        return self.share < _SHARE

    @property
    def is_suspicious(self) -> bool:
        return not self.is_small and self.p_value < _SUSPICIOUS

    @property
    def contradicts(self) -> bool:
        return not self.is_small and self.p_value < _LEVEL

    def __str__(self) -> str:
        return f"{self.sign}, which explains {min(self.share, 1):.0%} of their variance"


@dataclass(frozen=True, eq=False)
class Seen:
    """Every payoff that was shown, in playing order, with its row and option."""

    trials: Trials
    row: np.ndarray
    option: np.ndarray
    payoff: np.ndarray

    @classmethod
    def of(cls, trials: Trials) -> "Seen":
        payoffs = shown_payoffs(trials)
        row, option = np.nonzero(np.isfinite(payoffs))
        return cls(trials, row, option, payoffs[row, option])

    @cached_property
    def units(self) -> np.ndarray:
        """For each row of the trials, its context within its block."""
        return combined(self.trials.block_codes, self.trials.context_codes)

    def misfit(self, residual: np.ndarray, variance: float, cell_size: Any = np.inf) -> Misfit:
        """The gravest of `persistence` and `dependence` on how long an option has been chosen.

        Args:
            residual: Each payoff less its scheduled mean.
            variance: What the shares are shares of.
            cell_size: How many payoffs, this one included, each mean was estimated from.
        """
        habit = "the rewards change with how long an option has been chosen"
        found = (
            *(self.persistence(residual, variance, cell_size, last) for last in _RECENT),
            dependence(residual, self._streaks, variance, habit),
        )
        return max(found, key=lambda each: (each.contradicts, each.share))

    def persistence(
        self, residual: np.ndarray, variance: float, cell_size: Any, last: int
    ) -> Misfit:
        """The covariance of a residual with that option's `last` few, as in reversal or drift."""
        order, place = self._sequences
        # Residuals around a mean of their own are negatively correlated by construction.
        bias, residual = (residual**2 / np.maximum(cell_size - 1, 1))[order], residual[order]
        lags = np.minimum(place, last)
        before = np.append(0, residual.cumsum())
        recent = (before[:-1] - before[np.arange(len(lags)) - lags]) / np.maximum(lags, 1)
        products = (residual * recent + bias)[lags > 0]
        products = products[_typical(self.units[self.row][order][lags > 0], products)]
        sign = "an option's rewards run higher or lower than that for stretches"
        if not (variance and products.any()):
            return Misfit(0, 1, sign)
        z = products.sum() / np.sqrt((products**2).sum())
        return Misfit(products.mean() / variance, ndtr(-z), sign)

    @cached_property
    def _sequences(self) -> tuple[np.ndarray, np.ndarray]:
        """The order that joins each unit's payoffs by option, and each one's place among them."""
        sequence = combined(self.units[self.row], self.option)
        order = sequence.argsort(kind="stable")
        return order, places(np.diff(sequence[order], prepend=-1) != 0)

    @cached_property
    def _streaks(self) -> np.ndarray:
        """For each payoff, 0 if its option was newly chosen, 1 after a few repeats, and so on."""
        order, choice = self.units.argsort(kind="stable"), self.trials.choice_codes
        streak = np.empty(len(order), int)
        streak[order] = places(np.diff(combined(self.units, choice + 1)[order], prepend=-1) != 0)
        return np.digitize(streak[self.row] * (choice[self.row] == self.option), [1, 4])


def dependence(residual: np.ndarray, groups: np.ndarray, variance: float, sign: str) -> Misfit:
    """How far the mean residuals of groups, which were settled before each payoff, lie from 0."""
    sums, squares = np.bincount(groups, residual), np.bincount(groups, residual**2)
    used = squares > 0
    if not (variance and used.any()):
        return Misfit(0, 1, sign)
    sums, squares, counts = sums[used], squares[used], np.bincount(groups)[used]
    share = ((sums**2 - squares) / counts).sum() / len(residual) / variance
    return Misfit(share, chdtrc(used.sum(), (sums**2 / squares).sum()), sign)


def _typical(units: np.ndarray, products: np.ndarray) -> np.ndarray:
    """Leave out the most extreme units at both ends, such as blocks that were filled with zeros."""
    sums = np.bincount(units, products)
    ranks, trimmed = sums.argsort().argsort(), int(_TRIMMED * len(sums))
    return ((ranks >= trimmed) & (ranks < len(sums) - trimmed))[units]


def shown_payoffs(trials: Trials) -> np.ndarray:
    """By row and option, the reward and any forgone payoffs, and NaN for what was not shown."""
    chosen = trials.choice_codes[:, None] == np.arange(len(trials.options))
    forgone = by_option(trials.frame, "forgone", trials.options, np.nan)
    reward = trials.frame["reward"].to_numpy()[:, None]
    return np.where(chosen, reward, np.nan if forgone is None else forgone)


def combined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A code from 0 for each distinct pair of codes."""
    return pd.factorize(first.astype(np.int64) * (second.max(initial=0) + 1) + second)[0]


def places(starts: np.ndarray) -> np.ndarray:
    """Each position's distance from the last at which `starts` holds.

    >>> places(np.array([True, False, False, True, False])).tolist()
    [0, 1, 2, 0, 1]
    """
    positions = np.arange(len(starts))
    return positions - np.maximum.accumulate(positions * starts)
