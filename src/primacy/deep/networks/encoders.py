"""Stacks of layers that turn observations into features."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp

from primacy.deep.networks.convolution import Convolution
from primacy.deep.networks.dense import Dense

Initializer = Callable[..., jax.Array]
XAVIER = jax.nn.initializers.xavier_uniform()


class Stack(eqx.Module):
    """Layers, each followed by ReLU."""

    layers: tuple[Convolution | Dense, ...]

    @classmethod
    def convolutional(
        cls,
        key: jax.Array,
        channels: Sequence[int],
        kernels: Sequence[tuple[int, int]],
        draw: Initializer = XAVIER,
    ) -> Self:
        """Convolutions between `channels`, with the (size, stride) of `kernels`."""
        plan = zip(jax.random.split(key, len(kernels)), kernels, pairwise(channels), strict=True)
        return cls(tuple(_drawn(k, *kernel, *pair, draw) for k, kernel, pair in plan))

    @classmethod
    def dense(cls, key: jax.Array, widths: Sequence[int]) -> Self:
        plan = zip(jax.random.split(key, len(widths) - 1), pairwise(widths), strict=True)
        return cls(tuple(Dense.of(XAVIER(k, shape, jnp.float32)) for k, shape in plan))

    def __call__(self, x: jax.Array) -> jax.Array:
        return list(self.activations(x).values())[-1]

    def activations(self, x: jax.Array) -> dict[str, jax.Array]:
        outputs = {}
        for index, layer in enumerate(self.layers):
            x = outputs[f"layers.{index}"] = jax.nn.relu(layer(x))
        return outputs


class Residual(eqx.Module):
    """The encoder of IMPALA (Espeholt et al. 2018), as BBF widens it.

    A stage is five of `layers`: a convolution, which max-pooling halves, and two residual pairs.
    """

    layers: tuple[Convolution, ...]

    @classmethod
    def draw(cls, key: jax.Array, channels: Sequence[int]) -> Self:
        widths = [channels[0], *(width for width in channels[1:] for _ in range(5))]
        plan = zip(jax.random.split(key, len(widths) - 1), pairwise(widths), strict=True)
        return cls(tuple(_drawn(k, 3, 1, *pair, XAVIER) for k, pair in plan))

    def __call__(self, x: jax.Array) -> jax.Array:
        return self._run(x)[0]

    def activations(self, x: jax.Array) -> dict[str, jax.Array]:
        """The layers inside the residual pairs, which alone feed a ReLU and nothing else."""
        return self._run(x)[1]

    def _run(self, x: jax.Array) -> tuple[jax.Array, dict[str, jax.Array]]:
        inner = {}
        for stage in range(0, len(self.layers), 5):
            x = _max_pool(self.layers[stage](x))
            for index in (stage + 1, stage + 3):
                hidden = inner[f"layers.{index}"] = jax.nn.relu(self.layers[index](jax.nn.relu(x)))
                x = x + self.layers[index + 1](hidden)
        return jax.nn.relu(x), inner


def _max_pool(x: jax.Array) -> jax.Array:
    return jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, (1, 3, 3, 1), (1, 2, 2, 1), "SAME")


def _drawn(
    key: jax.Array, size: int, stride: int, inputs: int, outputs: int, draw: Initializer
) -> Convolution:
    return Convolution.of(draw(key, (size, size, inputs, outputs), jnp.float32), stride)
