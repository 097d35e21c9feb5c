"""What one window of warm-up teaches about the posterior's shape."""

from typing import Any

import numpy as np

from primacy.choice.hierarchy.population import Population
from primacy.choice.hierarchy.transition import Iteration, Tuning
from primacy.choice.hierarchy.transport import Point, Transport

ARCHIVE = 200
# A leashed coefficient moves about a thousandth of its spread in a trajectory.
_LEASH = 1e6


def scattered(
    population: Population, chains: int, random: np.random.Generator
) -> tuple[Point, Tuning]:
    """Starts that lie far apart within the priors, and a tuning that knows nothing yet."""
    reach, widest = 0.7 * population.scale.clip(0, 1), population.spread_scale.clip(0, 1)
    fixed = population.centre + reach * random.uniform(-1, 1, (chains, len(reach)))
    log_spreads = np.log(widest * random.uniform(0.5, 1, (chains, len(widest))))
    contrasts = random.uniform(-0.3, 0.3, (chains, len(population.contrasts)))
    group = np.hstack([fixed, log_spreads, contrasts])
    mean, spread = population.mean_and_spread(group)
    blank = np.zeros(mean.shape[1:])
    transport = Transport(group[0], np.eye(group.shape[1]), blank, blank[:, None] * blank)
    archive = random.normal(size=(ARCHIVE, *blank.shape)) * spread.mean(axis=0) / 2
    start = Point(group, mean + spread * random.normal(size=mean.shape))
    return start, Tuning(transport, blank, archive)


def regrouped(population: Population, people: np.ndarray) -> np.ndarray:
    """For each chain, the group vector that describes its people."""
    columns, chains = population.means.reshape(len(population.centre), -1), len(people)
    fixed = np.linalg.lstsq(columns.T, people.reshape(chains, -1).T)[0].T
    squares = ((people - np.tensordot(fixed, population.means, 1)) ** 2).mean(axis=2)
    shares = np.eye(len(population.spread_scale))[population.spread_of]
    contrasts = np.zeros((chains, len(population.contrasts)))
    return np.hstack([fixed, np.log(squares @ shares / shares.sum(axis=0)) / 2, contrasts])


def around(population: Population, group: np.ndarray, transport: Transport) -> Transport:
    """With the group's centre and scale as if people's coefficients were known."""
    spread = population.mean_and_spread(group)[1].mean(axis=0)
    fixed = ((population.means / spread) ** 2).sum(axis=(1, 2)) + population.scale**-2
    spreads = np.full(len(population.spread_scale), 2 * population.means.shape[-1])
    contrasts = 2 * (population.contrasts**2).sum(axis=(1, 2)) + population.contrast_scale**-2
    root = np.diag(np.r_[fixed, spreads, contrasts] ** -0.5)
    return transport._replace(centre=group.mean(axis=0), root=root)


def learned(
    population: Population,
    window: Iteration,
    leashed: np.ndarray,
    tolerance: float,
    random: np.random.Generator,
) -> Tuning:
    """A tuning from all chains' draws, less the first quarter.

    A normal likelihood's gradient is linear, so regressing gradients on draws gives each person's
    normal approximation. A coefficient joins the `leashed` where what is left over, in units of
    its standard deviation, is above `tolerance`.
    """
    group, people, gradient = (
        np.concatenate(each[:, each.shape[1] // 4 :])
        for each in (window.group, window.start, np.nan_to_num(window.gradient).clip(-1e9, 1e9))
    )
    spread = np.sqrt((population.mean_and_spread(group)[1] ** 2).mean(axis=0))
    # By participant, draw and coefficient, in units in which the group has unit variance.
    x, y = (_centred(each).transpose(2, 0, 1) for each in (people / spread, gradient * spread))
    one = np.eye(len(spread))
    precision = np.linalg.inv(x.mT @ x / len(people) + 1e-9 * one)
    curvature = _positive(-y.mT @ x @ precision / len(people))
    deviation = np.sqrt(np.linalg.inv(curvature + one).diagonal(axis1=1, axis2=2))
    leashed = leashed | ((y + x @ curvature).std(axis=1) * deviation > tolerance).T
    # The gradients of a rugged likelihood are mostly noise, so there the draws alone decide.
    rugged = leashed.any(axis=0)
    curvature = np.where(rugged[:, None, None], _positive(precision - one), curvature)
    curvature = np.ascontiguousarray(curvature.T / spread / spread[:, None])
    mean = population.mean_and_spread(group)[0]
    slope = np.where(rugged, (people - mean).mean(0) / spread**2, gradient.mean(axis=0))
    shift = slope + (curvature * people.mean(axis=0)).sum(axis=1)
    transport = Transport(group.mean(axis=0), _root(group), shift, curvature)
    archive = people[random.integers(len(people), size=ARCHIVE)]
    return Tuning(transport, leashed * _LEASH / spread**2, archive)


def _centred(draws: np.ndarray) -> np.ndarray:
    return draws - draws.mean(axis=0)


def _positive(matrices: np.ndarray) -> Any:
    """The nearest symmetric matrices with no negative eigenvalue."""
    values, vectors = np.linalg.eigh((matrices + matrices.mT) / 2)
    return vectors * values.clip(0)[..., None, :] @ vectors.mT


def _root(draws: np.ndarray) -> np.ndarray:
    """Of their covariance, which is shrunk towards its diagonal where draws are few."""
    (count, size), covariance = draws.shape, np.cov(draws.T)
    shrunk = (count * covariance + size * np.diag(covariance.diagonal())) / (count + size)
    return np.linalg.cholesky(shrunk + 1e-10 * np.eye(size))
