"""Self-predictive representations (Schwarzer et al. 2021), as Nikishin et al. (2022) reset it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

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
from primacy.deep.networks import augmentation
from primacy.deep.networks.distributional import project
from primacy.deep.networks.predictive import draw_networks, encode, log_returns, roll_out
from primacy.deep.replay import priorities
from primacy.deep.replay.frames import Sequences
from primacy.resets.jax import per_parameter
from primacy.resets.reset import Network

if TYPE_CHECKING:
    from primacy.deep.agents.spr import Spr

WITH_TARGETS = ("encoder", "projection", "head")


@dataclass(frozen=True)
class SelfPredictive(Agent):
    hyperparameters: "Spr"
    spaces: Spaces
    warmup_steps: int
    target_every: int

    @property
    def networks(self) -> list[Network]:
        """The way to the values. The prediction's own layers are selected only by name."""
        encoder = jax.eval_shape(lambda: self.init(jax.random.key(0), self.spaces))[0]["encoder"]
        layers = [f"encoder.layers.{index}" for index in range(len(encoder.layers))]
        return [[*layers, "projection", "head"]]

    @property
    def optimizer(self) -> optax.GradientTransformation:
        h = self.hyperparameters
        adam = optax.adamw(
            h.learning_rate,
            eps=h.adam_epsilon,
            weight_decay=h.weight_decay,
            mask=lambda tree: jax.tree.map(lambda array: array.ndim > 1, tree),
        )
        return per_parameter(adam)

    @property
    def support(self) -> jax.Array:
        limit = self.hyperparameters.value_limit
        return jnp.linspace(-limit, limit, self.hyperparameters.atoms, dtype=jnp.float32)

    def init(self, key: jax.Array, spaces: Spaces) -> AgentState:
        parameters = draw_networks(key, self.hyperparameters, spaces)
        targets = {name: parameters[name] for name in WITH_TARGETS}
        return AgentState(parameters, targets, self.optimizer.init(parameters))

    def act(
        self, state: AgentState, observations: jax.Array, key: jax.Array, step: jax.Array | None
    ) -> jax.Array:
        """ε-greedy. The weights are noisy only in training."""
        noise_key, choice_key, action_key = jax.random.split(key, 3)
        networks = state.targets if self.hyperparameters.act_with_targets else state.parameters
        features = encode(networks, self.view(observations))
        values = self.means(log_returns(networks, features, None if step is None else noise_key))
        explores = jax.random.uniform(choice_key, (len(values),)) < self.exploration(step)
        random = jax.random.randint(action_key, (len(values),), 0, self.spaces.actions)
        return jnp.where(explores, random, values.argmax(axis=1)).astype(jnp.int32)

    def exploration(self, step: jax.Array | None) -> jax.Array | float:
        h = self.hyperparameters
        if step is None:
            return h.eval_exploration
        left = jnp.clip(1 - (step - self.warmup_steps) / h.exploration_steps, 0, 1)
        return h.final_exploration + (1 - h.final_exploration) * left

    def update(
        self, state: AgentState, batch: Sequences, key: jax.Array, count: jax.Array
    ) -> tuple[AgentState, Feedback]:
        view_key, target_key, loss_key = jax.random.split(key, 3)
        batch = self.augment(batch, view_key)
        returns, futures = self.targets(state, batch, target_key)
        gradients, feedback = jax.grad(self.loss, has_aux=True)(
            state.parameters, batch, returns, futures, loss_key
        )
        due = (count + 1) % self.target_every == 0
        rate = jnp.where(due, self.hyperparameters.target_rate, 0.0)
        return update_targets(apply_gradients(self.optimizer, state, gradients), rate), feedback

    def targets(
        self, state: AgentState, batch: Sequences, key: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        """The distribution of each n-step return, and the projections ḡ(f̄(s_{t+k})) to predict.

        The online network picks the next action, and the target network values it.
        """
        online, slow = state.parameters, state.targets
        choice_key, value_key = jax.random.split(key)
        choices = log_returns(online, encode(online, batch.next_observation), choice_key)
        seen = jnp.stack([encode(slow, x) for x in (batch.next_observation, *batch.futures)])
        projections = slow["projection"](seen)
        outcomes = log_returns(slow, seen[0], value_key, projections[0])
        chosen = jnp.exp(_of_actions(outcomes, self.means(choices).argmax(axis=1)))
        moved = batch.reward[:, None] + batch.discount[:, None] * self.support
        return project(moved, chosen, self.support), projections[1:]

    def loss(
        self,
        parameters: Parameters,
        batch: Sequences,
        returns: jax.Array,
        futures: jax.Array,
        key: jax.Array,
    ) -> tuple[jax.Array, Feedback]:
        """The mean of w (L_RL + λ L_SPR). One product projects the state and its predictions."""
        h = self.hyperparameters
        features = roll_out(parameters, batch.observation, batch.actions, self.spaces.actions)
        projections = parameters["projection"](features)
        taken = _of_actions(log_returns(parameters, features[0], key, projections[0]), batch.action)
        value_loss = -(returns * taken).sum(axis=1)
        metrics = {"value_loss": value_loss.mean(), "value": self.means(taken).mean()}
        total = value_loss
        if h.prediction_depth:
            gaps = _direction(parameters["predictor"](projections[1:])) - _direction(futures)
            prediction_loss = (batch.reached * (gaps**2).sum(axis=-1)).mean(axis=0)
            metrics["prediction_loss"] = prediction_loss.mean()
            total += h.prediction_weight * prediction_loss
        return (batch.weight * total).mean(), Feedback(metrics, priorities.from_losses(value_loss))

    def augment(self, batch: Sequences, key: jax.Array) -> Sequences:
        """Every stack gets a draw of its own. The futures become a list, which saves a copy."""
        stacks = [batch.observation, batch.next_observation, *batch.futures]
        now, then, *futures = map(self.view, stacks, jax.random.split(key, len(stacks)))
        return batch._replace(observation=now, next_observation=then, futures=futures)  # type: ignore[arg-type]

    def view(self, observations: jax.Array, key: jax.Array | None = None) -> jax.Array:
        """What the encoder sees. Images are augmented only where a key is given."""
        h = self.hyperparameters
        if h.encoder == "dense":
            return observations
        if key is None:
            return augmentation.to_unit_range(observations)
        shift_key, intensity_key = jax.random.split(key)
        shifted = augmentation.to_unit_range(augmentation.shift(observations, shift_key, h.shift))
        return augmentation.dim_or_brighten(shifted, intensity_key, h.intensity)

    def means(self, log_probabilities: jax.Array) -> jax.Array:
        return (jnp.exp(log_probabilities) * self.support).sum(axis=-1)

    def values(self, parameters: Parameters, batch: Sequences) -> jax.Array:
        features = encode(parameters, self.view(batch.observation))
        return self.means(_of_actions(log_returns(parameters, features), batch.action))

    def activations(self, parameters: Parameters, batch: Sequences) -> dict[str, jax.Array]:
        view = self.view(batch.observation)
        layers = {f"encoder.{n}": x for n, x in parameters["encoder"].activations(view).items()}
        projection = parameters["projection"](encode(parameters, view))
        return layers | {"projection": jax.nn.relu(projection)}


def _of_actions(log_probabilities: jax.Array, actions: jax.Array) -> jax.Array:
    return log_probabilities[jnp.arange(len(actions)), actions]


def _direction(x: jax.Array) -> jax.Array:
    return x * jax.lax.rsqrt(jnp.maximum((x**2).sum(axis=-1, keepdims=True), 1e-12))
