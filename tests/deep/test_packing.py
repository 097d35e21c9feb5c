"""Packing a learner's arrays, which must change nothing but the speed."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from deep.tiny_runs import assert_same_run, tiny

from primacy import deep
from primacy.deep import packing


def test_a_tree_comes_back_whole_and_its_large_arrays_are_not_copied():
    tree = {
        "weights": [jnp.arange(6.0).reshape(2, 3), jnp.float32(7), jnp.zeros((0, 2))],
        "counts": (jnp.int32(2**30 + 1), jnp.arange(3)),
        "flag": jnp.bool_(True),
        "large": jnp.arange(5_000.0),
    }
    plan = packing.Packing.of(tree)
    buffers = plan.pack(tree)
    back = plan.unpack(buffers)
    assert len(buffers) == 4
    assert back["large"] is tree["large"]
    jax.tree.map(lambda a, b: np.testing.assert_array_equal(a, b, strict=True), tree, back)


@pytest.mark.slow
def test_a_run_is_the_same_when_every_array_is_donated_as_a_wide_networks_are(
    tmp_path, monkeypatch
):
    settings = tiny(reset_every=100, l2_init_rate=0.01, redo_every_updates=100, diagnose_every=100)
    deep.train(settings, tmp_path / "packed")
    monkeypatch.setattr(packing, "_SMALL", 0)
    deep.train(settings, tmp_path / "donated")
    assert_same_run(tmp_path / "packed", tmp_path / "donated")
