"""The CPU's convolution against the one that accelerators use."""

import jax
import numpy as np
import pytest

from primacy.deep.networks import convolution, winograd
from primacy.deep.networks.encoders import Residual

# (height, width, inputs, outputs, size, stride)
LAYERS = {
    "folded, even padding": (20, 16, 4, 5, 8, 4),
    "folded, odd padding": (21, 11, 3, 4, 4, 2),
    "no overlap": (21, 20, 2, 3, 4, 4),
    "patches": (8, 12, 3, 4, 3, 2),
    "patches, odd sides": (7, 5, 3, 4, 3, 2),
    "stride 1": (5, 6, 3, 4, 3, 1),
    "minimal filtering": (11, 17, 39, 32, 3, 1),
}


@pytest.mark.parametrize("name", LAYERS)
def test_both_paths_give_the_same_output_and_gradients(name):
    height, width, inputs, outputs, size, stride = LAYERS[name]
    generator = np.random.default_rng(0)
    shapes = [
        (3, height, width, inputs),
        (size, size, inputs, outputs),
        (3, -(-height // stride), -(-width // stride), outputs),
    ]
    x, weight, slope = (generator.standard_normal(shape, np.float32) for shape in shapes)
    assert winograd.pays(x.shape, weight.shape, stride) == (name == "minimal filtering")

    def results(convolve, x, weight, slope):
        y, pull_back = jax.vjp(lambda x, weight: convolve(x, weight, stride), x, weight)
        return y, *pull_back(slope)

    paths = convolution.tuned, convolution.native
    tuned, native = (jax.jit(results, static_argnums=0)(f, x, weight, slope) for f in paths)
    for ours, theirs in zip(tuned, native, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5 * np.abs(theirs).max())


@pytest.mark.parametrize(("backend", "path"), [("cpu", "tuned"), ("gpu", "native")])
def test_the_layer_picks_its_path_by_the_device(monkeypatch, backend, path):
    layer = convolution.Convolution(np.zeros((3, 3, 1, 1)), np.ones(1), 1)
    monkeypatch.setattr(jax, "default_backend", lambda: backend)
    monkeypatch.setattr(convolution, path, lambda *_: np.array([41.0]))
    assert layer(np.zeros((1, 3, 3, 1))) == 42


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
