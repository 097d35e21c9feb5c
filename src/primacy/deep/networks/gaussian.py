"""The tanh-squashed Gaussian policy."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp

LogStd = Callable[[jax.Array], jax.Array]


def squashed_log_std(unbounded: jax.Array) -> jax.Array:
    return -10 + 6 * (1 + jnp.tanh(unbounded))


def clipped_log_std(unbounded: jax.Array) -> jax.Array:
    return jnp.clip(unbounded, -10, 2)


def squashed_gaussian(
    head: jax.Array, noise: jax.Array, bound: LogStd = squashed_log_std
) -> tuple[jax.Array, jax.Array]:
    """Actions tanh(μ + σ ε) and their log density, from the actor's outputs (μ, u)."""
    shape = noise.shape
    mean, unbounded, noise = _flat(*jnp.split(head, 2, axis=-1), noise)
    log_std = bound(unbounded)
    z = mean + jnp.exp(log_std) * noise
    log_normal = -0.5 * noise**2 - log_std - 0.5 * math.log(2 * math.pi)
    log_slope = 2 * (math.log(2) - z - jax.nn.softplus(-2 * z))  # log(1 - tanh² z), kept finite
    action, log_density = (x.reshape(shape) for x in _flat(jnp.tanh(z), log_normal - log_slope))
    return action, log_density.sum(-1)


def _flat(*arrays: jax.Array) -> list[jax.Array]:
    """On a CPU, XLA vectorises only long rows, and recomputes whatever it can fuse into a user."""
    return jax.lax.optimization_barrier([x.ravel() for x in arrays])
