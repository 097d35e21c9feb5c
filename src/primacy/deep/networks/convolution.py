"""The one convolution layer: XLA's own on an accelerator, and a tuned form on a CPU.

XLA's CPU kernel is quick only for a plain forward convolution with the channels last. The
convolutions that differentiation produces miss it inside a compiled loop, and run some fifty
times slower. So the CPU path writes both gradients as matrix products.
"""

from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp

from primacy.deep.networks import winograd


class Convolution(eqx.Module):
    """A square kernel with "same" padding, on (batch, height, width, channels).

    `weight` is (size, size, inputs, outputs).
    """

    weight: jax.Array
    bias: jax.Array
    stride: int = eqx.field(static=True)

    @classmethod
    def of(cls, weight: jax.Array, stride: int = 1) -> Self:
        return cls(weight, jnp.zeros(weight.shape[-1], jnp.float32), stride)

    def __call__(self, x: jax.Array) -> jax.Array:
        convolve = tuned if jax.default_backend() == "cpu" else native
        return convolve(x, self.weight, self.stride) + self.bias


def native(x: jax.Array, weight: jax.Array, stride: int) -> jax.Array:
    return _correlate(x, weight, stride, "SAME")


def tuned(x: jax.Array, weight: jax.Array, stride: int) -> jax.Array:
    """The same function as `native`, up to rounding."""
    x = jax.lax.optimization_barrier(
        x
    )  # Fused into a reordering, x's arithmetic runs unvectorised.
    if winograd.pays(x.shape, weight.shape, stride):
        return winograd.convolve(x, weight)
    size = len(weight)
    padding = jax.lax.padtype_to_pads(x.shape[1:3], (size, size), (stride, stride), "SAME")
    x = jnp.pad(x, [(0, 0), *padding, (0, 0)])
    if size % stride:
        return _over_patches(x, weight, stride)
    kernels = _fold(weight.transpose(3, 0, 1, 2), stride).transpose(1, 2, 3, 0)
    return _unpadded(_fold(x, stride), kernels)


def _fold(x: jax.Array, block: int) -> jax.Array:
    """Space to depth: each square of pixels becomes one, which turns that stride into 1."""
    batch, height, width, _ = x.shape
    blocks = x.reshape(batch, height // block, block, width // block, -1)
    return blocks.swapaxes(2, 3).reshape(batch, height // block, width // block, -1)


def _over_patches(x: jax.Array, weight: jax.Array, stride: int) -> jax.Array:
    raise NotImplementedError


@jax.custom_vjp
def _unpadded(x: jax.Array, weight: jax.Array) -> jax.Array:
    return _correlate(x, weight, 1, "VALID")


def _backward(saved: Any, slope: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Beside each input pixel lie the slopes of the outputs that it fed, one for each tap.

    The compiler drops the input's gradient where nothing reads it, as in a first layer.
    """
    x, weight = saved
    size, _, inputs, outputs = weight.shape
    shifts = [(shift, size - 1 - shift) for shift in range(size)]
    moved = [jnp.pad(slope, [(0, 0), down, across, (0, 0)]) for down in shifts for across in shifts]
    fed = jnp.concatenate(moved, axis=-1).reshape(-1, size * size * outputs)
    by_input = fed @ weight.swapaxes(2, 3).reshape(-1, inputs)
    by_weight = (x.reshape(-1, inputs).T @ fed).reshape(inputs, size, size, outputs)
    return by_input.reshape(x.shape), by_weight.transpose(1, 2, 0, 3)


_unpadded.defvjp(lambda x, weight: (_unpadded(x, weight), (x, weight)), _backward)


def _correlate(x: jax.Array, weight: jax.Array, stride: int, padding: str) -> jax.Array:
    layout = ("NHWC", "HWIO", "NHWC")
    return jax.lax.conv_general_dilated(x, weight, (stride, stride), padding, None, None, layout)
