"""Choice probabilities in log space, finite however large the preferences are."""

from functools import reduce

import jax.numpy as jnp
from jax import Array, lax

# XLA fuses a chain of additions into its neighbours, but stops at a reduction.
_MOST_OPTIONS_UNROLLED = 8

TIE = 1e-9
"""Numbers this close, in proportion, are equal: rounding must not break a tie."""


def total(numbers: Array) -> Array:
    """The sum over options, which are the first axis."""
    numbers = numbers.astype(float)
    return reduce(jnp.add, numbers) if len(numbers) <= _MOST_OPTIONS_UNROLLED else numbers.sum(0)


def largest(numbers: Array) -> Array:
    """The maximum over options."""
    return (
        reduce(jnp.maximum, numbers) if len(numbers) <= _MOST_OPTIONS_UNROLLED else numbers.max(0)
    )


def log_softmax(preferences: Array, offered: Array) -> Array:
    """Log probabilities in proportion to exp(preference), and `-inf` where not offered.

    >>> jnp.exp(log_softmax(jnp.array([5e3, 5e3, 9e3]), jnp.array([True, True, False]))).tolist()
    [0.5, 0.5, 0.0]
    """
    shifted = _below_best(preferences, offered)
    return shifted - jnp.log(total(jnp.exp(shifted)))


def log_epsilon_softmax(
    preferences: Array, shortlist: Array, offered: Array, exploration: Array
) -> Array:
    """log((1 - Kε) softmax + ε): Eq. 2 of Shteingart et al. (2013), for K offered options.

    The softmax runs over the options on the `shortlist`.
    """
    shifted = _below_best(preferences, shortlist)
    weights = jnp.exp(shifted)
    explores, norm = exploration > 0, total(weights)
    mixed = (1 - total(offered) * exploration) * weights / norm + exploration
    # Above 0, ε keeps the probability from underflowing. At 0 this is `log_softmax`.
    logs = jnp.log(jnp.where(explores, mixed, 1 / norm)) + jnp.where(explores, 0, shifted)
    return jnp.where(offered, logs, -jnp.inf)


def _below_best(preferences: Array, allowed: Array) -> Array:
    masked = jnp.where(allowed, preferences, -jnp.inf)
    return masked - lax.stop_gradient(largest(masked))
