"""Fitting each participant by maximum likelihood."""

from pathlib import Path

import numpy as np
import pandas as pd

from primacy.choice.inference.fitted import Fit
from primacy.choice.inference.history import History
from primacy.choice.inference.likelihood import Likelihood
from primacy.choice.inference.maximum import STARTS, Maximiser
from primacy.choice.inference.search import Optima
from primacy.choice.models.catalogue import get_model
from primacy.choice.models.model import Model
from primacy.choice.trials import Trials
from primacy.errors import InputError
from primacy.progress import log

SCORES = ("negative_log_likelihood", "trials", "free_parameters", "aic", "bic")
DIAGNOSTICS = ("converged", "starts_agreeing", "on_bounds", "unidentified", "failure")

# An estimate counts as on a bound within this share of its range.
_ON_BOUND = 1e-4


def fit(
    trials: Trials,
    model: str | Model,
    *,
    starts: int = STARTS,
    seed: int = 0,
    checkpoints: str | Path | None = None,
) -> Fit:
    """Fit a model to each participant by maximum likelihood. `methods.fit` is the public form."""
    maximise = Maximiser(starts, seed, checkpoints)
    likelihood = likelihood_of(trials, model)
    optima = maximise(likelihood, f"Fitting {likelihood.model.name}")
    return Fit(
        model=likelihood.model,
        table=tabulate(likelihood, optima, trials),
        trials=trials,
        starts=starts,
        seed=seed,
    )


def likelihood_of(trials: Trials, model: str | Model) -> Likelihood:
    """The likelihood within the bounds that the model has for each participant."""
    model = get_model(model)
    history = History.of(trials, model)
    if taken := model.bounds.keys() & {"participant", "model", *SCORES, *DIAGNOSTICS}:
        raise InputError(f"A table of fits has a column {min(taken)!r}. Rename that parameter.")
    return Likelihood.of(model, history)


def check_maximum_likelihood(fitted: Fit, needed_by: str) -> None:
    """Refuse a hierarchical fit, whose name would stand over the results of another method."""
    if fitted.group is not None or fitted.posterior is not None:
        raise InputError(
            f"{needed_by} needs a maximum-likelihood fit, not a hierarchical one. Give it one from "
            "fit without a method or effects."
        )


def positions_of(fitted: Fit, likelihood: Likelihood) -> tuple[np.ndarray, np.ndarray]:
    """The participants who were fitted, by number, and their estimates in the unit cube."""
    people = pd.Index(fitted.trials.participants).get_indexer(fitted.estimates.index)
    return people, likelihood.positions_of(fitted.estimates, people)


def tabulate(likelihood: Likelihood, optima: Optima, trials: Trials) -> pd.DataFrame:
    """The table of a `Fit`."""
    model, free = likelihood.model, len(likelihood.model.free)
    choices = likelihood.history.sum_by_participant(likelihood.history.choices)
    failure = np.select(
        [choices == 0, ~np.isfinite(optima.loss)],
        ["no choices", "the model gives a choice no chance, or no number, at any parameters"],
        "",
    )
    fitted = failure == ""
    loss = np.where(fitted, optima.loss, np.nan)
    values = likelihood.values_at(optima.positions)
    scores = loss, choices, free, 2 * (loss + free), 2 * loss + free * np.log(choices.clip(1))
    on_bound = np.abs(optima.positions - 0.5) > 0.5 - _ON_BOUND
    diagnostics = (
        optima.converged & fitted,
        optima.agreeing * fitted,
        _names(model, on_bound & fitted[:, None]),
        _names(model, _unidentified(likelihood, optima.positions, on_bound) & fitted[:, None]),
        failure,
    )
    if not fitted.all():
        log.warning(
            "%s could not be fitted to %d of %d participants, such as %s: %s.",
            *(model.name, (~fitted).sum(), len(fitted)),
            *(trials.participants[fitted.argmin()], failure[fitted.argmin()]),
        )
    return pd.DataFrame(
        {"participant": trials.participants, "model": model.name}
        | {name: np.where(fitted, value, np.nan) for name, value in values.items()}
        | dict(zip(SCORES + DIAGNOSTICS, scores + diagnostics, strict=True))
    )


def _unidentified(likelihood: Likelihood, positions: np.ndarray, held: np.ndarray) -> np.ndarray:
    """Flat directions: where the curvature's standard error exceeds half of the whole range.

    Curvature says nothing on a bound, so those estimates are `held` there and left out.
    """
    people, free = positions.shape
    if not free:
        return held
    curvature = likelihood.surface(np.arange(people), positions).curvature
    curvature = np.where(held[:, None] | held[:, :, None], 0, curvature)
    ridge = 1e-3 + 1e-12 * np.abs(curvature).max(axis=(1, 2), keepdims=True)
    variance = np.linalg.inv(curvature + ridge * np.eye(free)).diagonal(axis1=1, axis2=2)
    return (variance > 0.5**2) & ~held


def _names(model: Model, flags: np.ndarray) -> list[str]:
    names = np.array([parameter.name for parameter in model.free], str)
    return [" ".join(names[row]) for row in flags]
