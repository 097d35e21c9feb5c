"""The convolution layer, on a CPU and as on an accelerator, against sums written out by hand."""

import jax
import numpy as np
import pytest

from primacy.deep.networks import convolution
from primacy.deep.networks.encoders import Residual

# (height, width, inputs, outputs, size, stride)
LAYERS = {
    "even padding": (20, 16, 4, 5, 8, 4),
    "odd padding": (21, 11, 3, 4, 4, 2),
    "no overlap": (21, 20, 2, 3, 4, 4),
    "uneven overlap": (8, 12, 3, 4, 3, 2),
    "uneven overlap, odd sides": (7, 5, 3, 4, 3, 2),
    "stride 1": (5, 6, 3, 4, 3, 1),
    "many channels": (11, 17, 39, 32, 3, 1),
}


def pixel_by_pixel(x, weight, slope, stride):
    """The output with "same" padding, and the gradients of its product with `slope`."""
    size, (_, height, width, _) = len(weight), x.shape
    top, left = (
        ((n - 1) * stride + size - x.shape[axis]) // 2 for axis, n in enumerate(slope.shape[1:3], 1)
    )
    y, for_x, for_weight = np.zeros(slope.shape), np.zeros(x.shape), np.zeros(weight.shape)
    for row, column, i, j in np.ndindex(*slope.shape[1:3], size, size):
        r, c = row * stride + i - top, column * stride + j - left
        if 0 <= r < height and 0 <= c < width:
            y[:, row, column] += x[:, r, c] @ weight[i, j]
            for_x[:, r, c] += slope[:, row, column] @ weight[i, j].T
            for_weight[i, j] += x[:, r, c].T @ slope[:, row, column]
    return y, for_x, for_weight


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
@pytest.mark.parametrize("name", LAYERS)
def test_the_output_and_both_gradients_are_the_sums_over_each_window(name, backend, monkeypatch):
    height, width, inputs, outputs, size, stride = LAYERS[name]
    generator = np.random.default_rng(0)
    shapes = [
        (3, height, width, inputs),
        (size, size, inputs, outputs),
        (3, -(-height // stride), -(-width // stride), outputs),
    ]
    arrays = [generator.standard_normal(shape, np.float32) for shape in shapes]
    monkeypatch.setattr(jax, "default_backend", lambda: backend)

    @jax.jit
    def results(x, weight, slope):
        y, pull_back = jax.vjp(lambda x, w: convolution.Convolution.of(w, stride)(x), x, weight)
        return y, *pull_back(slope)

    for found, wanted in zip(results(*arrays), pixel_by_pixel(*arrays, stride), strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-5 * np.abs(wanted).max())


def test_a_residual_stage_pools_and_adds_what_its_pairs_make():
    def scaling(gain):
        weight = np.zeros((3, 3, 1, 1), np.float32)
        weight[1, 1] = gain
        return convolution.Convolution(weight, np.zeros(1, np.float32), 1)

    encoder = Residual(tuple(map(scaling, [1, 2, 1, 1, 0.5])))
    image = np.arange(16, dtype=np.float32).reshape(1, 4, 4, 1) - 11
    pooled = np.array([-1, 0, 3, 4])
    outputs, pull_back = jax.vjp(jax.jit(lambda x: encoder(x).ravel()), image)
    assert outputs.tolist() == (np.maximum(pooled, 0) * (1 + 2) * (1 + 0.5)).tolist()
    assert pull_back(np.ones(4, np.float32))[0].ravel().tolist() == [0] * 14 + [4.5, 4.5]
