"""Fitting again on part of each participant's data: held-out prediction, and reliability."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from primacy.choice.checks import check_count
from primacy.choice.inference.fitting import Fit, check_maximum_likelihood, likelihood_of
from primacy.choice.inference.likelihood import Likelihood
from primacy.choice.inference.maximum import Maximiser
from primacy.choice.inference.search import Optima
from primacy.choice.trials import Trials

MOST_FOLDS = 50


def held_out_likelihood(
    fitted: Fit, *, folds: int = 4, checkpoints: str | Path | None = None
) -> pd.DataFrame:
    """Predict each fold of a participant's data from a new fit to their other folds.

    Blocks are dealt to the folds in turn. Whoever has one block has it cut into stretches
    instead, and `held_out_unit` says which it was. The model lives through held-out trials, but
    their choices do not count towards its fit, which starts afresh with half as many starts.
    `held_out` is the negative log-likelihood summed over folds.
    """
    check_maximum_likelihood(fitted, "held_out_likelihood")
    check_count("folds", folds, 2, MOST_FOLDS)
    fold, by_block = deal(fitted.trials, folds)
    people = np.arange(len(by_block))
    losses = [
        replace(likelihood, counted=fold == number).loss(people, optima.positions)
        for number, likelihood, optima in _refits(fitted, fold, checkpoints)
    ]
    return fitted.table[["participant", "model"]].assign(
        held_out=np.where(fitted.table["failure"] == "", sum(losses), np.nan),
        held_out_unit=np.where(by_block, "blocks", "stretches of trials"),
    )


def reliability(fitted: Fit, *, checkpoints: str | Path | None = None) -> pd.DataFrame:
    """How well each parameter ranks the participants alike in two halves of their data.

    The halves are the odd and the even blocks, or those of a single block. `correlation` is
    Spearman's, and `reliability` steps it up to the whole length (Spearman and Brown).
    """
    check_maximum_likelihood(fitted, "reliability")
    fold, _ = deal(fitted.trials, 2)
    halves, usable = [], (fitted.table["failure"] == "").to_numpy()
    for number, likelihood, optima in _refits(fitted, fold, checkpoints):
        choices = (fold != number) & (fitted.trials.choice_codes >= 0)
        usable = usable & (likelihood.history.sum_by_participant(choices) > 0)
        halves.append(optima.positions)
    rows = []
    for i, parameter in enumerate(fitted.model.free):
        r = rank_correlation(halves[0][usable, i], halves[-1][usable, i])
        stepped_up = np.nan if np.isnan(r) else 2 * max(r, 0) / (1 + max(r, 0))
        rows.append((fitted.model.name, parameter.name, usable.sum(), r, stepped_up))
    return pd.DataFrame(
        rows, columns=["model", "parameter", "participants", "correlation", "reliability"]
    )


def rank_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Spearman's, or NaN where there are under three pairs or one side does not vary."""
    ranks = pd.DataFrame({"first": first, "second": second}).dropna().rank()
    varies = len(ranks) > 2 and (ranks.nunique() > 1).all()
    return float(ranks["first"].corr(ranks["second"])) if varies else np.nan


def deal(trials: Trials, folds: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's fold, and for each participant whether whole blocks were dealt."""
    person = pd.factorize(trials.frame["participant"])[0]
    blocks = pd.Series(trials.block_codes).groupby(person)
    by_block = blocks.nunique().to_numpy() > 1
    in_turn = (trials.block_codes - blocks.transform("min")) % folds
    stretch = blocks.cumcount() * folds // blocks.transform("size")
    return np.where(by_block[person], in_turn, stretch), by_block


def _refits(
    fitted: Fit, fold: np.ndarray, checkpoints: str | Path | None
) -> Iterator[tuple[int, Likelihood, Optima]]:
    whole = likelihood_of(fitted.trials, fitted.model)
    maximise = Maximiser((fitted.starts + 1) // 2, fitted.seed, checkpoints)
    for number in np.unique(fold):
        likelihood = replace(whole, counted=fold != number)
        label = f"Fitting {fitted.model.name} without fold {number + 1}"
        yield number, likelihood, maximise(likelihood, label)
