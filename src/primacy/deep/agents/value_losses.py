"""What an actor-critic's critics put out, and how they are trained."""

from dataclasses import dataclass
from typing import Protocol

import jax
import jax.numpy as jnp

from primacy.deep.networks.distributional import project
from primacy.deep.replay.replay import Batch


class ValueLoss(Protocol):
    def value(self, output: jax.Array) -> jax.Array:
        """Q, from one critic's output."""

    def __call__(
        self, outputs: list[jax.Array], following: list[jax.Array], batch: Batch, cost: jax.Array
    ) -> jax.Array:
        """The loss, from the critics at (s, a), their targets at (s', a') and α log π(a'|s')."""


@dataclass(frozen=True)
class SquaredError:
    """The mean of Σ_j (Q_j - y)², where y = r + γ (min_j Q̄_j(s', a') - α log π(a'|s'))."""

    def value(self, output: jax.Array) -> jax.Array:
        return output[:, 0]

    def __call__(
        self, outputs: list[jax.Array], following: list[jax.Array], batch: Batch, cost: jax.Array
    ) -> jax.Array:
        target = batch.reward + batch.discount * (jnp.minimum(*map(self.value, following)) - cost)
        q_1, q_2 = map(self.value, outputs)
        return ((q_1 - target) ** 2 + (q_2 - target) ** 2).mean()


@dataclass(frozen=True)
class CrossEntropy:
    """Each critic gives logits over atoms z between ± `limit` (Bellemare et al. 2017).

    Both learn the distribution of r + γ (z - α log π(a'|s')) under the target with the smaller Q.
    """

    atoms: int
    limit: float

    @property
    def support(self) -> jax.Array:
        return jnp.linspace(-self.limit, self.limit, self.atoms)

    def value(self, output: jax.Array) -> jax.Array:
        return (jax.nn.softmax(output) * self.support).sum(-1)

    def __call__(
        self, outputs: list[jax.Array], following: list[jax.Array], batch: Batch, cost: jax.Array
    ) -> jax.Array:
        first, second = map(self.value, following)
        lower = jax.nn.softmax(jnp.where((first <= second)[:, None], following[0], following[1]))
        returns = batch.reward[:, None] + batch.discount[:, None] * (self.support - cost[:, None])
        target = project(returns, lower, self.support)
        return -(target * sum(map(jax.nn.log_softmax, outputs))).sum(-1).mean()
