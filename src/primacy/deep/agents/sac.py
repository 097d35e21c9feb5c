"""Soft actor-critic (Haarnoja et al. 2018), in the form that Nikishin et al. (2022) reset."""

import math
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import optax

from primacy.deep.agents.agent import AgentState, Feedback, Parameters, descend, follow
from primacy.deep.environments.environment import Environment, Spaces
from primacy.deep.environments.tasks import make_environment
from primacy.deep.networks.dense import Perceptron, orthogonal, perceptron_layers
from primacy.deep.replay.replay import Batch
from primacy.deep.replay.vectors import VectorReplay
from primacy.deep.settings.sac import Hyperparameters
from primacy.deep.settings.settings import Settings
from primacy.errors import InputError
from primacy.resets.jax import per_parameter
from primacy.resets.reset import Network

CRITICS = ("critic_1", "critic_2")


@dataclass(frozen=True)
class Sac:
    """Its parameters are `actor`, `critic_1`, `critic_2` and `temperature`, which is log α."""

    hyperparameters: Hyperparameters
    observation_size: int
    action_size: int

    @property
    def networks(self) -> list[Network]:
        depth = self.hyperparameters.hidden_layers
        return [*(perceptron_layers(name, depth) for name in ("actor", *CRITICS)), ["temperature"]]

    @property
    def optimizer(self) -> optax.GradientTransformation:
        return per_parameter(optax.adam(self.hyperparameters.learning_rate))

    def init(self, key: jax.Array) -> AgentState:
        actor_key, *critic_keys = jax.random.split(key, 3)
        critics = dict(zip(CRITICS, map(self.draw_critic, critic_keys), strict=True))
        temperature = jnp.float32(math.log(self.hyperparameters.initial_temperature))
        parameters = {"actor": self.draw_actor(actor_key), **critics, "temperature": temperature}
        return AgentState(parameters, critics, self.optimizer.init(parameters))

    def act(
        self, state: AgentState, observations: jax.Array, key: jax.Array, step: jax.Array | None
    ) -> jax.Array:
        shape = (len(observations), self.action_size)
        noise = jnp.zeros(shape) if step is None else jax.random.normal(key, shape)
        return squashed_gaussian(state.parameters["actor"](observations), noise)[0]

    def update(
        self, state: AgentState, batch: Batch, key: jax.Array, count: jax.Array
    ) -> tuple[AgentState, Feedback]:
        next_noise, noise = jax.random.normal(key, (2, *batch.action.shape))
        critic_key, actor_key = jax.random.split(jax.random.fold_in(key, 1))

        target = self.target(state, batch, next_noise)
        critics = {name: state.parameters[name] for name in CRITICS}
        loss_and_gradient = jax.value_and_grad(self.critic_loss, has_aux=True)
        (critic_loss, value), gradients = loss_and_gradient(critics, batch, target, critic_key)
        state = follow(descend(self.optimizer, state, gradients), self.hyperparameters.target_rate)

        state, metrics = self.improve_policy(state, batch.observation, noise, actor_key)
        return state, Feedback({"critic_loss": critic_loss, "value": value, **metrics})

    def improve_policy(
        self, state: AgentState, observations: jax.Array, noise: jax.Array, key: jax.Array
    ) -> tuple[AgentState, dict[str, jax.Array]]:
        """The actor's step, and the temperature's on α (H - H*), whose slope in log α is itself."""
        parameters = state.parameters
        (loss, entropy), gradient = jax.value_and_grad(self.actor_loss, has_aux=True)(
            parameters["actor"], parameters, observations, noise, key
        )
        temperature = jnp.exp(parameters["temperature"])
        excess = entropy - self.hyperparameters.entropy_per_dimension * self.action_size
        gradients = {"actor": gradient, "temperature": temperature * excess}
        metrics = {"actor_loss": loss, "entropy": entropy, "temperature": temperature}
        return descend(self.optimizer, state, gradients), metrics

    def target(self, state: AgentState, batch: Batch, noise: jax.Array) -> jax.Array:
        """y = r + γ (min_j Q̄_j(s', a') - α log π(a'|s')), with a' drawn from the policy."""
        head = state.parameters["actor"](batch.next_observation)
        action, log_density = squashed_gaussian(head, noise)
        value = jnp.minimum(*self.q_values(state.targets, batch.next_observation, action))
        temperature = jnp.exp(state.parameters["temperature"])
        return batch.reward + batch.discount * (value - temperature * log_density)

    def critic_loss(
        self, critics: Parameters, batch: Batch, target: jax.Array, key: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        """The mean of (Q_1 - y)² + (Q_2 - y)², and of Q_1."""
        q_1, q_2 = self.q_values(critics, batch.observation, batch.action, key)
        error = ((q_1 - target) ** 2 + (q_2 - target) ** 2).mean()
        return error + self._penalty(critics), q_1.mean()

    def actor_loss(
        self,
        actor: Perceptron,
        parameters: Parameters,
        observations: jax.Array,
        noise: jax.Array,
        key: jax.Array,
    ) -> tuple[jax.Array, jax.Array]:
        """The mean of α log π(a|s) - min_j Q_j(s, a), and the entropy H."""
        head = actor(observations, self.hyperparameters.dropout, key)
        action, log_density = squashed_gaussian(head, noise)
        value = jnp.minimum(*self.q_values(parameters, observations, action))
        loss = (jnp.exp(parameters["temperature"]) * log_density - value).mean()
        return loss + self._penalty(actor), -log_density.mean()

    def q_values(
        self,
        critics: Parameters,
        observations: jax.Array,
        actions: jax.Array,
        key: jax.Array | None = None,
    ) -> list[jax.Array]:
        """Both critics' values. Dropout applies only where a key is given."""
        pairs = jnp.concatenate([observations, actions], axis=-1)
        keys = [None, None] if key is None else jax.random.split(key)
        dropout = self.hyperparameters.dropout
        return [critics[n](pairs, dropout, k)[:, 0] for n, k in zip(CRITICS, keys, strict=True)]

    def values(self, parameters: Parameters, batch: Batch) -> jax.Array:
        return sum(self.q_values(parameters, batch.observation, batch.action), jnp.zeros(())) / 2

    def activations(self, parameters: Parameters, batch: Batch) -> dict[str, jax.Array]:
        pairs = jnp.concatenate([batch.observation, batch.action], axis=-1)
        inputs = {"actor": batch.observation} | dict.fromkeys(CRITICS, pairs)
        return {
            f"{name}.hidden.{index}": output
            for name, x in inputs.items()
            for index, output in enumerate(parameters[name].activations(x))
        }

    def draw_actor(self, key: jax.Array) -> Perceptron:
        """The mean and scale heads lie side by side in one output layer."""
        trunk_key, mean_key, scale_key = jax.random.split(key, 3)
        shape = self.hyperparameters.hidden_width, self.action_size
        heads = jnp.hstack([orthogonal(mean_key, *shape), orthogonal(scale_key, *shape, gain=1.0)])
        return Perceptron.draw(trunk_key, self._widths(self.observation_size), heads)

    def draw_critic(self, key: jax.Array) -> Perceptron:
        trunk_key, head_key = jax.random.split(key)
        widths = self._widths(self.observation_size + self.action_size)
        head = orthogonal(head_key, widths[-1], 1)
        return Perceptron.draw(trunk_key, widths, head, normalized=self.hyperparameters.layer_norm)

    def _widths(self, inputs: int) -> list[int]:
        return [inputs] + [self.hyperparameters.hidden_width] * self.hyperparameters.hidden_layers

    def _penalty(self, networks: Parameters | Perceptron) -> jax.Array | float:
        l2 = self.hyperparameters.l2
        return l2 and l2 * sum((x**2).sum() for x in jax.tree.leaves(networks) if x.ndim > 1)


def squashed_gaussian(head: jax.Array, noise: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Actions tanh(μ + σ ε) and their log density, from the actor's outputs (μ, u)."""
    mean, unbounded = jnp.split(head, 2, axis=-1)
    log_std = -10 + 6 * (1 + jnp.tanh(unbounded))
    z = mean + jnp.exp(log_std) * noise
    log_normal = -0.5 * noise**2 - log_std - 0.5 * math.log(2 * math.pi)
    log_slope = 2 * (math.log(2) - z - jax.nn.softplus(-2 * z))  # log(1 - tanh² z), kept finite
    return jnp.tanh(z), (log_normal - log_slope).sum(-1)


def environment(settings: Settings) -> Environment:
    return make_environment(settings.task, settings.action_repeat)


def build(settings: Settings, spaces: Spaces) -> tuple[Sac, VectorReplay]:
    if spaces.discrete:
        raise InputError(f"sac needs continuous actions, and {settings.task} has discrete ones.")
    agent = Sac(settings.hyperparameters, spaces.observation_shape[0], spaces.actions)
    return agent, VectorReplay(spaces, settings.buffer_capacity, settings.n_step, settings.discount)
