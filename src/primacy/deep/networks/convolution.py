"""The one convolution layer: XLA's own on an accelerator, and a tuned form on a CPU.

XLA's CPU kernel is quick only for a plain forward convolution with the channels last. The
convolutions that differentiation produces miss it inside a compiled loop, and run many times
slower. So the CPU path writes both gradients as matrix products. The compiler drops the input's
gradient where nothing reads it, as in a first layer.

Barriers keep arithmetic from being fused into a reordering of pixels, which would not vectorise.
"""

from functools import partial
from itertools import product
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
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


def native(x: jax.Array, weight: jax.Array, stride: int, padding: str = "SAME") -> jax.Array:
    layout = ("NHWC", "HWIO", "NHWC")
    return jax.lax.conv_general_dilated(x, weight, (stride, stride), padding, None, None, layout)


def tuned(x: jax.Array, weight: jax.Array, stride: int) -> jax.Array:
    """The same function as `native`, up to rounding."""
    x, size = optimization_barrier(x), len(weight)
    if winograd.pays(x.shape, weight.shape, stride):
        return winograd.convolve(x, weight)
    if size % stride:
        return _strided(x, weight, stride)
    kernels = _fold(weight.transpose(3, 0, 1, 2), stride).transpose(1, 2, 3, 0)
    return _unstrided(_fold(jnp.pad(x, _padding(x, size, stride)), stride), kernels)


def _padding(x: jax.Array, size: int, stride: int) -> list[tuple[int, int]]:
    sides = jax.lax.padtype_to_pads(x.shape[1:3], (size, size), (stride, stride), "SAME")
    return [(0, 0), *sides, (0, 0)]


def _fold(x: jax.Array, block: int) -> jax.Array:
    """Space to depth: each square of pixels becomes one, which turns that stride into 1."""
    batch, height, width, _ = x.shape
    blocks = x.reshape(batch, height // block, block, width // block, -1)
    return blocks.swapaxes(2, 3).reshape(batch, height // block, width // block, -1)


@jax.custom_vjp
def _unstrided(x: jax.Array, weight: jax.Array) -> jax.Array:
    return native(x, weight, 1, "VALID")


def _unstrided_gradients(saved: Any, slope: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Beside each input pixel go the slopes of the outputs that it fed, one for each tap."""
    x, weight = saved
    size, _, inputs, outputs = weight.shape
    shifts = [(shift, size - 1 - shift) for shift in range(size)]
    moved = [jnp.pad(slope, [(0, 0), *pair, (0, 0)]) for pair in product(shifts, shifts)]
    fed = jnp.concatenate(moved, axis=-1).reshape(-1, size * size * outputs)
    by_input = fed @ weight.swapaxes(2, 3).reshape(-1, inputs)
    by_weight = (x.reshape(-1, inputs).T @ fed).reshape(inputs, size, size, outputs)
    return by_input.reshape(x.shape), by_weight.transpose(1, 2, 0, 3)


@partial(jax.custom_vjp, nondiff_argnums=(2,))
def _strided(x: jax.Array, weight: jax.Array, stride: int) -> jax.Array:
    return native(x, weight, stride)


def _strided_gradients(stride: int, saved: Any, slope: jax.Array) -> tuple[jax.Array, jax.Array]:
    x, weight = saved
    slope, padding = optimization_barrier(slope), _padding(x, len(weight), stride)
    patches = _patches(optimization_barrier(jnp.pad(x, padding)), len(weight), stride)
    by_weight = patches.T @ slope.reshape(len(patches), -1)
    (top, _), (left, _) = padding[1:3]
    by_input = _spread(slope, weight, stride)[:, top:, left:][:, : x.shape[1], : x.shape[2]]
    return optimization_barrier(by_input), by_weight.reshape(weight.shape)


def _patches(x: jax.Array, size: int, stride: int) -> jax.Array:
    """A row for each output, with the pixels under its kernel."""
    batch, height, width, channels = x.shape

    def under(i: int, j: int) -> jax.Array:
        limits = batch, height - size + 1 + i, width - size + 1 + j, channels
        return jax.lax.slice(x, (0, i, j, 0), limits, (1, stride, stride, 1))

    taps = [under(i, j) for i, j in product(range(size), range(size))]
    return jnp.concatenate(taps, axis=-1).reshape(-1, size * size * channels)


def _spread(slope: jax.Array, weight: jax.Array, stride: int) -> jax.Array:
    """The padded input's gradient. Pixels at one offset within the stride meet only some taps."""
    reach = (len(weight) - 1) // stride
    padded = optimization_barrier(jnp.pad(slope, [(0, 0), *[(reach, reach)] * 2, (0, 0)]))

    def at_offset(i: int, j: int) -> jax.Array:
        taps = weight[i::stride, j::stride][::-1, ::-1].swapaxes(2, 3)
        met = padded[:, reach + 1 - taps.shape[0] :, reach + 1 - taps.shape[1] :]
        return native(met, taps, 1, "VALID")

    offsets = range(stride)
    lines = [jnp.concatenate([at_offset(i, j) for j in offsets], axis=-1) for i in offsets]
    batch, rows, columns, _ = lines[0].shape
    woven = optimization_barrier(jnp.stack(optimization_barrier(lines), axis=2))
    return woven.reshape(batch, rows * stride, columns * stride, -1)


_unstrided.defvjp(lambda *saved: (_unstrided(*saved), saved), _unstrided_gradients)
_strided.defvjp(lambda x, w, stride: (_strided(x, w, stride), (x, w)), _strided_gradients)
