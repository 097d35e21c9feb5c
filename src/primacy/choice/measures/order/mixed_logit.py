"""A conditional logit with lapses, in which every coefficient varies between participants."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

Floats = NDArray[np.float64]

_PIECE = 50
_LEAST_LAPSE, _USUAL_LAPSE_LOGIT = 1e-3, -3.0
# Precisions of the group's means: nearly flat, but enough to keep them finite.
_COEFFICIENT_PRECISION, _LAPSE_PRECISION = 1e-4, 0.3
_POOLED_STEPS, _MIXED_STEPS, _HALVINGS = 30, 10, 4


class _Policy(NamedTuple):
    softmax: Floats
    lapse: Floats
    probabilities: Floats


@dataclass(frozen=True, eq=False)
class Choices:
    """Trials in pieces of equal length, each of one participant, so that sums are matrix products.

    Arrays are options by pieces by trials. Padding offers one option only, and so counts for
    nothing. A participant's `weights` are a coefficient for each predictor, then a lapse logit.
    """

    predictors: Floats
    offered: NDArray[np.bool_]
    chosen: NDArray[np.bool_]
    owner: NDArray[np.intp]
    place: NDArray[np.intp]

    @classmethod
    def of(
        cls, predictors: Floats, offered: np.ndarray, choice: np.ndarray, participant: np.ndarray
    ) -> "Choices":
        """`participant` counts from 0, and never falls."""
        lengths = np.bincount(participant)
        pieces = -(-lengths // _PIECE)
        shift = (pieces.cumsum() - pieces) * _PIECE - (lengths.cumsum() - lengths)
        place, size = np.arange(len(choice)) + shift[participant], int(pieces.sum())
        first = np.arange(len(offered)) == 0
        chosen = np.arange(len(offered))[:, None] == choice
        offered, chosen = (_pad(each, place, size, first[:, None]) for each in (offered, chosen))
        owner = np.arange(len(lengths)).repeat(pieces)
        return cls(_pad(predictors, place, size, 0), offered, chosen, owner, place)

    def pad(self, numbers: Floats) -> Floats:
        return _pad(numbers, self.place, len(self.owner), 0)

    def unpad(self, numbers: Floats) -> Floats:
        return numbers.reshape(len(numbers), -1)[:, self.place]

    def by_participant(self, by_piece: Floats) -> Floats:
        return np.add.reduceat(by_piece, np.flatnonzero(np.diff(self.owner, prepend=-1)))

    def policy(self, weights: Floats) -> _Policy:
        own = weights[self.owner]
        logits = (self.predictors @ own[:, :-1, None])[..., 0] + self._excluded
        odds = np.exp(logits - logits.max(axis=0))
        softmax = odds / odds.sum(axis=0)
        lapse = _LEAST_LAPSE + (1 - _LEAST_LAPSE) * expit(own[:, -1:])
        return _Policy(softmax, lapse, softmax + lapse * (self._uniform - softmax))

    def loss(self, policy: _Policy) -> Floats:
        """Each participant's negative log-likelihood."""
        return -self.by_participant(np.log((policy.probabilities * self.chosen).sum(0)).sum(1))

    def linearise(self, policy: _Policy) -> tuple[Floats, Floats]:
        """The probabilities' derivatives by the weights, each over √p, and that 1/√p."""
        softmax, lapse, probabilities = policy
        whiten = self.offered / np.sqrt(probabilities + ~self.offered)
        slopes = np.zeros((*softmax.shape, self.predictors.shape[-1] + 1))
        expected = np.einsum("opt,optw->ptw", softmax, self.predictors)
        np.subtract(self.predictors, expected, out=slopes[..., :-1])
        slopes *= ((1 - lapse) * softmax * whiten)[..., None]
        lapse_slope = (lapse - _LEAST_LAPSE) * (1 - lapse) / (1 - _LEAST_LAPSE)
        slopes[..., -1] = lapse_slope * (self._uniform - softmax) * whiten
        return slopes, whiten

    def project(self, slopes: Floats, numbers: Floats) -> Floats:
        """Each participant's sum of `slopes` times `numbers`."""
        return self.by_participant((numbers[:, :, None] @ slopes).sum(axis=0)[:, 0])

    def score_and_information(self, policy: _Policy) -> tuple[Floats, Floats]:
        slopes, whiten = self.linearise(policy)
        score = self.project(slopes, (self.chosen - policy.probabilities) * whiten)
        return score, self.by_participant(sum(each.mT @ each for each in slopes))  # type: ignore[arg-type]

    @cached_property
    def _excluded(self) -> Floats:
        return np.where(self.offered, 0, -np.inf)

    @cached_property
    def _uniform(self) -> Floats:
        return self.offered / self.offered.sum(axis=0)


