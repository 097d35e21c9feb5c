"""The one convolution layer: XLA's own on an accelerator, and matrix products on a CPU.

XLA's CPU kernel is slower than a matrix product of the same size, and the convolutions that
differentiation produces run slower still inside a compiled loop.

Barriers keep arithmetic from being fused into a reordering of pixels, which would not vectorise.
"""

from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import optimization_barrier

from primacy.deep.networks import winograd


class Convolution(eqx.Module):
    """A square kernel with "same" padding, on (batch, height, width, channels).

    `weight` is (size, size, inputs, outputs), and `stride` is at most `size`.
    """

    weight: jax.Array
    bias: jax.Array
    stride: int = eqx.field(static=True)

    @classmethod
    def of(cls, weight: jax.Array, stride: int = 1) -> Self:
        return cls(weight, jnp.zeros(weight.shape[-1], jnp.float32), stride)

    def __call__(self, x: jax.Array) -> jax.Array:
        convolve = tuned if on_cpu() else native
        return convolve(x, self.weight, self.stride) + self.bias


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def native(x: jax.Array, weight: jax.Array, stride: int) -> jax.Array:
    layout = ("NHWC", "HWIO", "NHWC")
    return jax.lax.conv_general_dilated(x, weight, (stride, stride), "SAME", None, None, layout)


def tuned(x: jax.Array, weight: jax.Array, stride: int) -> jax.Array:
    """The same function as `native`, up to rounding."""
    x, size = optimization_barrier(x), len(weight)
    if winograd.pays(x.shape, weight.shape, stride):
        return winograd.convolve(x, weight)
    sides = jax.lax.padtype_to_pads(x.shape[1:3], (size, size), (stride, stride), "SAME")
    patches = _patches(optimization_barrier(jnp.pad(x, [(0, 0), *sides, (0, 0)])), size, stride)
    y = patches.reshape(-1, patches.shape[-1]) @ weight.reshape(patches.shape[-1], -1)
    return y.reshape(*patches.shape[:-1], -1)


def _patches(x: jax.Array, size: int, stride: int) -> jax.Array:
    """The pixels under the kernel at each output. Each of their rows is one copy of memory."""
    batch, height, width, channels = x.shape
    tops, lefts = (np.arange(0, side - size + 1, stride) for side in (height, width))
    pixels = (tops[:, None, None] + np.arange(size)) * width + lefts[:, None]
    starts = (jnp.arange(batch)[:, None] * height * width + pixels.ravel()) * channels
    rows = jax.lax.gather(
        x.ravel(),
        optimization_barrier(starts.reshape(-1, 1)),
        jax.lax.GatherDimensionNumbers((1,), (), (0,)),
        slice_sizes=(size * channels,),
        mode="promise_in_bounds",
    )
    return optimization_barrier(rows).reshape(batch, len(tops), len(lefts), -1)
