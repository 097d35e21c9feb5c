"""Fitting again on part of each participant's data: held-out prediction, and reliability."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtri

from primacy.choice.checks import check_count
from primacy.choice.evaluation.folds import deal, halves
from primacy.choice.inference.fitted import Fit
from primacy.choice.inference.fitting import check_maximum_likelihood, likelihood_of
from primacy.choice.inference.maximum import Maximiser
from primacy.choice.inference.posterior import Posterior
from primacy.choice.models.baselines import CHANCE
from primacy.choice.trials import Trials

MOST_FOLDS = 50
_FEWEST_FOR_AN_INTERVAL, _MOST_CONDITIONS = 5, 6


def held_out_likelihood(
    fitted: Fit, *, folds: int = 4, checkpoints: str | Path | None = None
) -> pd.DataFrame:
    """Predict each fold of a participant's data from a regularised fit to their other folds.

    Blocks are dealt to the folds in turn, condition by condition. Where a condition has one block,
    blocks are cut into stretches instead, and `held_out_unit` says which it was. The model lives
    through held-out trials, but their choices do not count towards its fit.

    That fit starts afresh with half as many starts, and finds the posterior mode under a weak
    prior. Since n choices cannot rule out a slip, its predictions are mixed with chance at a weight
    of 1/(n + 1). `held_out` is their negative log-likelihood, summed over folds.
    """
    check_maximum_likelihood(fitted, "held_out_likelihood")
    check_count("folds", folds, 2, MOST_FOLDS)
    fold, by_block = deal(fitted.trials, folds)
    whole, guess = likelihood_of(fitted.trials, fitted.model), by_chance(fitted.trials)
    history, predicted = whole.history, np.zeros(len(fold))
    for number in np.unique(fold):
        held = fold == number
        posterior = Posterior.weak(replace(whole, counted=~held))
        label = f"Fitting {fitted.model.name} without fold {number + 1}"
        modes = _maximiser(fitted, checkpoints)(posterior, label)
        known = history.sum_by_participant(history.choices * ~held).repeat(history.lengths)
        expected = np.nan_to_num(np.exp(whole.by_trial(modes.positions)))
        predicted[held] = np.log((known * expected + np.exp(guess)) / (known + 1))[held]
    losses = -history.sum_by_participant(predicted)
    return fitted.table[["participant", "model"]].assign(
        held_out=np.where(fitted.table["failure"] == "", losses, np.nan),
        held_out_unit=np.where(by_block, "blocks", "stretches of trials"),
    )


def by_chance(trials: Trials) -> np.ndarray:
    """Each trial's log-likelihood if all offered options are equally likely."""
    return likelihood_of(trials, CHANCE).by_trial(np.zeros((len(trials.participants), 0)))


def reliability(fitted: Fit, *, checkpoints: str | Path | None = None) -> pd.DataFrame:
    """How well each parameter ranks the participants alike in two halves of their data.

    Each half has half of every condition. `correlation` is Spearman's, and `reliability` steps it
    up to the whole length (Spearman and Brown), with a 95% interval from `low` to `high`.

    With two to six conditions, `within_conditions` is the mean correlation when each is fitted
    alone. Where that is the higher, people rank differently by condition, so fit them apart.
    """
    check_maximum_likelihood(fitted, "reliability")
    whole, half = likelihood_of(fitted.trials, fitted.model), halves(fitted.trials)
    maximise, names = _maximiser(fitted, checkpoints), [each.name for each in fitted.model.free]

    def correlations(rows: np.ndarray | bool) -> tuple[list[float], int]:
        estimates, usable = [], (fitted.table["failure"] == "").to_numpy()
        for number in 0, 1:
            counted = rows & (half == number)
            label = f"Fitting {fitted.model.name} to half {number + 1}"
            optima = maximise(replace(whole, counted=counted), label)
            usable = usable & (
                whole.history.sum_by_participant(whole.history.choices * counted) > 0
            )
            estimates.append(whole.values_at(optima.positions))
        found = [rank_correlation(*(each[name][usable] for each in estimates)) for name in names]
        return found, int(usable.sum())

    pooled, count = correlations(True)
    within = np.clip([[r, *correlation_interval(r, count)] for r in pooled], 0, 1).reshape(-1, 3)
    codes, conditions = pd.factorize(fitted.trials.frame.get("condition", pd.Series()))
    apart = range(len(conditions) if 1 < len(conditions) <= _MOST_CONDITIONS else 0)
    by_condition = pd.DataFrame([correlations(codes == each)[0] for each in apart], columns=names)
    table = pd.DataFrame(
        {
            "model": fitted.model.name,
            "parameter": names,
            "participants": count,
            "correlation": pooled,
        }
    )
    table[["reliability", "low", "high"]] = 2 * within / (1 + within)
    return table.assign(within_conditions=by_condition.mean().to_numpy(float))


def rank_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Spearman's, or NaN where there are under three pairs or one side does not vary."""
    ranks = pd.DataFrame({"first": first, "second": second}).dropna().rank()
    varies = len(ranks) > 2 and (ranks.nunique() > 1).all()
    return float(ranks["first"].corr(ranks["second"])) if varies else np.nan


def correlation_interval(r: float, pairs: int) -> tuple[float, float]:
    """A 95% interval for a rank correlation, on Fisher's z (Bonett and Wright 2000)."""
    if pairs < _FEWEST_FOR_AN_INTERVAL:
        return np.nan, np.nan
    # A perfect ranking counts as one with two neighbours swapped, so that z is finite.
    most = 1 - 12 / (pairs**3 - pairs)
    margin = ndtri(0.975) * np.sqrt((1 + r**2 / 2) / (pairs - 3))
    low, high = np.tanh(np.arctanh(np.clip(r, -most, most)) + np.array([-margin, margin]))
    return float(np.minimum(low, r)), float(np.maximum(high, r))


def _maximiser(fitted: Fit, checkpoints: str | Path | None) -> Maximiser:
    return Maximiser((fitted.starts + 1) // 2, fitted.seed, checkpoints)
