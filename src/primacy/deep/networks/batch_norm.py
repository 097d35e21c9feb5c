"""XQC's networks (Palenicek et al. 2026): perceptrons with batch normalisation throughout."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp

from primacy.deep.environments.environment import Spaces
from primacy.deep.networks.dense import Dense, orthogonal, perceptron_layers
from primacy.deep.networks.networks import CRITICS, Array, Networks, Tree
from primacy.deep.replay.replay import Batch
from primacy.resets.reset import Network

_EPSILON = 1e-3
_NAMES = "actor", *CRITICS


class BatchMoments(NamedTuple):
    mean: Array
    variance: Array


class BatchNorm(eqx.Module):
    scale: Array
    offset: Array

    @classmethod
    def identity(cls, width: int) -> Self:
        return cls(jnp.ones(width, jnp.float32), jnp.zeros(width, jnp.float32))

    def __call__(self, x: Array, running: BatchMoments | None) -> tuple[Array, BatchMoments]:
        """Normalise by `running`, or else by the batch's own moments, which gradients follow."""
        mean, variance = moments = running or BatchMoments(x.mean(0), x.var(0))
        return (x - mean) * (jax.lax.rsqrt(variance + _EPSILON) * self.scale) + self.offset, moments


class NormalizedLayer(eqx.Module):
    """It has no bias, which the normalisation would remove."""

    weight: Array
    norm: BatchNorm


class BatchNormPerceptron(eqx.Module):
    """Normalised inputs, layers of linear → BN → ReLU, and a linear output.

    Attributes:
        running: The moments for each of `norms`. While it trains there are none.
    """

    input: BatchNorm
    hidden: tuple[NormalizedLayer, ...]
    output: Dense
    running: tuple[BatchMoments, ...] | None = None

    @classmethod
    def draw(cls, key: Array, widths: Sequence[int], heads: Sequence[int]) -> Self:
        """The `heads` are drawn one by one, and lie side by side in the output layer."""
        shapes = [*pairwise(widths), *((widths[-1], size) for size in heads)]
        keys, depth = jax.random.split(key, len(shapes)), len(widths) - 1
        weights = [orthogonal(k, *shape) for k, shape in zip(keys, shapes, strict=True)]
        hidden = tuple(NormalizedLayer(w, BatchNorm.identity(w.shape[1])) for w in weights[:depth])
        return cls(BatchNorm.identity(widths[0]), hidden, Dense.of(jnp.hstack(weights[depth:])))

    @property
    def norms(self) -> dict[str, BatchNorm]:
        inner = {f"hidden.{index}.norm": layer.norm for index, layer in enumerate(self.hidden)}
        return {"input": self.input} | inner

    def __call__(self, x: Array) -> tuple[Array, list[Array], list[BatchMoments]]:
        """The output, each hidden layer's, and the moments by which each norm divided."""
        first, *others = self.running or [None] * len(self.norms)
        x, moments = self.input(x, first)
        activations, used = [], [moments]
        for layer, running in zip(self.hidden, others, strict=True):
            x, moments = layer.norm(x @ layer.weight, running)
            activations.append(x := jax.nn.relu(x))
            used.append(moments)
        return self.output(x), activations, used


@dataclass(frozen=True)
class BatchNormPerceptrons(Networks):
    """`actor`, and two critics that each give logits over `atoms`."""

    actor_width: int
    critic_width: int
    depth: int
    atoms: int

    @property
    def layers(self) -> list[Network]:
        return [[f"{name}.input", *perceptron_layers(name, self.depth)] for name in _NAMES]

    def draw(self, key: Array, spaces: Spaces) -> Tree:
        (inputs,), actions = spaces.observation_shape, spaces.actions
        actor = [inputs, *[self.actor_width] * self.depth], [actions, actions]
        critic = [inputs + actions, *[self.critic_width] * self.depth], [self.atoms]
        plan = zip(_NAMES, jax.random.split(key, 3), (actor, critic, critic), strict=True)
        return {name: BatchNormPerceptron.draw(k, *sizes) for name, k, sizes in plan}

    def statistics(self, networks: Tree) -> Tree:
        return {
            f"{name}.{layer}": BatchMoments(jnp.zeros_like(norm.scale), jnp.ones_like(norm.scale))
            for name in _NAMES
            for layer, norm in networks[name].norms.items()
        }

    def with_statistics(self, networks: Tree, statistics: Tree) -> Tree:
        def running(name: str) -> tuple[BatchMoments, ...]:
            return tuple(statistics[f"{name}.{layer}"] for layer in networks[name].norms)

        return networks | {name: replace(networks[name], running=running(name)) for name in _NAMES}

    def actor(self, actor: Any, features: Array, key: Array | None = None) -> Array:
        return actor(features)[0]

    def critics(
        self, networks: Tree, features: Array, actions: Array, key: Array | None = None
    ) -> list[Array]:
        return [networks[name](jnp.hstack([features, actions]))[0] for name in CRITICS]

    def training_actor(self, actor: Any, features: Array, key: Array) -> tuple[Array, Tree]:
        head, _, moments = actor(features)
        return head, _named("actor", actor, moments)

    def training_critics(
        self, critics: Tree, targets: Tree, batch: Batch, next_action: Array, key: Array
    ) -> tuple[list[Array], list[Array], Tree]:
        """(s, a) and (s', a') go through each network as one batch, and so share its moments."""
        seen = jnp.vstack([batch.observation, batch.next_observation])
        pairs, size = jnp.hstack([seen, jnp.vstack([batch.action, next_action])]), len(next_action)
        outputs: list[Array] = []
        moments: Tree = {}
        for name in CRITICS:
            logits, _, used = critics[name](pairs)
            outputs.append(logits[:size])
            moments |= _named(name, critics[name], used)
        return outputs, [targets[name](pairs)[0][size:] for name in CRITICS], moments

    def activations(self, networks: Tree, observations: Array, actions: Array) -> Tree:
        pairs = jnp.hstack([observations, actions])
        return {
            f"{name}.hidden.{index}": hidden
            for name, x in zip(_NAMES, (observations, pairs, pairs), strict=True)
            for index, hidden in enumerate(networks[name](x)[1])
        }


def _named(name: str, network: BatchNormPerceptron, moments: list[BatchMoments]) -> Tree:
    return {f"{name}.{layer}": each for layer, each in zip(network.norms, moments, strict=True)}
