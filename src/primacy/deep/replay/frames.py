"""Replay that stores each frame once, and builds stacks and n-step targets when it samples."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import DTypeLike

from primacy.deep.environments.environment import Spaces, Transition
from primacy.deep.replay.priorities import draw_rows, importance


class Horizon(NamedTuple):
    """The n and γ of the targets. They are state, so that an intervention can anneal them."""

    n_step: jax.Array
    discount: jax.Array


class FrameBuffer(NamedTuple):
    """A ring of rows, each with an observation's newest frame and what was done on seeing it.

    The next row holds the next observation. After a time limit that row holds nothing else, and
    the new episode starts one row later. No target looks past a terminal, so it needs no such row.

    Attributes:
        age: Rows since the stack was last emptied, counted up to the stack's depth.
        priority: Zero where the row holds no transition, or has lost its earlier frames.
        serial: How many transitions were added before this one.
        head: The row of the next transition, before it wraps around.
        highest: The largest priority so far, which a new transition gets.
    """

    frames: jax.Array
    age: jax.Array
    action: jax.Array
    reward: jax.Array
    terminal: jax.Array
    priority: jax.Array
    serial: jax.Array
    head: jax.Array
    added: jax.Array
    highest: jax.Array
    horizon: Horizon


class Sequences(NamedTuple):
    """A `Batch`, with the K steps that follow each sample. Those arrays are (K, batch, ...).

    Attributes:
        actions: a_t to a_{t+K-1}.
        futures: s_{t+1} to s_{t+K}.
        reached: Whether that future was seen, with no terminal on the way.
        weight: The importance weight of each sample.
        rows: Where each sample lies, for its new priority.
    """

    observation: jax.Array
    action: jax.Array
    reward: jax.Array
    discount: jax.Array
    next_observation: jax.Array
    actions: jax.Array
    futures: jax.Array
    reached: jax.Array
    weight: jax.Array
    rows: jax.Array


@dataclass(frozen=True, kw_only=True)
class FrameReplay:
    """Images are bytes, (height, width, frames). A vector is a stack of one frame.

    Attributes:
        transitions: How many of the newest transitions it keeps.
        n_step: The first n, and the largest that the horizon may hold.
        depth: How many following steps come with each sample.
        blank_start: Fill the stack at a start with zeros, and not with the first frame.
        annealed: Take n and γ from the state's horizon. Otherwise an inherited one is ignored.
    """

    spaces: Spaces
    transitions: int
    n_step: int
    discount: float
    depth: int = 0
    blank_start: bool = False
    prioritized: bool = False
    clip_rewards: bool = False
    annealed: bool = False

    @property
    def stack(self) -> int:
        return self.spaces.observation_shape[-1] if self._images else 1

    @property
    def capacity(self) -> int:
        """Rows for the transitions, for the last frames of episodes, and for the oldest stack."""
        ends = math.ceil(self.transitions / self.spaces.time_limit)
        return self.transitions + ends + self.stack + 3

    def init(self) -> FrameBuffer:
        def zeros(dtype: DTypeLike, *shape: int) -> jax.Array:
            return jnp.zeros((self.capacity, *shape), dtype)

        spaces = self.spaces
        pixels = math.prod(spaces.observation_shape) // self.stack
        return FrameBuffer(
            frames=zeros(jnp.uint8 if self._images else jnp.float32, pixels),
            age=zeros(jnp.int32),
            action=zeros(jnp.int32) if spaces.discrete else zeros(jnp.float32, spaces.actions),
            reward=zeros(jnp.float32),
            terminal=zeros(bool),
            priority=zeros(jnp.float32),
            serial=zeros(jnp.int32),
            head=jnp.int32(0),
            added=jnp.int32(0),
            highest=jnp.float32(1),
            horizon=self._first_horizon(),
        )

    def rows(self, state: FrameBuffer) -> jax.Array:
        return jnp.minimum(state.head + (state.added > 0), self.capacity)

    def add(self, state: FrameBuffer, transition: Transition) -> FrameBuffer:
        ahead = (state.head + jnp.arange(self.stack + 2)) % self.capacity
        row, terminal = ahead[0], transition.terminal
        pair = jnp.stack([transition.observation, transition.next_observation])
        older = jnp.where(terminal, 0, jnp.minimum(state.age[row] + 1, self.stack))
        reward = jnp.clip(transition.reward, -1, 1) if self.clip_rewards else transition.reward
        state = state._replace(
            frames=state.frames.at[ahead[:2]].set(pair.reshape(2, -1, self.stack)[..., -1]),
            age=state.age.at[ahead[1]].set(older),
            action=state.action.at[row].set(transition.action),
            reward=state.reward.at[row].set(reward),
            terminal=state.terminal.at[row].set(terminal),
            priority=state.priority.at[ahead].set(jnp.where(ahead == row, state.highest, 0)),
            serial=state.serial.at[row].set(state.added),
            head=state.head + 1,
            added=state.added + 1,
        )
        return self.cut(state, transition.over)

    def cut(self, state: FrameBuffer, wanted: bool | jax.Array = True) -> FrameBuffer:
        under_way = state.age[state.head % self.capacity] > 0
        head = state.head + (wanted & under_way)
        age = state.age.at[head % self.capacity].multiply(jnp.where(wanted, 0, 1))
        return state._replace(head=head, age=age)

    def sample(self, state: FrameBuffer, key: jax.Array, size: int) -> Sequences:
        return self.batch_at(state, draw_rows(self.chances(state), key, size, self.prioritized))

    def chances(self, state: FrameBuffer) -> jax.Array:
        """For each row, a number proportional to its probability of being drawn."""
        return jnp.where(state.serial >= state.added - self.transitions, state.priority, 0)

    def prioritize(
        self, state: FrameBuffer, batch: Sequences, priorities: jax.Array | None
    ) -> FrameBuffer:
        """A row that was drawn twice gets the larger of its new priorities."""
        if priorities is None or not self.prioritized:
            return state
        priority = state.priority.at[batch.rows].set(0).at[batch.rows].max(priorities)
        highest = jnp.maximum(state.highest, priorities.max())
        return state._replace(priority=priority, highest=highest)

    def batch_at(self, state: FrameBuffer, first: jax.Array) -> Sequences:
        """The samples at rows `first`. Each stops at an episode's end or at the newest frame."""
        ahead = jnp.arange(max(self.n_step, self.depth))[:, None]
        rows = (first + ahead) % self.capacity
        held, terminal = state.priority[rows] > 0, state.terminal[rows]
        reached = jnp.cumsum(~held | terminal, axis=0) == 0
        n_step, discount = state.horizon if self.annealed else self._first_horizon()
        taken = held & (ahead <= reached.sum(axis=0)) & (ahead < n_step)
        length = taken.sum(axis=0)
        return Sequences(
            observation=self._observations(state, first),
            action=state.action[first],
            reward=jnp.where(taken, state.reward[rows] * discount**ahead, 0).sum(axis=0),
            discount=jnp.where((taken & terminal).any(axis=0), 0, discount**length),
            next_observation=self._observations(state, first + length),
            actions=state.action[rows[: self.depth]],
            futures=self._observations(state, rows[: self.depth] + 1),
            reached=reached[: self.depth],
            weight=importance(state.priority[first]),
            rows=first,
        )

    @property
    def _images(self) -> bool:
        return len(self.spaces.observation_shape) == 3

    def _first_horizon(self) -> Horizon:
        return Horizon(jnp.int32(self.n_step), jnp.float32(self.discount))

    def _observations(self, state: FrameBuffer, rows: jax.Array) -> jax.Array:
        age = state.age[rows % self.capacity]

        def earlier(back: int) -> jax.Array:
            frames = state.frames[(rows - jnp.minimum(back, age)) % self.capacity]
            return jnp.where((back > age)[..., None], 0, frames) if self.blank_start else frames

        stacks = jnp.stack([earlier(back) for back in reversed(range(self.stack))], axis=-1)
        return stacks.reshape(*rows.shape, *self.spaces.observation_shape)
