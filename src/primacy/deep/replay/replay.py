"""What the training loop asks of a replay buffer."""

from typing import Any, NamedTuple, Protocol

import jax

from primacy.deep.environments.environment import Spaces, Transition


class Batch(NamedTuple):
    """Samples for the n-step target `reward + discount * V(next_observation)`.

    `reward` is the discounted sum over the j ≤ n steps taken. `discount` is γ^j, or 0 where the
    episode reached a terminal state.
    """

    observation: jax.Array
    action: jax.Array
    reward: jax.Array
    discount: jax.Array
    next_observation: jax.Array


class Replay(Protocol):
    """Pure functions over a tree of arrays.

    An array whose first axis has length `capacity` is storage. Checkpoints hold only its first
    `rows(state)` rows, and pad them with zeros to the capacity of the run that reads them.
    """

    @property
    def spaces(self) -> Spaces: ...

    @property
    def capacity(self) -> int: ...

    def init(self) -> Any:
        """An empty buffer."""

    def rows(self, state: Any) -> jax.Array:
        """How many rows of the storage have been written."""

    def add(self, state: Any, transition: Transition) -> Any: ...

    def cut(self, state: Any) -> Any:
        """End the episode at the newest transition, as a time limit would."""

    def sample(self, state: Any, key: jax.Array, size: int) -> Any:
        """A batch of the kind that the agent's `update` takes."""

    def prioritize(self, state: Any, batch: Any, priorities: jax.Array | None) -> Any:
        """Store the priorities that the update on `batch` gave."""
