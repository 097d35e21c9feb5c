"""The noisy dense layer of Fortunato et al. (2018), with factorised noise."""

import math
from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp


class NoisyDense(eqx.Module):
    """x (W + W_σ ⊙ φ(ε_in) φ(ε_out)ᵀ) + b + b_σ ⊙ φ(ε_out). A batch shares one draw.

    The scales are None in a layer that was drawn without noise.
    """

    weight: jax.Array
    bias: jax.Array
    weight_scale: jax.Array | None
    bias_scale: jax.Array | None

    @classmethod
    def draw(cls, key: jax.Array, inputs: int, outputs: int, noise: float) -> Self:
        """Means uniform on ±1/√inputs, and scales of noise/√inputs."""
        bound = 1 / math.sqrt(inputs)
        shapes = (inputs, outputs), (outputs,)
        keys = jax.random.split(key)
        weight, bias = (
            jax.random.uniform(k, shape, jnp.float32, -bound, bound)
            for k, shape in zip(keys, shapes, strict=True)
        )
        scales = [jnp.full(s, noise * bound, jnp.float32) if noise else None for s in shapes]
        return cls(weight, bias, *scales)

    def __call__(self, x: jax.Array, key: jax.Array | None = None) -> jax.Array:
        """Without a key, the noise is off."""
        return x @ self.weight + self.bias + self.disturbance(x, key)

    def disturbance(self, x: jax.Array, key: jax.Array | None) -> jax.Array | float:
        """What the noise adds to the output. The noisy matrix itself is never built."""
        if key is None or self.weight_scale is None or self.bias_scale is None:
            return 0.0
        before, after = factors(key, *self.weight.shape)
        return ((x * before) @ self.weight_scale + self.bias_scale) * after


def factors(key: jax.Array, inputs: int, outputs: int) -> tuple[jax.Array, jax.Array]:
    """φ(ε) = sign(ε) √|ε| for independent normal draws, one for each input and each output."""
    normal = jax.random.normal(key, (inputs + outputs,), jnp.float32)
    # Without the barrier, the compiler works out each value again for every sample.
    values = jax.lax.optimization_barrier(jnp.sign(normal) * jnp.sqrt(jnp.abs(normal)))
    return values[:inputs], values[inputs:]
