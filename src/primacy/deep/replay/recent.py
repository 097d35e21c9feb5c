"""The newest decisions in a buffer, in the order in which they were made."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from primacy.deep.replay.vectors import RingBuffer


class Recent(NamedTuple):
    """Rows, oldest first. Only those that are `held` hold a decision."""

    batch: Any
    held: jax.Array
    reward: jax.Array
    terminal: jax.Array
    over: jax.Array
    discount: jax.Array | float


def recent(replay: Any, state: Any, size: int) -> Recent:
    """The last `size` rows of a `VectorReplay` or a `FrameReplay`."""
    back = jnp.arange(size, 0, -1)
    if isinstance(state, RingBuffer):
        rows, stored = (state.added - back) % replay.capacity, state.stored
        steps = stored.reward[rows], stored.terminal[rows], stored.over[rows]
        held = back <= replay.rows(state)
        return Recent(replay.batch_at(state, rows), held, *steps, replay.discount)
    rows, chances = (state.head - back) % replay.capacity, replay.chances(state)
    held = (back <= jnp.minimum(state.head, replay.capacity)) & (chances[rows] > 0)
    steps = state.reward[rows], state.terminal[rows], chances[(rows + 1) % replay.capacity] == 0
    discount = state.horizon.discount if replay.annealed else replay.discount
    return Recent(replay.batch_at(state, rows), held, *steps, discount)
