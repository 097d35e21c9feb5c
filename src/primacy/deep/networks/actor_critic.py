"""The networks of SAC and DrQ: perceptrons on states, or on the features of images."""

import math
from dataclasses import dataclass, replace
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp

from primacy.deep.environments.environment import Spaces
from primacy.deep.networks.augmentation import to_unit_range
from primacy.deep.networks.convolution import on_cpu
from primacy.deep.networks.dense import (
    RELU_GAIN,
    Dense,
    LayerNorm,
    Norm,
    Perceptron,
    orthogonal,
    perceptron_layers,
)
from primacy.deep.networks.encoders import Stack
from primacy.deep.networks.networks import CRITICS, Array, Networks, Tree
from primacy.resets.reset import Network

# On a CPU a batch goes through the encoder in chunks of this many pixels, which stay in the cache.
_PIXELS_AT_A_TIME = 32 * 64 * 64


@dataclass(frozen=True)
class Perceptrons(Networks):
    """`actor` and one or two critics, `critic_1` and `critic_2`, with orthogonal weights."""

    width: int = 256
    depth: int = 2
    critic_norm: Norm = None
    actor_norm: Norm = None
    dropout: float = 0.0
    outputs: int = 1  # Of each critic.
    critic_count: int = 2
    actor_depth: int | None = None  # By default, the critics' depth.

    @property
    def critic_side(self) -> tuple[str, ...]:
        return CRITICS[: self.critic_count]

    @property
    def layers(self) -> list[Network]:
        critics = [perceptron_layers(name, self.depth) for name in self.critic_side]
        return [perceptron_layers("actor", self.actor_depth or self.depth), *critics]

    def draw(self, key: Array, spaces: Spaces) -> Tree:
        actor_key, *keys = jax.random.split(key, 3)
        (inputs,), actions = spaces.observation_shape, spaces.actions
        critics = [self._draw_critic(each, inputs + actions) for each in keys[: self.critic_count]]
        actor = self._draw_actor(actor_key, inputs, actions)
        return {"actor": actor, **dict(zip(self.critic_side, critics, strict=True))}

    def actor(self, actor: Any, features: Array, key: Array | None = None) -> Array:
        return actor(features, self.dropout, key)

    def critics(
        self, networks: Tree, features: Array, actions: Array, key: Array | None = None
    ) -> list[Array]:
        pairs = jnp.concatenate([features, actions], axis=-1)
        keys = [None, None] if key is None else jax.random.split(key)
        return [networks[n](pairs, self.dropout, keys[i]) for i, n in enumerate(self.critic_side)]

    def activations(self, networks: Tree, observations: Array, actions: Array) -> Tree:
        actor = _hidden("actor", networks["actor"], observations)
        return actor | self.hidden_in_critics(networks, observations, actions)

    def hidden_in_critics(self, networks: Tree, features: Array, actions: Array) -> Tree:
        pairs = jnp.concatenate([features, actions], axis=-1)
        each = [_hidden(name, networks[name], pairs) for name in self.critic_side]
        return {name: hidden for critic in each for name, hidden in critic.items()}

    def _draw_actor(self, key: Array, inputs: int, actions: int) -> Perceptron:
        """The mean and scale heads lie side by side in one output layer."""
        trunk_key, mean_key, scale_key = jax.random.split(key, 3)
        shape = self.width, actions
        heads = jnp.hstack([orthogonal(mean_key, *shape), orthogonal(scale_key, *shape, gain=1.0)])
        widths = [inputs] + [self.width] * (self.actor_depth or self.depth)
        return Perceptron.draw(trunk_key, widths, heads, self.actor_norm)

    def _draw_critic(self, key: Array, inputs: int) -> Perceptron:
        trunk_key, head_key = jax.random.split(key)
        widths = [inputs] + [self.width] * self.depth
        head = orthogonal(head_key, self.width, self.outputs)
        return Perceptron.draw(trunk_key, widths, head, self.critic_norm)


class PixelActor(eqx.Module):
    bottleneck: Dense
    head: Perceptron


@dataclass(frozen=True)
class Convolutional(Networks):
    """`heads` on an `encoder`. The actor and the critics each read it through a bottleneck."""

    heads: Perceptrons
    channels: int
    depth: int
    feature_size: int

    @property
    def critic_side(self) -> tuple[str, ...]:
        return "encoder", "critic_bottleneck", *CRITICS

    @property
    def layers(self) -> list[Network]:
        encoder = [f"encoder.layers.{index}" for index in range(self.depth)]
        paths = [("actor.bottleneck", "actor.head"), *(("critic_bottleneck", c) for c in CRITICS)]
        return [[*encoder, a, *perceptron_layers(b, self.heads.depth)] for a, b in paths]

    def draw(self, key: Array, spaces: Spaces) -> Tree:
        heads_key, encoder_key, *keys = jax.random.split(key, 4)
        side, _, frames = spaces.observation_shape
        channels = [frames, *(self.channels * 2**index for index in range(self.depth))]
        shape = math.ceil(side / 2**self.depth) ** 2 * channels[-1], self.feature_size
        weights = [jax.nn.initializers.lecun_normal()(k, shape, jnp.float32) for k in keys]
        for_actor, for_critics = (Dense.of(weight, LayerNorm) for weight in weights)
        heads = self.heads.draw(heads_key, replace(spaces, observation_shape=shape[1:]))
        draw = jax.nn.initializers.orthogonal(RELU_GAIN)
        return heads | {
            "encoder": Stack.convolutional(encoder_key, channels, [(3, 2)] * self.depth, draw),
            "actor": PixelActor(for_actor, heads["actor"]),
            "critic_bottleneck": for_critics,
        }

    def chunks(self, observations: Array) -> int:
        size, height, width, _ = observations.shape
        wanted = size * height * width // _PIXELS_AT_A_TIME if on_cpu() else 1
        return max(n for n in range(1, max(wanted, 1) + 1) if size % n == 0)

    def encode(self, networks: Tree, observations: Array) -> Array:
        return networks["encoder"](to_unit_range(observations)).reshape(len(observations), -1)

    def actor(self, actor: Any, features: Array, key: Array | None = None) -> Array:
        return self.heads.actor(actor.head, jnp.tanh(actor.bottleneck(features)), key)

    def critics(
        self, networks: Tree, features: Array, actions: Array, key: Array | None = None
    ) -> list[Array]:
        narrowed = jnp.tanh(networks["critic_bottleneck"](features))
        return self.heads.critics(networks, narrowed, actions, key)

    def activations(self, networks: Tree, observations: Array, actions: Array) -> Tree:
        maps = networks["encoder"].activations(to_unit_range(observations))
        features, actor = self.encode(networks, observations), networks["actor"]
        narrowed = jnp.tanh(networks["critic_bottleneck"](features))
        return (
            {f"encoder.{name}": x for name, x in maps.items()}
            | _hidden("actor.head", actor.head, jnp.tanh(actor.bottleneck(features)))
            | self.heads.hidden_in_critics(networks, narrowed, actions)
        )


def _hidden(name: str, network: Perceptron, x: Array) -> Tree:
    return {f"{name}.hidden.{index}": h for index, h in enumerate(network.activations(x))}
