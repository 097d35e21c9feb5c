"""Proportional sampling for prioritised replay (Schaul et al. 2016)."""

import jax
import jax.numpy as jnp

_BLOCK = 256
_FLOOR = 1e-10


def from_losses(losses: jax.Array) -> jax.Array:
    return jnp.sqrt(jnp.maximum(losses, 0) + _FLOOR)


def importance(priorities: jax.Array) -> jax.Array:
    """Weights of priority^-½, scaled so that the batch's largest is 1."""
    weights = jax.lax.rsqrt(priorities + _FLOOR)
    return weights / weights.max()


def draw_rows(chances: jax.Array, key: jax.Array, size: int, stratified: bool) -> jax.Array:
    """Rows in proportion to `chances`; if stratified, one from each equal share of their sum.

    A block is found first, and then a row in it. That needs no tree to be kept up to date, and
    rounding cannot hide a small chance behind a large running sum.
    """
    blocks = jnp.pad(chances, (0, -len(chances) % _BLOCK)).reshape(-1, _BLOCK)
    totals = blocks.sum(axis=1)
    shares = jax.random.uniform(key, (size,), jnp.float32)
    if stratified:
        shares = (jnp.arange(size) + shares) / size
    block, rest = jax.vmap(_locate, (None, 0))(totals, shares * totals.sum())
    return block * _BLOCK + jax.vmap(_locate)(blocks[block], rest)[0]


def _locate(chances: jax.Array, point: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The last possible entry that starts at or before `point`, and how far into it that lies."""
    starts = jnp.concatenate([jnp.zeros(1, chances.dtype), jnp.cumsum(chances)[:-1]])
    index = jnp.where((chances > 0) & (starts <= point), jnp.arange(len(chances)), 0).max()
    return index, point - starts[index]
