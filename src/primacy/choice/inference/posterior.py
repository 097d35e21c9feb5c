"""A likelihood times a normal prior on the probits of the parameters' positions."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from primacy.choice.inference.history import History
from primacy.choice.inference.likelihood import Likelihood, Surface
from primacy.choice.models.model import Model

# The probit of a bound is that of this share, so that it is finite.
_MARGIN = 1e-3


@dataclass(frozen=True)
class Posterior:
    """The negative log posterior density of the probits, up to a constant."""

    likelihood: Likelihood
    mean: np.ndarray
    variance: np.ndarray

    @classmethod
    def weak(cls, likelihood: Likelihood) -> "Posterior":
        """A prior that spans each range, and so only keeps estimates from running to a bound.

        A log scale reaches far into deterministic choice, so its prior centres a third of the way
        up: for an inverse temperature, on 3 over the reward scale.
        """
        centres = [1 / 3 if each.scale == "log" else 1 / 2 for each in likelihood.model.free]
        return cls(likelihood, ndtri(np.array(centres)), np.ones(len(centres)))

    @property
    def model(self) -> Model:
        return self.likelihood.model

    @property
    def history(self) -> History:
        return self.likelihood.history

    def loss(self, participants: np.ndarray, positions: np.ndarray) -> np.ndarray:
        return self.likelihood.loss(participants, positions) + self._penalty(positions)

    def surface(self, participants: np.ndarray, positions: np.ndarray) -> Surface:
        loss, gradient, curvature = self.likelihood.surface(participants, positions)
        probits, slopes = probits_of(positions)
        return Surface(
            loss + self._penalty(positions),
            gradient + slopes * (probits - self.mean) / self.variance,
            curvature + (slopes**2 / self.variance)[..., None] * np.eye(len(self.mean)),
        )

    def _penalty(self, positions: np.ndarray) -> np.ndarray:
        return ((probits_of(positions)[0] - self.mean) ** 2 / self.variance).sum(axis=-1) / 2


def probits_of(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The probits, and their derivatives by position."""
    probits = ndtri(_MARGIN + (1 - 2 * _MARGIN) * positions)
    return probits, (1 - 2 * _MARGIN) * np.sqrt(2 * np.pi) * np.exp(probits**2 / 2)


def positions_at(probits: np.ndarray) -> np.ndarray:
    """The inverse of `probits_of`."""
    return np.clip((ndtr(probits) - _MARGIN) / (1 - 2 * _MARGIN), 0, 1)
