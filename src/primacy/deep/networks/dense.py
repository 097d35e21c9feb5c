"""Dense layers, and the multilayer perceptron."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp

RELU_GAIN = math.sqrt(2)


def orthogonal(key: jax.Array, inputs: int, outputs: int, gain: float = RELU_GAIN) -> jax.Array:
    return jax.nn.initializers.orthogonal(gain)(key, (inputs, outputs), jnp.float32)


class LayerNorm(eqx.Module):
    scale: jax.Array
    offset: jax.Array

    @classmethod
    def identity(cls, width: int) -> Self:
        return cls(jnp.ones(width, jnp.float32), jnp.zeros(width, jnp.float32))

    def __call__(self, x: jax.Array) -> jax.Array:
        centred = x - x.mean(-1, keepdims=True)
        variance = (centred**2).mean(-1, keepdims=True)
        return centred * jax.lax.rsqrt(variance + 1e-6) * self.scale + self.offset


class RmsNorm(eqx.Module):
    scale: jax.Array

    @classmethod
    def identity(cls, width: int) -> Self:
        return cls(jnp.ones(width, jnp.float32))

    def __call__(self, x: jax.Array) -> jax.Array:
        return x * jax.lax.rsqrt((x**2).mean(-1, keepdims=True) + 1e-6) * self.scale


Norm = type[LayerNorm] | type[RmsNorm] | None


class Dense(eqx.Module):
    """x W + b, and then an optional normalisation. `weight` is (inputs, outputs)."""

    weight: jax.Array
    bias: jax.Array
    norm: LayerNorm | RmsNorm | None = None

    @classmethod
    def of(cls, weight: jax.Array, norm: Norm = None) -> Self:
        width = weight.shape[1]
        return cls(weight, jnp.zeros(width, jnp.float32), norm.identity(width) if norm else None)

    def __call__(self, x: jax.Array) -> jax.Array:
        y = x @ self.weight + self.bias
        return y if self.norm is None else self.norm(y)


class Perceptron(eqx.Module):
    """Hidden layers with ReLU, and then a linear output layer."""

    hidden: tuple[Dense, ...]
    output: Dense

    @classmethod
    def draw(
        cls, key: jax.Array, widths: Sequence[int], output: jax.Array, norm: Norm = None
    ) -> Self:
        """Orthogonal hidden layers between `widths`, under the given output weights."""
        shapes = list(pairwise(widths))
        keys = jax.random.split(key, len(shapes))
        weights = [orthogonal(k, *shape) for k, shape in zip(keys, shapes, strict=True)]
        return cls(tuple(Dense.of(w, norm) for w in weights), Dense.of(output))

    def __call__(
        self, x: jax.Array, dropout: float = 0.0, key: jax.Array | None = None
    ) -> jax.Array:
        return self.output(self.activations(x, dropout, key)[-1])

    def activations(
        self, x: jax.Array, dropout: float = 0.0, key: jax.Array | None = None
    ) -> list[jax.Array]:
        """Each hidden layer's output. Dropout needs a key, and is off without one."""
        outputs = []
        for index, layer in enumerate(self.hidden):
            x = jax.nn.relu(layer(x))
            if dropout and key is not None:
                x = eqx.nn.Dropout(dropout)(x, key=jax.random.fold_in(key, index))
            outputs.append(x)
        return outputs


def perceptron_layers(name: str, depth: int) -> list[str]:
    """The names of the layers of a perceptron called `name`, from input to output."""
    return [*(f"{name}.hidden.{index}" for index in range(depth)), f"{name}.output"]
