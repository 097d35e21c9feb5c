"""What the training loop asks of an agent."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import jax
import optax

from primacy.resets.reset import Network

# Trees of arrays, by the name of their network.
Parameters = dict[str, Any]


class AgentState(NamedTuple):
    """All that an agent has learned. One name picks an array out of all three trees.

    Attributes:
        parameters: The trained arrays, by network.
        targets: Slow copies of some entries of `parameters`, under the same keys.
        optimizer: The state of a `per_parameter` optimiser over `parameters`.
    """

    parameters: Parameters
    targets: Parameters
    optimizer: Parameters


class Feedback(NamedTuple):
    """What one update reports: scalars for the log, and each sample's new replay priority."""

    metrics: dict[str, jax.Array]
    priorities: jax.Array | None = None


class Agent(Protocol):
    """Pure functions over an explicit state. An agent holds no buffer and no reset code."""

    @property
    def networks(self) -> Sequence[Network]:
        """Each network's layers, from input to output, for selections such as "the last two"."""

    def init(self, key: jax.Array) -> AgentState:
        """A freshly drawn agent."""

    def act(
        self, state: AgentState, observations: jax.Array, key: jax.Array, step: jax.Array | None
    ) -> jax.Array:
        """Actions for a batch. `step` is the training step, and None in evaluation."""

    def update(
        self, state: AgentState, batch: Any, key: jax.Array, count: jax.Array
    ) -> tuple[AgentState, Feedback]:
        """One gradient update. `count` is the number of updates before it."""

    def values(self, parameters: Parameters, batch: Any) -> jax.Array:
        """The estimated value of each sample's action, for diagnostics."""

    def activations(self, parameters: Parameters, batch: Any) -> dict[str, jax.Array]:
        """The output of each hidden ReLU layer, by the layer's name, for diagnostics."""


def descend(
    optimizer: optax.GradientTransformation, state: AgentState, gradients: Parameters
) -> AgentState:
    """One optimiser step for the networks that have gradients."""
    before = {name: state.parameters[name] for name in gradients}
    moments = {name: state.optimizer[name] for name in gradients}
    steps, after = optimizer.update(gradients, moments, before)
    parameters = {**state.parameters, **optax.apply_updates(before, steps)}  # type: ignore[dict-item]
    return AgentState(parameters, state.targets, {**state.optimizer, **after})  # type: ignore[dict-item]


def follow(state: AgentState, rate: float | jax.Array) -> AgentState:
    """The targets' step, θ̄ ← (1 - τ) θ̄ + τ θ."""
    online = {name: state.parameters[name] for name in state.targets}
    targets: Any = optax.incremental_update(online, state.targets, rate)
    return state._replace(targets=targets)
