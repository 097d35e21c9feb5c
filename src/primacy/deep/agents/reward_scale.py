"""Dividing rewards by the spread of the discounted return, so that values fit fixed atoms."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp

from primacy.deep.environments.environment import Transition
from primacy.deep.normalization import Moments


class Returns(NamedTuple):
    """The running return G, and the moments and the largest size of all G so far."""

    current: jax.Array
    moments: Moments
    largest: jax.Array


@dataclass(frozen=True)
class RewardScale:
    """σ_G, but at least max|G| / `limit`, which keeps rare rewards within atoms up to `limit`."""

    discount: float
    limit: float = float("inf")

    def init(self) -> Returns:
        return Returns(jnp.float32(0), Moments.none_yet(()), jnp.float32(0))

    def add(self, returns: Returns, transition: Transition) -> Returns:
        """G ← γ (1 - d) G + r, where d marks this decision as the last of its episode."""
        now = jnp.where(transition.over, 0, self.discount * returns.current) + transition.reward
        return Returns(now, returns.moments.add(now), jnp.maximum(returns.largest, jnp.abs(now)))

    def __call__(self, returns: Returns) -> jax.Array:
        return jnp.maximum(jnp.sqrt(returns.moments.variance), returns.largest / self.limit) + 1e-8
