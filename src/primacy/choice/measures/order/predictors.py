"""All that a learner could go by, were it blind to the order of an option's first two outcomes."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from primacy.choice.measures.order.episodes import Episodes

# Sums of these exponentials stand in for any other rate.
LEARNING_RATES = np.array([0.05, 0.15, 0.4, 0.8])
TRACE_RATES = np.array([0.04, 0.15, 0.45, 1.0])
_OFTEN_PLAYED = 8


class Predictors(NamedTuple):
    """What stood before each choice, by option and trial.

    Attributes:
        blind: Along a last axis: the mean outcome, whether none was seen and whether they differed;
            everyone's liking for the option, its usual payoff, and that while it is untried; and
            for each rate a value, the weight left on its start, and a trace of choices.
        order: 1 if the first outcome was above the second, -1 if below, and otherwise 0.
        seen: How many outcomes the option had shown.
    """

    blind: NDArray[np.float64]
    order: NDArray[np.float64]
    seen: NDArray[np.float64]


def predictors(episodes: Episodes) -> Predictors:
    """Values take the mean of the first two outcomes in place of each, so order cannot enter."""
    units, payoffs = episodes.units, _standardised(episodes.payoffs)
    options, episode, choice = len(payoffs), units["episode"].to_numpy(), units["choice"].to_numpy()
    shape = options, episode.max() + 1
    counts, sums, order, varied = np.zeros((4, *shape))
    values, traces = np.zeros((*shape, len(LEARNING_RATES))), np.zeros((*shape, len(TRACE_RATES)))
    width = 6 + 2 * len(LEARNING_RATES) + len(TRACE_RATES)
    found = Predictors(np.empty((*payoffs.shape, width)), *np.empty((2, *payoffs.shape)))
    liking, usual = _by_gamble(episodes, payoffs)
    for rows in units.groupby("step").indices.values():
        now = np.s_[:, episode[rows]]
        count, total, value, trace = counts[now], sums[now], values[now], traces[now]
        mean, start = total / count.clip(1), (1 - LEARNING_RATES) ** count[..., None]
        known = liking[:, rows], usual[:, rows], usual[:, rows] * (count == 0)
        single = np.stack([mean, count == 0, varied[now], *known], axis=-1)
        found.blind[:, rows] = np.concatenate([single, value, start, trace], axis=-1)
        found.order[:, rows], found.seen[:, rows] = order[now], count

        shown = ~np.isnan(payoffs[:, rows])
        payoff, second = np.nan_to_num(payoffs[:, rows]), shown & (count == 1)
        surprise = np.sign((mean - payoff).round(9))
        learned = value + shown[..., None] * LEARNING_RATES * (payoff[..., None] - value)
        either_order = (total + payoff)[..., None] / 2 * (1 - (1 - LEARNING_RATES) ** 2)
        chosen = np.arange(options)[:, None] == choice[rows]
        values[now] = np.where(second[..., None], either_order, learned)
        traces[now] = trace + TRACE_RATES * (chosen[..., None] - trace)
        order[now] += second * surprise
        varied[now] = np.maximum(varied[now], shown & (count > 0) & (surprise != 0))
        counts[now], sums[now] = count + shown, total + payoff
    return found


def _by_gamble(episodes: Episodes, payoffs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each option's log share of the choices, and its mean payoff, in each trial's problem.

    They stand for tastes and knowledge that people bring to a problem. Where it was seldom played
    they would give away a block's own future, so such problems count as one.
    """
    units = episodes.units
    problem = units.groupby(["problem", "context"])
    often = problem["episode"].transform("nunique") >= _OFTEN_PLAYED
    group = np.where(often, problem.ngroup(), -1)
    chosen = np.arange(len(payoffs))[:, None] == units["choice"].to_numpy()
    shares, means = (
        pd.DataFrame(each.T).groupby(group).transform("mean").to_numpy().T
        for each in (np.where(episodes.offered, chosen, np.nan), payoffs)
    )
    return np.log(np.nan_to_num(shares) + 0.01), np.nan_to_num(means)


def _standardised(payoffs: NDArray[np.float64]) -> NDArray[np.float64]:
    """Free of the reward's unit and zero."""
    centred = payoffs - np.nanmean(payoffs)
    return centred / (np.nanmean(np.abs(centred)) or 1.0)
