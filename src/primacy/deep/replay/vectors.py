"""Uniform replay of vector observations, with n-step targets."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import DTypeLike

from primacy.deep.environments.environment import Spaces, Transition
from primacy.deep.replay.replay import Batch


class RingBuffer(NamedTuple):
    """The i-th transition ever added lies in row i mod capacity."""

    stored: Transition
    added: jax.Array


@dataclass(frozen=True)
class VectorReplay:
    spaces: Spaces
    capacity: int
    n_step: int
    discount: float

    def init(self) -> RingBuffer:
        def zeros(*shape: int, dtype: DTypeLike = jnp.float32) -> jax.Array:
            return jnp.zeros((self.capacity, *shape), dtype)

        shape = self.spaces.observation_shape
        action = zeros(dtype=jnp.int32) if self.spaces.discrete else zeros(self.spaces.actions)
        flags = zeros(dtype=bool), zeros(dtype=bool)
        return RingBuffer(
            Transition(zeros(*shape), action, zeros(), zeros(*shape), *flags), jnp.int32(0)
        )

    def rows(self, state: RingBuffer) -> jax.Array:
        return jnp.minimum(state.added, self.capacity)

    def add(self, state: RingBuffer, transition: Transition) -> RingBuffer:
        row = state.added % self.capacity
        stored = jax.tree.map(lambda column, x: column.at[row].set(x), state.stored, transition)
        return RingBuffer(stored, state.added + 1)

    def cut(self, state: RingBuffer) -> RingBuffer:
        over = state.stored.over.at[(state.added - 1) % self.capacity].set(state.added > 0)
        return state._replace(stored=state.stored._replace(over=over))

    def sample(self, state: RingBuffer, key: jax.Array, size: int) -> Batch:
        return self.batch_at(state, jax.random.randint(key, (size,), 0, self.rows(state)))

    def prioritize(
        self, state: RingBuffer, batch: Batch, priorities: jax.Array | None
    ) -> RingBuffer:
        return state

    def batch_at(self, state: RingBuffer, first: jax.Array) -> Batch:
        """The targets from rows `first`. Each stops at an episode's end or at the newest row."""
        stored = state.stored
        ahead = jnp.arange(self.n_step)
        rows = (first[:, None] + ahead) % self.capacity
        stops = stored.over[rows] | (rows == (state.added - 1) % self.capacity)
        length = jnp.where(stops, ahead + 1, self.n_step).min(axis=1)
        last = (first + length - 1) % self.capacity
        powers = jnp.float32(self.discount) ** jnp.arange(self.n_step + 1)
        rewards = jnp.where(ahead < length[:, None], stored.reward[rows] * powers[:-1], 0)
        return Batch(
            observation=stored.observation[first],
            action=stored.action[first],
            reward=rewards.sum(axis=1),
            discount=jnp.where(stored.terminal[last], 0, powers[length]),
            next_observation=stored.next_observation[last],
        )
