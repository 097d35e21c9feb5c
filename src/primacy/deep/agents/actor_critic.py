"""A soft actor-critic, composed of networks, a value loss, an optimiser and a projection."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import optax

from primacy.deep.agents.agent import (
    Agent,
    AgentState,
    Feedback,
    Parameters,
    apply_gradients,
    update_targets,
)
from primacy.deep.environments.environment import Spaces
from primacy.deep.networks.actor_critic import Networks, squashed_gaussian
from primacy.deep.replay.replay import Batch
from primacy.resets.jax import per_parameter
from primacy.resets.reset import Network


class ValueLoss(Protocol):
    """What the critics' outputs mean, and how they are trained."""

    def value(self, output: jax.Array) -> jax.Array:
        """Q, from one critic's output."""

    def __call__(
        self, outputs: list[jax.Array], following: list[jax.Array], batch: Batch, cost: jax.Array
    ) -> jax.Array:
        """The loss, from the critics at (s, a), their targets at (s', a') and α log π(a'|s')."""


@dataclass(frozen=True)
class SquaredError:
    """The mean of Σ_j (Q_j - y)², where y = r + γ (min_j Q̄_j(s', a') - α log π(a'|s'))."""

    def value(self, output: jax.Array) -> jax.Array:
        return output[:, 0]

    def __call__(
        self, outputs: list[jax.Array], following: list[jax.Array], batch: Batch, cost: jax.Array
    ) -> jax.Array:
        target = batch.reward + batch.discount * (jnp.minimum(*map(self.value, following)) - cost)
        q_1, q_2 = map(self.value, outputs)
        return ((q_1 - target) ** 2 + (q_2 - target) ** 2).mean()


@dataclass(frozen=True)
class Adam:
    """Equal settings give an equal optimiser, which lets runs share their compiled code."""

    learning_rate: float
    final_learning_rate: float = 0.0
    decay_updates: int = 0

    def __call__(self) -> optax.GradientTransformation:
        falling = self.learning_rate, self.final_learning_rate, self.decay_updates
        return optax.adam(optax.linear_schedule(*falling) if self.decay_updates else falling[0])


