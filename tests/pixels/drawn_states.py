"""Agents for the checks against slow implementations, made without compiling their `init`."""

import math

import jax
import numpy as np


def generic_state(agent, spaces):
    """No weight is zero, the targets differ from the online weights, and Adam is fresh."""
    generator = np.random.default_rng(0)
    blank = jax.eval_shape(lambda: agent.init(jax.random.key(0), spaces))

    def draw(x):
        return np.float32(generator.normal(size=x.shape) / math.sqrt(math.prod(x.shape[:-1]) + 8))

    return blank._replace(
        parameters=jax.tree.map(draw, blank.parameters),
        targets=jax.tree.map(draw, blank.targets),
        optimizer=jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), blank.optimizer),
    )


def doubled(tree):
    return jax.tree.map(lambda x: np.float64(x) if x.dtype == np.float32 else np.array(x), tree)


def assert_same_gradient(ours, theirs):
    for one, other in zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True):
        assert abs(other).max() > 1e-6
        np.testing.assert_allclose(one, other, atol=2e-4 * abs(other).max())
