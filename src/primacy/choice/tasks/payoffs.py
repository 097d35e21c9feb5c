"""Payoff distributions in one form that is quick to draw from."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import ndtri

# A normal distribution is stored as this many equally likely quantiles.
_QUANTILES = 1000


class Payoffs(NamedTuple):
    """Numbered distributions, each a run of equally likely slots (Walker's alias method).

    Distribution `d` has `count[d]` slots from `first[d]`. A slot pays `main` with probability
    `share`, and otherwise `alias`.
    """

    first: Any
    count: Any
    main: Any
    alias: Any
    share: Any

    @classmethod
    def resampling(cls, payoffs: np.ndarray, count: np.ndarray) -> "Payoffs":
        """Distributions that each draw evenly from their run of `payoffs`."""
        return cls(np.cumsum(count) - count, count, payoffs, payoffs, np.ones(len(payoffs)))

    @classmethod
    def of(cls, distributions: Sequence[tuple[np.ndarray, np.ndarray, np.ndarray]]) -> "Payoffs":
        """From each distribution's payoffs, their probabilities and their normal noise's SD."""
        slots = [_alias_slots(*_with_noise(*each)) for each in distributions]
        count = np.array([len(main) for main, _, _ in slots])
        return cls(np.cumsum(count) - count, count, *map(np.concatenate, zip(*slots, strict=True)))

    @classmethod
    def two_valued(cls, high: np.ndarray, low: np.ndarray, chance: np.ndarray) -> "Payoffs":
        """Distributions that each pay `high` with a `chance`, and otherwise `low`."""
        return cls(np.arange(len(high)), np.ones(len(high), int), high, low, chance)

    def joined(self, later: "Payoffs") -> "Payoffs":
        """These distributions, and then those of `later`."""
        shifted = later._replace(first=later.first + len(self.main))
        return Payoffs(*map(np.concatenate, zip(self, shifted, strict=True)))

    @property
    def means(self) -> np.ndarray:
        expected = self.share * self.main + (1 - self.share) * self.alias
        return np.add.reduceat(expected, self.first) / self.count


def draw(payoffs: Payoffs, distribution: jax.Array, uniform: jax.Array) -> jax.Array:
    """A payoff from each `distribution`, given as many uniform numbers."""
    scaled = uniform * payoffs.count[distribution]
    slot = payoffs.first[distribution] + scaled.astype(int)
    is_main = scaled - jnp.floor(scaled) < payoffs.share[slot]
    return jnp.where(is_main, payoffs.main[slot], payoffs.alias[slot])


def _with_noise(payoffs: np.ndarray, chances: np.ndarray, sd: np.ndarray) -> tuple[Any, Any]:
    if not sd.any():
        return payoffs, chances
    quantiles = ndtri((np.arange(_QUANTILES) + 0.5) / _QUANTILES)
    noisy = payoffs[:, None] + sd[:, None] * quantiles / quantiles.std()
    return noisy.ravel(), chances.repeat(_QUANTILES)


def _alias_slots(payoffs: np.ndarray, chances: np.ndarray) -> tuple[Any, Any, Any]:
    share, alias = chances * len(chances) / chances.sum(), payoffs.copy()
    short, spare = list(np.flatnonzero(share < 1)), list(np.flatnonzero(share >= 1))
    while short and spare:
        filled, donor = short.pop(), spare.pop()
        alias[filled] = payoffs[donor]
        share[donor] -= 1 - share[filled]
        (short if share[donor] < 1 else spare).append(donor)
    return payoffs, alias, np.minimum(share, 1)