@dataclass(frozen=True, kw_only=True)
class ActorCritic(Agent):
    """The update of Haarnoja et al. (2018): critics, targets, and then actor and temperature.

    Its parameters are those of its networks, and `temperature`, which is log α.

    Attributes:
        make_optimizer: Gives the Optax optimiser of every array.
        projection: Applied to networks when they are drawn, and after each of their steps.
        augment: `augment(batch, key)` gives the batch to learn from.
        l2: This times the squared norm of the weights is added to each loss.
    """

    model: Networks
    make_optimizer: Callable[[], optax.GradientTransformation]
    value_loss: ValueLoss = SquaredError()
    projection: Callable[[Parameters], Parameters] = dict
    augment: Callable[[Any, jax.Array], Batch] | None = None
    target_rate: float = 0.005
    initial_temperature: float = 1.0
    entropy_per_dimension: float = -0.5
    l2: float = 0.0

    @property
    def networks(self) -> list[Network]:
        return [*self.model.layers, ["temperature"]]

    @property
    def optimizer(self) -> optax.GradientTransformation:
        return per_parameter(self.make_optimizer())

    def init(self, key: jax.Array, spaces: Spaces) -> AgentState:
        temperature = jnp.float32(math.log(self.initial_temperature))
        parameters = self.projection(self.model.draw(key, spaces)) | {"temperature": temperature}
        targets = {name: parameters[name] for name in self.model.critic_side}
        return AgentState(parameters, targets, self.optimizer.init(parameters))

    def act(
        self, state: AgentState, observations: jax.Array, key: jax.Array, step: jax.Array | None
    ) -> jax.Array:
        features = self.model.encode(state.parameters, observations)
        head = self.model.actor(state.parameters["actor"], features)
        shape = (len(head), head.shape[1] // 2)
        noise = jnp.zeros(shape) if step is None else jax.random.normal(key, shape)
        return squashed_gaussian(head, noise)[0]

    def update(
        self, state: AgentState, batch: Batch, key: jax.Array, count: jax.Array
    ) -> tuple[AgentState, Feedback]:
        """The actor's step reuses the critics' view, and one pass of the new encoder."""
        if self.augment:
            view_key, key, critic_key, actor_key = jax.random.split(key, 4)
            batch = self.augment(batch, view_key)
        else:
            critic_key, actor_key = jax.random.split(jax.random.fold_in(key, 1))
        next_noise, noise = jax.random.normal(key, (2, *batch.action.shape))

        (loss, value), gradients = self._critic_gradients(state, batch, next_noise, critic_key)
        state = update_targets(self._step(state, gradients), self.target_rate)

        features = self._encode_in_chunks(state.parameters, batch.observation)
        state, metrics = self._improve_policy(state, features, noise, actor_key)
        return state, Feedback({"critic_loss": loss, "value": value, **metrics})

    def critic_loss(
        self, critics: Parameters, state: AgentState, batch: Batch, noise: jax.Array, key: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        """The value loss, with a' drawn from the policy; and the mean of Q_1."""
        model, online, slow = self.model, state.parameters, state.targets
        head = model.actor(online["actor"], model.encode(online, batch.next_observation))
        action, log_density = squashed_gaussian(head, noise)
        following = model.critics(slow, model.encode(slow, batch.next_observation), action)
        outputs = model.critics(
            critics, model.encode(critics, batch.observation), batch.action, key
        )
        cost = jnp.exp(online["temperature"]) * log_density
        loss = self.value_loss(outputs, following, batch, cost) + self._penalty(critics)
        return loss, self.value_loss.value(outputs[0]).mean()

    def actor_loss(
        self, actor: Any, online: Parameters, features: jax.Array, noise: jax.Array, key: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        """The mean of α log π(a|s) - min_j Q_j(s, a), and the entropy H."""
        action, log_density = squashed_gaussian(self.model.actor(actor, features, key), noise)
        value = jnp.minimum(*self._q_values(online, features, action))
        loss = (jnp.exp(online["temperature"]) * log_density - value).mean()
        return loss + self._penalty(actor), -log_density.mean()

    def values(self, parameters: Parameters, batch: Batch) -> jax.Array:
        features = self.model.encode(parameters, batch.observation)
        return sum(self._q_values(parameters, features, batch.action), jnp.zeros(())) / 2

    def activations(self, parameters: Parameters, batch: Batch) -> dict[str, jax.Array]:
        return self.model.activations(parameters, batch.observation, batch.action)

    def _improve_policy(
        self, state: AgentState, features: jax.Array, noise: jax.Array, key: jax.Array
    ) -> tuple[AgentState, dict[str, jax.Array]]:
        """The actor's step, and the temperature's on α (H - H*), whose slope in log α is itself."""
        parameters = state.parameters
        (loss, entropy), gradient = jax.value_and_grad(self.actor_loss, has_aux=True)(
            parameters["actor"], parameters, features, noise, key
        )
        temperature = jnp.exp(parameters["temperature"])
        excess = entropy - self.entropy_per_dimension * noise.shape[1]
        metrics = {"actor_loss": loss, "entropy": entropy, "temperature": temperature}
        return self._step(state, {"actor": gradient, "temperature": temperature * excess}), metrics

    def _critic_gradients(
        self, state: AgentState, batch: Batch, noise: jax.Array, key: jax.Array
    ) -> Any:
        """The loss, the value and the gradients, as means over the chunks of the batch."""
        critics = {name: state.parameters[name] for name in self.model.critic_side}
        differentiated = jax.value_and_grad(self.critic_loss, has_aux=True)
        if (count := self.model.chunks(batch.observation)) == 1:
            return differentiated(critics, state, batch, noise, key)

        def add(total: Any, chunk: Any) -> tuple[Any, None]:
            found = differentiated(critics, state, *chunk)
            return jax.tree.map(lambda a, b: a + b / count, total, found), None

        zeros = (jnp.float32(0), jnp.float32(0)), jax.tree.map(jnp.zeros_like, critics)
        chunks = *_split((batch, noise), count), jax.random.split(key, count)
        return jax.lax.scan(add, zeros, chunks)[0]

    def _encode_in_chunks(self, parameters: Parameters, observations: jax.Array) -> jax.Array:
        if (count := self.model.chunks(observations)) == 1:
            return self.model.encode(parameters, observations)
        parts = jax.lax.map(lambda x: self.model.encode(parameters, x), _split(observations, count))
        return parts.reshape(len(observations), -1)

    def _step(self, state: AgentState, gradients: Parameters) -> AgentState:
        state = apply_gradients(self.optimizer, state, gradients)
        moved = {name: state.parameters[name] for name in gradients if name != "temperature"}
        return state._replace(parameters=state.parameters | self.projection(moved))

    def _q_values(self, critics: Parameters, features: jax.Array, actions: jax.Array) -> list[Any]:
        return list(map(self.value_loss.value, self.model.critics(critics, features, actions)))

    def _penalty(self, networks: Any) -> jax.Array | float:
        weights = [x for x in jax.tree.leaves(networks) if x.ndim > 1]
        return self.l2 and self.l2 * sum((x**2).sum() for x in weights)


def _split(arrays: Any, count: int) -> Any:
    """Equal chunks of each array, along a new first axis."""
    return jax.tree.map(lambda x: x.reshape(count, -1, *x.shape[1:]), arrays)
