"""Empirical Bayes: a distribution over participants, learned from them, shrinks each estimate.

A parameter's position in its range goes through the probit function, where participants are
normally distributed. Expectation maximisation with a Laplace approximation finds that
distribution's mean and variance.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from primacy.choice.inference.descent import Minima, descend
from primacy.choice.inference.fitting import Fit, positions_of, tabulate
from primacy.choice.inference.history import History
from primacy.choice.inference.likelihood import Likelihood, Surface
from primacy.choice.inference.search import AGREEMENT, Optima, search
from primacy.errors import InputError
from primacy.progress import log, progress

FEWEST_PARTICIPANTS = 5
_MOST_ROUNDS, _SETTLED = 100, 0.003
# The probit of a bound is that of this share, so that it is finite.
_MARGIN = 1e-3


def fit_hierarchical(fitted: Fit, *, prior_weight: float = 0.1) -> Fit:
    """Turn a maximum-likelihood fit into a hierarchical one, whose estimates are posterior modes.

    The result's `group` has each parameter's `median` over participants and the range from `low`
    to `high` that holds 95% of them. Its `aic` and `bic` are missing, as they need the maximum.

    Args:
        prior_weight: How many imaginary participants, spread evenly over each parameter's range,
            join the real ones. They keep the group's variance from collapsing.
    """
    check_enough(len(fitted.estimates))
    if not 0 < prior_weight < np.inf:
        raise InputError(f"prior_weight must be above 0; got {prior_weight}.")
    history = History.of(fitted.trials, fitted.model)
    shared = fitted.model.on(history.reward_scale, history.most_offered)
    likelihood, free = Likelihood.of(shared, history), shared.free
    people, positions = positions_of(fitted, likelihood)
    posterior = _Posterior(likelihood, np.zeros(len(free)), np.ones(len(free)))
    if not free:
        return replace(fitted, group=_group(posterior))
    with progress(f"Pooling {fitted.model.name}", 3) as advance:
        posterior, modes = _expect_and_maximise(posterior, people, positions, prior_weight)
        advance(1)
        # Following each mode as the prior moves can strand it, so search again from scratch.
        anew = search(posterior, people, free, fitted.starts, fitted.seed, advance)
        stranded = anew.loss < posterior.loss(people, modes.positions)
        positions = np.where(stranded[:, None], anew.positions, modes.positions)
        posterior, modes = _expect_and_maximise(posterior, people, positions, prior_weight)
    agreeing = anew.agreeing * (posterior.loss(people, anew.positions) < modes.loss + AGREEMENT)
    found = modes.positions, likelihood.loss(people, modes.positions), modes.converged, agreeing
    count = len(fitted.table)
    everyone = Optima(
        np.zeros((count, len(free))),
        np.full(count, np.inf),
        np.zeros(count, bool),
        np.zeros(count, int),
    )
    for known, new in zip(everyone, found, strict=True):
        known[people] = new
    table = tabulate(likelihood, everyone, fitted.trials).assign(aic=np.nan, bic=np.nan)
    return replace(fitted, model=likelihood.model, table=table, group=_group(posterior))


def check_enough(participants: int) -> None:
    if participants < FEWEST_PARTICIPANTS:
        raise InputError(
            f"A hierarchical fit needs at least {FEWEST_PARTICIPANTS} fitted participants, and "
            f"there are {participants}. Use the individual fits."
        )


@dataclass(frozen=True)
class _Posterior:
    """The negative log posterior density of the probits, up to a constant."""

    likelihood: Likelihood
    mean: np.ndarray
    variance: np.ndarray

    def loss(self, participants: np.ndarray, positions: np.ndarray) -> np.ndarray:
        return self.likelihood.loss(participants, positions) + self._penalty(positions)

    def surface(self, participants: np.ndarray, positions: np.ndarray) -> Surface:
        loss, gradient, curvature = self.likelihood.surface(participants, positions)
        probits, slopes = _probits(positions)
        return Surface(
            loss + self._penalty(positions),
            gradient + slopes * (probits - self.mean) / self.variance,
            curvature + (slopes**2 / self.variance)[..., None] * np.eye(len(self.mean)),
        )

    def _penalty(self, positions: np.ndarray) -> np.ndarray:
        return ((_probits(positions)[0] - self.mean) ** 2 / self.variance).sum(axis=-1) / 2


def _expect_and_maximise(
    posterior: _Posterior, people: np.ndarray, positions: np.ndarray, prior_weight: float
) -> tuple[_Posterior, Minima]:
    for _ in range(_MOST_ROUNDS):
        modes = descend(posterior.surface, people, positions)
        positions, (probits, slopes) = modes.positions, _probits(modes.positions)
        covariance = np.linalg.inv(posterior.surface(people, positions).curvature)
        doubt = covariance.diagonal(axis1=1, axis2=2) * slopes**2
        weight = len(people) + prior_weight
        mean = probits.sum(axis=0) / weight
        squares = ((probits - mean) ** 2 + doubt).sum(axis=0) + prior_weight * (1 + mean**2)
        change = np.abs(
            [mean - posterior.mean, (squares / weight) ** 0.5 - posterior.variance**0.5]
        )
        if change.max() < _SETTLED:
            return posterior, modes
        posterior = replace(posterior, mean=mean, variance=squares / weight)
    log.warning("The group distribution of %s was still changing.", posterior.likelihood.model.name)
    return posterior, modes


def _probits(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The probits, and their derivatives by position."""
    probits = ndtri(_MARGIN + (1 - 2 * _MARGIN) * positions)
    return probits, (1 - 2 * _MARGIN) * np.sqrt(2 * np.pi) * np.exp(probits**2 / 2)


def _group(posterior: _Posterior) -> pd.DataFrame:
    model, spread = posterior.likelihood.model, np.sqrt(posterior.variance)
    probits = posterior.mean[:, None] + spread[:, None] * ndtri([0.5, 0.025, 0.975])
    positions = (ndtr(probits) - _MARGIN) / (1 - 2 * _MARGIN)
    rows = [
        (model.name, each.name, *each.value_at(positions[i]), posterior.mean[i], spread[i])
        for i, each in enumerate(model.free)
    ]
    names = ["model", "parameter", "median", "low", "high", "probit_mean", "probit_sd"]
    return pd.DataFrame(rows, columns=names)
