"""Distributions of returns over fixed atoms (Bellemare et al. 2017), and the head for them."""

from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp

from primacy.deep.networks.noisy import NoisyDense


class DuelingHead(eqx.Module):
    """Log probabilities (batch, actions, atoms) from logits v + d - mean over actions of d."""

    value: NoisyDense
    advantage: NoisyDense

    @classmethod
    def draw(cls, key: jax.Array, inputs: int, actions: int, atoms: int, noise: float) -> Self:
        value_key, advantage_key = jax.random.split(key)
        return cls(
            NoisyDense.draw(value_key, inputs, atoms, noise),
            NoisyDense.draw(advantage_key, inputs, actions * atoms, noise),
        )

    def __call__(self, x: jax.Array, key: jax.Array | None = None) -> jax.Array:
        value_key, advantage_key = (None, None) if key is None else jax.random.split(key)
        value = self.value(x, value_key)[:, None]
        advantage = self.advantage(x, advantage_key).reshape(len(x), -1, value.shape[-1])
        return jax.nn.log_softmax(value + advantage - advantage.mean(axis=1, keepdims=True))


def project(returns: jax.Array, probabilities: jax.Array, support: jax.Array) -> jax.Array:
    """Share each return's probability between its two nearest atoms. Both are (batch, atoms)."""
    clipped = jnp.clip(returns, support[0], support[-1])
    spacing = (support[-1] - support[0]) / (len(support) - 1)
    shares = jnp.maximum(0, 1 - jnp.abs(clipped[:, :, None] - support) / spacing)
    return jnp.einsum("bi,bij->bj", probabilities, shares, precision="highest")