@dataclass(frozen=True, eq=False)
class MixedLogit:
    """Each participant's `weights` at their mode, under a normal `covariance` across people."""

    choices: Choices
    weights: Floats
    covariance: Floats

    @classmethod
    def fit(cls, choices: Choices) -> "MixedLogit":
        """Fisher scoring from the pooled fit, with the covariance by EM on Laplace's posteriors."""
        mean, people = _pooled(choices), choices.owner[-1] + 1
        gain = np.append(mean[:-1], 0)  # People differ above all in how noisily they choose.
        covariance = (np.eye(len(mean)) + np.outer(gain, gain)) / 4
        weights = np.tile(mean, (people, 1))
        policy = choices.policy(weights)
        for _ in range(_MIXED_STEPS):
            score, information = choices.score_and_information(policy)
            evidence = score + (information @ weights[..., None])[..., 0]
            mean, target, posterior = _shrunk(evidence, information, covariance, centred=True)
            weights, policy = _descend(choices, weights, policy, target, mean, covariance)
            covariance = ((weights - mean).T @ (weights - mean) + posterior.sum(axis=0)) / people
        return cls(choices, weights, covariance)

    def residuals_and_remainder(self, regressor: Floats) -> tuple[Floats, Floats, Floats]:
        """By option and trial: the probability, the choice's residual, and what is left of
        `regressor` once all that the weights could absorb is taken out (Neyman's C(α)).

        An error in the weights therefore leaves the sum of residual times remainder unmoved.
        """
        choices, regressor = self.choices, self.choices.pad(regressor)
        policy = choices.policy(self.weights)
        probabilities, information = policy.probabilities, choices.score_and_information(policy)[1]
        slopes, whiten = choices.linearise(policy)
        evidence = choices.project(slopes, regressor * np.sqrt(probabilities))
        _, absorbed, _ = _shrunk(evidence, information, self.covariance, centred=False)
        remainder = regressor - whiten * (slopes @ absorbed[choices.owner, :, None])[..., 0]
        residuals = choices.chosen - probabilities
        return choices.unpad(probabilities), choices.unpad(residuals), choices.unpad(remainder)


def _pad(array: np.ndarray, place: np.ndarray, pieces: int, fill: object) -> np.ndarray:
    padded = np.full((len(array), pieces * _PIECE, *array.shape[2:]), fill, array.dtype)
    padded[:, place] = array
    return padded.reshape(len(array), pieces, _PIECE, *array.shape[2:])


def _group_prior(size: int) -> tuple[Floats, Floats]:
    """The mean and precision of the group's mean weights."""
    precision = np.append(np.full(size - 1, _COEFFICIENT_PRECISION), _LAPSE_PRECISION)
    return np.append(np.zeros(size - 1), _USUAL_LAPSE_LOGIT), np.diag(precision)


def _pooled(choices: Choices) -> Floats:
    """One set of weights for everyone. Steps end once they gain less than one nat."""
    start, precision = _group_prior(choices.predictors.shape[-1] + 1)

    def at(mean: Floats) -> tuple[float, _Policy]:
        policy = choices.policy(np.tile(mean, (choices.owner[-1] + 1, 1)))
        penalty = (mean - start) @ precision @ (mean - start) / 2
        return float(choices.loss(policy).sum() + penalty), policy

    mean, (loss, policy) = start, at(start)
    for _ in range(_POOLED_STEPS):
        score, information = (each.sum(axis=0) for each in choices.score_and_information(policy))
        step = np.linalg.solve(information + precision, score - precision @ (mean - start))
        for share in 0.5 ** np.arange(2 * _HALVINGS):
            if (tried := at(mean + share * step))[0] < loss:
                break
        else:
            break
        mean, gained, (loss, policy) = mean + share * step, loss - tried[0], tried
        if gained < 1:
            break
    return mean


def _shrunk(
    evidence: Floats, information: Floats, covariance: Floats, *, centred: bool
) -> tuple[Floats, Floats, Floats]:
    """Henderson's mixed-model equations: the group's mean, each participant's weights, and the
    covariance of those. Unless `centred`, the group's prior has a mean of zero.
    """
    start, precision = _group_prior(len(covariance))
    between = np.linalg.inv(covariance)
    posterior = np.linalg.inv(information + between)
    pulled = between @ (posterior @ evidence[..., None]).sum(axis=0)[:, 0]
    curvature = (between @ posterior @ information).sum(axis=0) + precision
    mean = np.linalg.solve(curvature, pulled + centred * precision @ start)
    return mean, (posterior @ (evidence + between @ mean)[..., None])[..., 0], posterior


def _descend(
    choices: Choices,
    weights: Floats,
    policy: _Policy,
    target: Floats,
    mean: Floats,
    covariance: Floats,
) -> tuple[Floats, _Policy]:
    """Move each participant as far towards `target` as lowers their penalised loss."""
    between = np.linalg.inv(covariance)

    def penalised(weights: Floats, policy: _Policy) -> Floats:
        return choices.loss(policy) + ((weights - mean) @ between * (weights - mean)).sum(1) / 2

    step, before = target - weights, penalised(weights, policy)
    for shrink in [*[0.4] * (_HALVINGS - 1), 0.0, 0.0]:
        policy = choices.policy(weights + step)
        worse = penalised(weights + step, policy) > before + 1e-9
        if not worse.any():
            break
        step[worse] *= shrink
    return weights + step, policy
