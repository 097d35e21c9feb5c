"""The hierarchy of `MODEL`, by a normal approximation to each person's likelihood.

Every parameter is normal across people, on the scale of its link. Given the approximations this is
a linear mixed model, which is solved directly. Each round then renews them from the gradient and
curvature at two opposite draws from each person's posterior. That averages over the posterior,
where a mode alone would bias the group for people with few trials.

It takes seconds where NUTS takes many minutes, so every estimate can be repeated on simulated data.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import stdtrit

from primacy.choice import Model, Trials
from primacy.choice.hierarchy.priors import Link
from primacy.choice.inference.fitting import likelihood_of
from primacy.choice.inference.likelihood import Likelihood
from primacy.studies.first_outcomes.design import Effort
from primacy.studies.first_outcomes.model import MODEL, PRIORS

_NAMES = [each.name for each in MODEL.free]
_LINKS = {each.name: Link.of(each, PRIORS[each.name]) for each in MODEL.free}
_CENTRE, _SCALE, _SPREAD = (
    np.array([getattr(PRIORS[name], field) for name in _NAMES])
    for field in ("centre", "scale", "spread")
)
_STEP = 0.4  # The share of the approximations that an early round renews.
_IMAGINARY_PEOPLE = 2  # With the prior's spread. They keep a variance from collapsing.
_NUDGE = 1e-5


class _Normals(NamedTuple):
    """Each person's log-likelihood, as shift · z - z · precision · z / 2."""

    precision: np.ndarray
    shift: np.ndarray


@dataclass(frozen=True)
class Hierarchy:
    """On the scale of the links: the group, and each person's normal posterior."""

    mean: np.ndarray
    spread: np.ndarray
    people: np.ndarray
    covariances: np.ndarray

    def table(self) -> pd.DataFrame:
        """Each parameter's group mean with its 95% interval, its spread, and the median person.

        The error is the larger of the posterior's and one that is clustered by person.
        """
        count, covariance = len(self.people), _covariance_of_mean(self.spread, self.covariances)
        scores = (self.people - self.mean) / self.spread**2
        observed = scores.T @ scores * count / (count - 1) + np.diag(_SCALE**-2)
        error = np.maximum(covariance, covariance @ observed @ covariance).diagonal() ** 0.5
        margin = stdtrit(count - 1, 0.975) * error
        columns = {"estimate": self.mean, "standard_error": error}
        columns |= {"low": self.mean - margin, "high": self.mean + margin, "spread": self.spread}
        return pd.DataFrame({"parameter": _NAMES, **columns}).assign(
            median_person=np.concatenate(list(values_of(self.mean[None]).values()))
        )

    def draw(self, random: Generator) -> np.ndarray:
        """One draw from each person's posterior."""
        noise = random.normal(size=(*self.people.shape, 1))
        return self.people + (np.linalg.cholesky(self.covariances) @ noise)[..., 0]


def values_of(predictors: np.ndarray) -> dict[str, np.ndarray]:
    """Each parameter in its own units, from rows on the scale of the links."""
    return {name: _LINKS[name].value(x) for name, x in zip(_NAMES, predictors.T, strict=True)}


def fit_hierarchy(
    trials: Trials, random: Generator, rounds: int = Effort.control_rounds, model: Model = MODEL
) -> Hierarchy:
    """The first half of the rounds finds the solution, and the second averages out their noise."""
    likelihood, shape = likelihood_of(trials, model), (len(trials.participants), len(_NAMES))
    normals = _Normals(np.zeros((*shape, len(_NAMES))), np.zeros(shape))
    found = _solve(normals, _SPREAD)
    for number in range(rounds):
        drawn = found.draw(random)
        new = _approximate(likelihood, np.stack([drawn, 2 * found.people - drawn]))
        step = 1 / (1 / _STEP + max(number - rounds // 2, 0)) if number else 1
        normals = _Normals(*(a + step * (b - a) for a, b in zip(normals, new, strict=True)))
        found = _solve(normals, _spread_of(found) if number else _SPREAD)
    return found


def _approximate(likelihood: Likelihood, points: np.ndarray) -> _Normals:
    """From the mean gradient and curvature over (points, people, parameters)."""
    flat = points.reshape(-1, len(_NAMES))
    people = np.tile(np.arange(points.shape[1]), len(points))
    below, at, above = (
        likelihood.positions_of(values_of(flat + nudge), people) for nudge in (-_NUDGE, 0, _NUDGE)
    )
    slopes, surface = (above - below) / (2 * _NUDGE), likelihood.surface(people, at)
    gradient = (surface.gradient * slopes).reshape(points.shape).mean(axis=0)
    curvature = surface.curvature * slopes[:, None] * slopes[:, :, None]
    precision = curvature.reshape(*points.shape, -1).mean(axis=0)
    return _Normals(precision, _times(precision, points.mean(axis=0)) - gradient)


def _solve(normals: _Normals, spread: np.ndarray) -> Hierarchy:
    covariances = np.linalg.inv(normals.precision + np.diag(spread**-2))
    evidence = _times(covariances, normals.shift).sum(axis=0) / spread**2 + _CENTRE / _SCALE**2
    mean = _covariance_of_mean(spread, covariances) @ evidence
    people = _times(covariances, normals.shift + mean / spread**2)
    return Hierarchy(mean, spread, people, covariances)


def _covariance_of_mean(spread: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    lost = covariances.sum(axis=0) / np.outer(spread, spread) ** 2
    return np.linalg.inv(np.diag(len(covariances) / spread**2 + _SCALE**-2) - lost)


def _spread_of(found: Hierarchy) -> np.ndarray:
    """The people's squared deviations, over how many people their estimates are worth."""
    worth = (1 - found.covariances.diagonal(axis1=1, axis2=2) / found.spread**2).sum(axis=0)
    squares = ((found.people - found.mean) ** 2).sum(axis=0)
    return np.sqrt((squares + _IMAGINARY_PEOPLE * _SPREAD**2) / (worth + _IMAGINARY_PEOPLE))


def _times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (matrices @ vectors[..., None])[..., 0]
