"""DrQ (Kostrikov et al. 2021), as Nikishin et al. (2022) reset it: SAC on shifted images."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp

from primacy.deep.agents.agent import AgentState, Feedback, Parameters, descend, follow
from primacy.deep.agents.sac import CRITICS, Sac, squashed_gaussian
from primacy.deep.environments.camera import STACK, CameraEnvironment
from primacy.deep.environments.control import SHORTEST_EPISODE
from primacy.deep.environments.environment import Environment, Spaces
from primacy.deep.networks.augmentation import shift, to_unit_range
from primacy.deep.networks.convolution import on_cpu
from primacy.deep.networks.dense import RELU_GAIN, Dense, Perceptron, perceptron_layers
from primacy.deep.networks.encoders import Stack
from primacy.deep.replay.frames import FrameReplay, Sequences
from primacy.deep.replay.replay import Batch
from primacy.deep.settings.drq import Hyperparameters
from primacy.deep.settings.settings import Settings
from primacy.resets.reset import Network

# What the critic's loss trains, and the targets follow.
CRITIC_SIDE = ("encoder", "critic_bottleneck", *CRITICS)

# On a CPU a batch goes through the encoder in parts of this many pixels, which stay in the cache.
_PIXELS_AT_A_TIME = 32 * 64 * 64


class Seen(NamedTuple):
    """Encoded images. In a target, the actor and the critics read different encoders."""

    by_actor: Any = None
    by_critics: Any = None


class Actor(eqx.Module):
    bottleneck: Dense
    head: Perceptron

    def __call__(self, seen: Seen, dropout: float = 0.0, key: jax.Array | None = None) -> jax.Array:
        return self.head(jnp.tanh(self.bottleneck(seen.by_actor)), dropout, key)


class _Heads(Sac):
    """SAC's equations, unchanged, where an observation is `Seen` through a bottleneck."""

    def q_values(
        self, critics: Parameters, seen: Any, actions: jax.Array, key: jax.Array | None = None
    ) -> list[jax.Array]:
        return super().q_values(critics, _for_critics(critics, seen.by_critics), actions, key)


