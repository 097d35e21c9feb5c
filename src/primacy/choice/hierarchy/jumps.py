"""Metropolis moves for each person, given the group.

People are independent given the group, so one pass over the trials tries a move for everybody.
These moves cross between a person's modes, and over the steps of a rugged likelihood, where
NUTS cannot go.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from primacy.choice.hierarchy.observations import Observations

_FROM_THE_GROUP, _ONE_AT_A_TIME = 0.3, 0.5


def jump(
    observations: Observations,
    mean: Array,
    spread: Array,
    archive: Array,
    people: Array,
    moves: Array,
    key: Array,
) -> Array:
    """People's coefficients after that many tries.

    A try changes one of a person's coefficients or all. It draws them anew from the group, or adds
    a share of the difference between two earlier draws in `archive` (ter Braak and Vrugt 2008).
    """
    dimensions, count = people.shape

    def log_prior(people: Array) -> Array:
        return -(((people - mean) / spread) ** 2).sum(axis=0) / 2

    def move(index: Array, current: Any) -> Any:
        people, likelihood = current
        size = (dimensions + 1) * count
        random = jax.random.uniform(jax.random.fold_in(key, index), (size + 6,), minval=1e-16)
        noise, (kind, width, axis, reach, one, other) = random[:size], random[size:]
        noise, fresh = noise.reshape(-1, count), kind < _FROM_THE_GROUP
        pair = archive[(jnp.stack([one, other]) * len(archive)).astype(int)]
        share = jnp.minimum(1, 10 ** (0.5 - 2 * reach))
        drawn = mean + spread * jnp.sqrt(2) * lax.erf_inv(2 * noise[1:] - 1)
        proposed = jnp.where(fresh, drawn, people + share * (pair[0] - pair[1]))
        moved = (width > _ONE_AT_A_TIME) | (jnp.arange(dimensions) == (axis * dimensions) // 1)
        # The first pass only finds the likelihood where people stand.
        proposed = jnp.where(moved[:, None] & (index > 0), proposed, people)
        new = jnp.nan_to_num(observations.log_likelihood(proposed), nan=-jnp.inf)
        odds = new - likelihood + jnp.where(fresh, 0, log_prior(proposed) - log_prior(people))
        accepted = jnp.log(noise[0]) < odds
        return jnp.where(accepted, proposed, people), jnp.where(accepted, new, likelihood)

    return lax.fori_loop(0, moves + (moves > 0), move, (people, jnp.full(count, -jnp.inf)))[0]
