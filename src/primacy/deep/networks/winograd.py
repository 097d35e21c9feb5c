"""A 3×3 convolution by minimal filtering, F(4×4, 3×3) of Lavin and Gray (2016).

A tile of 4×4 outputs takes 36 products for each pair of channels, in place of 144. Every step is
a matrix product, so the gradients are quick too.
"""

import jax
import jax.numpy as jnp
import numpy as np

_TILE, _WINDOW = 4, 6
_FEWEST_CHANNELS = 32  # With fewer, the transforms cost more than they save.
_FEWEST_PIXELS = 512  # With fewer, so does the transform of the kernel.

# Polynomials are multiplied by their values at these points, and at infinity.
_POINTS = np.array([0, 1, -1, 0.5, -2])


def pays(images: tuple[int, ...], kernel: tuple[int, ...], stride: int) -> bool:
    large = min(kernel[2:]) >= _FEWEST_CHANNELS and np.prod(images[:3]) >= _FEWEST_PIXELS
    return bool(stride == 1 and kernel[0] == 3 and large)


def convolve(x: jax.Array, weight: jax.Array) -> jax.Array:
    """With stride 1 and "same" padding, on (batch, height, width, channels)."""
    batch, height, width, inputs = x.shape
    (into_rows, from_rows), (into_columns, from_columns) = _transforms(height), _transforms(width)
    rows, columns = len(into_rows), len(into_columns)
    taps = np.kron(_evaluation(3), _evaluation(3)).astype(np.float32)
    kernels = (taps @ weight.reshape(9, -1)).reshape(_WINDOW**2, inputs, -1)

    lines = into_rows @ x.transpose(1, 2, 0, 3).reshape(height, -1)
    tiles = _to_each(into_columns, lines.reshape(rows, width, -1))
    by_point = tiles.reshape(_WINDOW, rows // _WINDOW, _WINDOW, -1).swapaxes(1, 2)
    products = by_point.reshape(_WINDOW**2, -1, inputs) @ kernels
    tiles = products.reshape(_WINDOW, _WINDOW, rows // _WINDOW, -1).swapaxes(1, 2)
    lines = _to_each(from_columns, tiles.reshape(rows, columns, -1))
    y = from_rows @ lines.reshape(rows, -1)
    return y.reshape(height, width, batch, -1).transpose(2, 0, 1, 3)


def _to_each(matrix: np.ndarray, stack: jax.Array) -> jax.Array:
    """`matrix @ stack`. Left to broadcast by itself, the product would transpose the stack."""
    return jnp.broadcast_to(matrix, (len(stack), *matrix.shape)) @ stack


def _transforms(length: int) -> tuple[np.ndarray, np.ndarray]:
    """From a line of pixels to each tile's values at each point, and from products to pixels."""
    tiles = -(-length // _TILE)
    into = np.zeros((_WINDOW, tiles, _TILE * tiles + 2), np.float32)
    back = np.zeros((_TILE * tiles, _WINDOW, tiles), np.float32)
    for tile in range(tiles):
        start = _TILE * tile
        into[:, tile, start : start + _WINDOW] = np.linalg.inv(_evaluation(_WINDOW)).T
        back[start : start + _TILE, :, tile] = _evaluation(_TILE).T
    return into[:, :, 1 : length + 1].reshape(-1, length), back[:length].reshape(length, -1)


def _evaluation(terms: int) -> np.ndarray:
    """From a polynomial's coefficients to its values at the points."""
    return np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])