@dataclass(frozen=True)
class Drq:
    """Its parameters are `encoder`, `actor`, `critic_bottleneck`, and SAC's others."""

    hyperparameters: Hyperparameters
    action_size: int

    @property
    def heads(self) -> Any:
        return _Heads(self.hyperparameters, self.hyperparameters.feature_size, self.action_size)

    @property
    def networks(self) -> list[Network]:
        h = self.hyperparameters
        encoder = [f"encoder.layers.{index}" for index in range(h.encoder_layers)]
        paths = [("actor.bottleneck", "actor.head"), *(("critic_bottleneck", c) for c in CRITICS)]
        above = [[first, *perceptron_layers(rest, h.hidden_layers)] for first, rest in paths]
        return [*(encoder + layers for layers in above), ["temperature"]]

    def init(self, key: jax.Array) -> AgentState:
        h = self.hyperparameters
        heads_key, encoder_key, *keys = jax.random.split(key, 4)
        channels = [STACK, *(h.channels * 2**index for index in range(h.encoder_layers))]
        draw = jax.nn.initializers.orthogonal(RELU_GAIN)
        shape = math.ceil(h.image_size / 2**h.encoder_layers) ** 2 * channels[-1], h.feature_size
        weights = [jax.nn.initializers.lecun_normal()(k, shape, jnp.float32) for k in keys]
        for_actor, for_critics = (Dense.of(weight, normalized=True) for weight in weights)
        heads = self.heads.init(heads_key).parameters
        parameters = heads | {
            "encoder": Stack.convolutional(
                encoder_key, channels, [(3, 2)] * h.encoder_layers, draw
            ),
            "actor": Actor(for_actor, heads["actor"]),
            "critic_bottleneck": for_critics,
        }
        targets = {name: parameters[name] for name in CRITIC_SIDE}
        return AgentState(parameters, targets, self.heads.optimizer.init(parameters))

    def act(
        self, state: AgentState, observations: jax.Array, key: jax.Array, step: jax.Array | None
    ) -> jax.Array:
        head = state.parameters["actor"](Seen(by_actor=_encode(state.parameters, observations)))
        shape = (len(observations), self.action_size)
        noise = jnp.zeros(shape) if step is None else jax.random.normal(key, shape)
        return squashed_gaussian(head, noise)[0]

    def update(
        self, state: AgentState, batch: Sequences, key: jax.Array, count: jax.Array
    ) -> tuple[AgentState, Feedback]:
        """The actor's step reuses the critic's view, and one pass of the new encoder."""
        view_key, noise_key, critic_key, actor_key = jax.random.split(key, 4)
        next_noise, noise = jax.random.normal(noise_key, (2, *batch.action.shape))
        parts, next_noise = self._in_parts((self.augment(batch, view_key), next_noise))

        (critic_loss, value), gradients = self._critic_gradients(
            state, parts, next_noise, critic_key
        )
        state = descend(self.heads.optimizer, state, gradients)
        state = follow(state, self.hyperparameters.target_rate)

        features = jax.lax.map(lambda x: _encode(state.parameters, x), parts.observation)
        features = features.reshape(len(noise), -1)
        state, metrics = self.heads.improve_policy(
            state, Seen(features, features), noise, actor_key
        )
        return state, Feedback({"critic_loss": critic_loss, "value": value, **metrics})

    def augment(self, batch: Sequences, key: jax.Array) -> Batch:
        """One view of s and one of s', each with its own draw."""
        pairs = zip((batch.observation, batch.next_observation), jax.random.split(key), strict=True)
        now, then = (shift(images, k, self.hyperparameters.shift) for images, k in pairs)
        return Batch(now, batch.action, batch.reward, batch.discount, then)

    def critic_loss(
        self, critics: Parameters, state: AgentState, batch: Any, noise: jax.Array, key: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        then = Seen(
            *(_encode(n, batch.next_observation) for n in (state.parameters, state.targets))
        )
        target = self.heads.target(state, batch._replace(next_observation=then), noise)
        now = Seen(by_critics=_encode(critics, batch.observation))
        return self.heads.critic_loss(critics, batch._replace(observation=now), target, key)

    def values(self, parameters: Parameters, batch: Any) -> jax.Array:
        seen = Seen(by_critics=_encode(parameters, batch.observation))
        return self.heads.values(parameters, batch._replace(observation=seen))

    def activations(self, parameters: Parameters, batch: Sequences) -> dict[str, jax.Array]:
        maps = parameters["encoder"].activations(to_unit_range(batch.observation))
        features, actor = _encode(parameters, batch.observation), parameters["actor"]
        pairs = jnp.concatenate([_for_critics(parameters, features), batch.action], axis=-1)
        hidden = {"actor.head": actor.head.activations(jnp.tanh(actor.bottleneck(features)))}
        hidden |= {name: parameters[name].activations(pairs) for name in CRITICS}
        return {f"encoder.{name}": x for name, x in maps.items()} | {
            f"{name}.hidden.{index}": x for name in hidden for index, x in enumerate(hidden[name])
        }

    def _critic_gradients(
        self, state: AgentState, parts: Batch, noise: jax.Array, key: jax.Array
    ) -> Any:
        """The loss, the value and the gradients, as means over the parts."""
        critics = {name: state.parameters[name] for name in CRITIC_SIDE}
        differentiated = jax.value_and_grad(self.critic_loss, has_aux=True)

        def add(total: Any, part: Any) -> tuple[Any, None]:
            found = differentiated(critics, state, *part)
            return jax.tree.map(lambda a, b: a + b / len(noise), total, found), None

        zeros = (jnp.float32(0), jnp.float32(0)), jax.tree.map(jnp.zeros_like, critics)
        each = parts, noise, jax.random.split(key, len(noise))
        if len(noise) == 1:  # A scan of one step stays a loop, whatever its `unroll`.
            return add(zeros, jax.tree.map(lambda x: x[0], each))[0]
        return jax.lax.scan(add, zeros, each)[0]

    def _in_parts(self, arrays: Any) -> Any:
        """Equal parts of each array, along a new first axis."""
        size = len(jax.tree.leaves(arrays)[0])
        wanted = size * self.hyperparameters.image_size**2 // _PIXELS_AT_A_TIME if on_cpu() else 1
        count = max(n for n in range(1, max(wanted, 1) + 1) if size % n == 0)
        return jax.tree.map(lambda x: x.reshape(count, -1, *x.shape[1:]), arrays)


def _encode(networks: Parameters, images: jax.Array) -> jax.Array:
    return networks["encoder"](to_unit_range(images)).reshape(len(images), -1)


def _for_critics(networks: Parameters, features: jax.Array) -> jax.Array:
    return jnp.tanh(networks["critic_bottleneck"](features))


def environment(settings: Settings) -> Environment:
    h: Hyperparameters = settings.hyperparameters
    name = settings.task.removeprefix("dmc:")
    return CameraEnvironment(name, settings.action_repeat, h.image_size, h.shadows)


def build(settings: Settings, spaces: Spaces) -> tuple[Drq, FrameReplay]:
    replay = FrameReplay(
        spaces=spaces,
        transitions=settings.buffer_capacity,
        time_limit=math.ceil(SHORTEST_EPISODE / settings.action_repeat),
        n_step=settings.n_step,
        discount=settings.discount,
    )
    return Drq(settings.hyperparameters, spaces.actions), replay
