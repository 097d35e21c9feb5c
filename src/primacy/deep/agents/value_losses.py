"""What an actor-critic's critics put out, and how they are trained."""

from dataclasses import dataclass
from functools import reduce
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
        lowest = reduce(jnp.minimum, map(self.value, following))
        target = batch.reward + batch.discount * (lowest - cost)
        return reduce(jnp.add, [(self.value(each) - target) ** 2 for each in outputs]).mean()


@dataclass(frozen=True)
class CrossEntropy:
    """Each critic gives logits over atoms z between ± `limit` (Bellemare et al. 2017).

    All learn the distribution of r + γ (z - α log π(a'|s')) under the target with the least Q.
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
        lower = jax.nn.softmax(reduce(self._lower, following))
        returns = batch.reward[:, None] + batch.discount[:, None] * (self.support - cost[:, None])
        target = project(returns, lower, self.support)
        return -(target * sum(map(jax.nn.log_softmax, outputs))).sum(-1).mean()

    def _lower(self, first: jax.Array, second: jax.Array) -> jax.Array:
        return jnp.where((self.value(first) <= self.value(second))[:, None], first, second)
