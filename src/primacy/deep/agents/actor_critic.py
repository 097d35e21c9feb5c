"""A soft actor-critic, composed of networks, a value loss, an optimiser and a projection."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any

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
from primacy.deep.agents.chunks import map_chunks, mean_over_chunks
from primacy.deep.agents.reward_scale import RewardScale
from primacy.deep.agents.value_losses import SquaredError, ValueLoss
from primacy.deep.environments.environment import Spaces, Transition
from primacy.deep.networks.gaussian import LogStd, squashed_gaussian, squashed_log_std
from primacy.deep.networks.networks import Networks
from primacy.deep.replay.replay import Batch
from primacy.resets.jax import per_parameter
from primacy.resets.reset import Network

_RETURNS = "returns"  # Their name among the statistics.
_STATISTICS_RATE = 0.01  # How far running statistics follow one batch.


@dataclass(frozen=True, kw_only=True)
class ActorCritic(Agent):
    """The update of Haarnoja et al. (2018): critics, targets, and then actor and temperature.

    Its parameters are those of its networks, and `temperature`, which is log α.

    Attributes:
        make_optimizer: Gives the Optax optimiser of every array.
        projection: Applied to networks when they are drawn, and after each of their steps.
        augment: `augment(batch, key)` gives the batch to learn from.
        reward_scale: Sampled rewards are divided by it.
        log_std: Bounds the actor's output for log σ.
        actor_every: Actor and temperature step once in so many updates, from the first.
        l2: This times the squared norm of the weights is added to each loss.
    """

    model: Networks
    make_optimizer: Callable[[], optax.GradientTransformation]
    value_loss: ValueLoss = field(default_factory=SquaredError)
    projection: Callable[[Parameters], Parameters] = dict
    augment: Callable[[Any, jax.Array], Batch] | None = None
    reward_scale: RewardScale | None = None
    log_std: LogStd = squashed_log_std
    actor_every: int = 1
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
        statistics = self.model.statistics(parameters)
        statistics |= {_RETURNS: self.reward_scale.init()} if self.reward_scale else {}
        return AgentState(parameters, targets, self.optimizer.init(parameters), statistics)

    def collect(self, statistics: Parameters, transition: Transition) -> Parameters:
        scale = self.reward_scale
        return statistics | (
            {_RETURNS: scale.add(statistics[_RETURNS], transition)} if scale else {}
        )

    def with_statistics(self, state: AgentState) -> Parameters:
        return self.model.with_statistics(state.parameters, state.statistics)

    def act(
        self, state: AgentState, observations: jax.Array, key: jax.Array, step: jax.Array | None
    ) -> jax.Array:
        head = self._head(state, observations)
        shape = (len(head), head.shape[1] // 2)
        noise = jnp.zeros(shape) if step is None else jax.random.normal(key, shape)
        return squashed_gaussian(head, noise, self.log_std)[0]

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
        metrics = {"temperature": jnp.exp(state.parameters["temperature"])}
        if self.reward_scale:
            metrics["reward_scale"] = self.reward_scale(state.statistics[_RETURNS])
            batch = batch._replace(reward=batch.reward / metrics["reward_scale"])

        chunks = self.model.chunks(batch.observation)
        critics = {name: state.parameters[name] for name in self.model.critic_side}
        slopes = partial(jax.value_and_grad(self.critic_loss, has_aux=True), critics, state)
        (loss, (value, entropy, seen)), gradients = mean_over_chunks(
            slopes, chunks, (batch, next_noise), critic_key
        )
        state = update_targets(self._step(_track(state, seen), gradients), self.target_rate)

        features = map_chunks(
            partial(self.model.encode, state.parameters), chunks, batch.observation
        )
        improve = partial(self._improve_policy, features, noise, actor_key)
        if self.actor_every == 1:
            state, actor_loss, entropy = improve(state)
        else:
            wait = partial(self._leave_policy, features, entropy, actor_key)
            state, actor_loss, entropy = jax.lax.cond(
                count % self.actor_every, wait, improve, state
            )
        metrics |= {"critic_loss": loss, "value": value, "entropy": entropy}
        return state, Feedback(metrics | {"actor_loss": self.actor_every * actor_loss})

    def critic_loss(
        self, critics: Parameters, state: AgentState, batch: Batch, noise: jax.Array, key: jax.Array
    ) -> tuple[jax.Array, tuple[jax.Array, jax.Array, Parameters]]:
        """The value loss, with a' from the policy; the means of Q_1 and -log π; and statistics."""
        head = self._head(state, batch.next_observation)
        action, log_density = squashed_gaussian(head, noise, self.log_std)
        outputs, following, seen = self.model.training_critics(
            critics, state.targets, batch, action, key
        )
        cost = jnp.exp(state.parameters["temperature"]) * log_density
        loss = self.value_loss(outputs, following, batch, cost) + self._penalty(critics)
        return loss, (self.value_loss.value(outputs[0]).mean(), -log_density.mean(), seen)

    def actor_loss(
        self, actor: Any, online: Parameters, features: jax.Array, noise: jax.Array, key: jax.Array
    ) -> tuple[jax.Array, tuple[jax.Array, Parameters]]:
        """The mean of α log π(a|s) - min_j Q_j(s, a); the entropy H, and the batch's statistics."""
        head, seen = self.model.training_actor(actor, features, key)
        action, log_density = squashed_gaussian(head, noise, self.log_std)
        value = reduce(jnp.minimum, self._q_values(online, features, action))
        loss = (jnp.exp(online["temperature"]) * log_density - value).mean()
        return loss + self._penalty(actor), (-log_density.mean(), seen)

    def values(self, parameters: Parameters, batch: Batch) -> jax.Array:
        features = self.model.encode(parameters, batch.observation)
        return jnp.stack(self._q_values(parameters, features, batch.action)).mean(0)

    def activations(self, parameters: Parameters, batch: Batch) -> dict[str, jax.Array]:
        return self.model.activations(parameters, batch.observation, batch.action)

    def _head(self, state: AgentState, observations: jax.Array) -> jax.Array:
        networks = self.with_statistics(state)
        return self.model.actor(networks["actor"], self.model.encode(networks, observations))

    def _improve_policy(
        self, features: jax.Array, noise: jax.Array, key: jax.Array, state: AgentState
    ) -> tuple[AgentState, jax.Array, jax.Array]:
        """The actor's step, and the temperature's on α (H - H*), whose slope in log α is itself."""
        (loss, (entropy, seen)), gradient = jax.value_and_grad(self.actor_loss, has_aux=True)(
            state.parameters["actor"], self.with_statistics(state), features, noise, key
        )
        excess = entropy - self.entropy_per_dimension * noise.shape[1]
        slope = jnp.exp(state.parameters["temperature"]) * excess
        state = self._step(_track(state, seen), {"actor": gradient, "temperature": slope})
        return state, loss, entropy

    def _leave_policy(
        self, features: jax.Array, entropy: jax.Array, key: jax.Array, state: AgentState
    ) -> tuple[AgentState, jax.Array, jax.Array]:
        """Only the actor's statistics move. In the log, its steps' loss stands for these too."""
        _, seen = self.model.training_actor(state.parameters["actor"], features, key)
        return _track(state, seen), jnp.zeros_like(entropy), entropy

    def _step(self, state: AgentState, gradients: Parameters) -> AgentState:
        state = apply_gradients(self.optimizer, state, gradients)
        moved = {name: state.parameters[name] for name in gradients if name != "temperature"}
        return state._replace(parameters=state.parameters | self.projection(moved))

    def _q_values(self, critics: Parameters, features: jax.Array, actions: jax.Array) -> list[Any]:
        return list(map(self.value_loss.value, self.model.critics(critics, features, actions)))

    def _penalty(self, networks: Any) -> jax.Array | float:
        weights = [x for x in jax.tree.leaves(networks) if x.ndim > 1]
        return self.l2 and self.l2 * sum((x**2).sum() for x in weights)


def _track(state: AgentState, seen: Parameters) -> AgentState:
    """The running statistics after a batch with these."""
    before = {name: state.statistics[name] for name in seen}
    after: Any = optax.incremental_update(seen, before, _STATISTICS_RATE)
    return state._replace(statistics=state.statistics | after)
