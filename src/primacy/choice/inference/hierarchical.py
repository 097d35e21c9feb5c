"""Empirical Bayes: a distribution over participants, learned from them, shrinks each estimate.

A parameter's position in its range goes through the probit function, where participants are
normally distributed. Expectation maximisation finds that distribution's mean and variance: first
under a Laplace approximation, which is quick but understates the variance, and then by importance
sampling.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import logsumexp, softmax, stdtrit

from primacy.choice.inference.descent import Minima, descend
from primacy.choice.inference.fitted import Fit
from primacy.choice.inference.fitting import check_maximum_likelihood, positions_of, tabulate
from primacy.choice.inference.history import History
from primacy.choice.inference.likelihood import SCREEN, Likelihood
from primacy.choice.inference.posterior import Posterior, positions_at, probits_of
from primacy.choice.inference.search import AGREEMENT, Optima, search
from primacy.choice.streams import stream
from primacy.errors import InputError
from primacy.progress import progress

FEWEST_PARTICIPANTS = 5
_MOST_ROUNDS, _SETTLED = 100, 0.003
_SAMPLINGS, _LEAST_DF = 2, 4


def fit_hierarchical(fitted: Fit, *, prior_weight: float = 0.1) -> Fit:
    """Turn a maximum-likelihood fit into a hierarchical one, whose estimates are posterior modes.

    The result's `group` has each parameter's `median` over participants and the range from `low`
    to `high` that holds 95% of people like them, allowing for the error of the group's estimate.
    Its `aic` and `bic` are missing, as they need the maximum. Everyone shares one set of bounds.
    It needs 5 participants.

    Args:
        prior_weight: How many imaginary participants, spread evenly over each parameter's range,
            join the real ones. They keep the group's variance from collapsing.
    """
    if fitted.posterior is not None:
        check_maximum_likelihood(fitted, "fit_hierarchical")
    check_enough(len(fitted.estimates))
    if not 0 < prior_weight < np.inf:
        raise InputError(f"prior_weight must be above 0; got {prior_weight}.")
    history = History.of(fitted.trials, fitted.model)
    shared = fitted.model.on(history.reward_scale, history.most_offered)
    likelihood, free = Likelihood.of(shared, history), shared.free
    people, positions = positions_of(fitted, likelihood)
    posterior = Posterior(likelihood, np.zeros(len(free)), np.ones(len(free)))
    if not free:
        return replace(fitted, group=_group(posterior, positions))
    with progress(f"Pooling {fitted.model.name}", 3) as advance:
        posterior, modes = _expect_and_maximise(posterior, people, positions, prior_weight)
        advance(1)
        # Following each mode as the prior moves can strand it, so search again from scratch.
        anew = search(posterior, people, free, fitted.starts, fitted.seed, advance)
        stranded = anew.loss < posterior.loss(people, modes.positions)
        positions = np.where(stranded[:, None], anew.positions, modes.positions)
        modes = descend(posterior.surface, people, positions)
        agreeing = anew.agreeing * (anew.loss < modes.loss + AGREEMENT)
        random = stream(fitted.seed, "group")
        for _ in range(_SAMPLINGS):
            posterior, doubt = _refine(posterior, people, modes.positions, prior_weight, random)
            modes = descend(posterior.surface, people, modes.positions)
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
    group = _group(posterior, doubt)
    return replace(fitted, model=likelihood.model, table=table, group=group)


def check_enough(participants: int) -> None:
    if participants < FEWEST_PARTICIPANTS:
        raise InputError(
            f"A hierarchical fit needs at least {FEWEST_PARTICIPANTS} fitted participants, and "
            f"there are {participants}. Use the individual fits."
        )


def _expect_and_maximise(
    posterior: Posterior, people: np.ndarray, positions: np.ndarray, prior_weight: float
) -> tuple[Posterior, Minima]:
    for _ in range(_MOST_ROUNDS):
        modes = descend(posterior.surface, people, positions)
        positions, before = modes.positions, posterior
        doubt = _covariance(posterior, people, positions).diagonal(axis1=1, axis2=2)
        posterior = _maximise(posterior, probits_of(positions)[0], doubt, prior_weight)
        if _change(before, posterior) < _SETTLED:
            break
    return posterior, modes


def _refine(
    posterior: Posterior,
    people: np.ndarray,
    modes: np.ndarray,
    prior_weight: float,
    random: Generator,
) -> tuple[Posterior, np.ndarray]:
    """The group's distribution from one weighted sample, and each participant's variances.

    Half of the points lie around a participant's mode, and half are spread like the group.
    """
    count, dimensions = modes.shape
    group = np.broadcast_to(np.diag(posterior.variance), (count, dimensions, dimensions))
    centres = np.stack([probits_of(modes)[0], np.tile(posterior.mean, (count, 1))], axis=1)
    roots = np.linalg.cholesky(2 * np.stack([_covariance(posterior, people, modes), group], axis=1))
    noise = random.normal(size=(dimensions, SCREEN))
    probits = (centres[..., None] + roots @ noise).swapaxes(2, 3).reshape(count, -1, dimensions)
    scores = np.linalg.inv(roots) @ (probits[:, None] - centres[:, :, None]).swapaxes(2, 3)
    densities = -(scores**2).sum(axis=2) / 2 - np.linalg.slogdet(roots)[1][..., None]
    evidence = -posterior.likelihood.loss(people, positions_at(probits)) - logsumexp(densities, 1)
    for _ in range(10 * _MOST_ROUNDS):
        prior = -((probits - posterior.mean) ** 2 @ (0.5 / posterior.variance))
        weights, before = softmax(evidence + prior, axis=1)[:, None], posterior
        means = (weights @ probits)[:, 0]
        doubt = (weights @ probits**2)[:, 0] - means**2
        posterior = _maximise(posterior, means, doubt, prior_weight)
        if _change(before, posterior) < _SETTLED / 3:
            break
    return posterior, doubt


def _maximise(
    posterior: Posterior, means: np.ndarray, doubt: np.ndarray, prior_weight: float
) -> Posterior:
    """The group's distribution, given the mean and variance of each participant's probits."""
    weight = len(means) + prior_weight
    mean = means.sum(axis=0) / weight
    squares = ((means - mean) ** 2 + doubt).sum(axis=0) + prior_weight * (1 + mean**2)
    return replace(posterior, mean=mean, variance=squares / weight)


def _change(before: Posterior, after: Posterior) -> float:
    return np.abs([after.mean - before.mean, after.variance**0.5 - before.variance**0.5]).max()


def _covariance(posterior: Posterior, people: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Of each participant's probits, under a Laplace approximation."""
    slopes = probits_of(positions)[1]
    curvature = posterior.surface(people, positions).curvature
    precision = curvature / slopes[:, None] / slopes[:, :, None]
    # Where a staircase is steep, rounding alone could make the matrix singular.
    ridge = 1e-10 * precision.max(axis=(1, 2), keepdims=True) * np.eye(positions.shape[1])
    return np.linalg.inv(precision + ridge)


def _group(posterior: Posterior, doubt: np.ndarray) -> pd.DataFrame:
    """The range is a t prediction interval for one more participant.

    Each participant informs the mean by their reliability, and the variance by its square.
    """
    model, spread = posterior.model, np.sqrt(posterior.variance)
    reliability = np.clip(1 - doubt / posterior.variance, 0, 1)
    count, df = reliability.sum(axis=0).clip(1), ((reliability**2).sum(axis=0) - 1).clip(_LEAST_DF)
    margin = stdtrit(df, 0.975) * spread * np.sqrt((count + 1) / (count - 1).clip(1))
    probits = posterior.mean[:, None] + margin[:, None] * [0, -1, 1]
    positions = positions_at(probits)
    rows = [
        (model.name, each.name, *each.value_at(positions[i]), posterior.mean[i], spread[i])
        for i, each in enumerate(model.free)
    ]
    names = ["model", "parameter", "median", "low", "high", "probit_mean", "probit_sd"]
    return pd.DataFrame(rows, columns=names)
