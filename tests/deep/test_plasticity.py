"""Continual backprop and normalise-and-project, against their equations."""

import jax
import numpy as np
import pytest
from deep.tiny_runs import final, tiny

from primacy import InputError, deep
from primacy.deep.interventions.continual_backprop import ContinualBackprop, Units
from primacy.deep.interventions.normalize_and_project import project
from primacy.deep.learner import build_learner
from primacy.deep.networks.dense import Dense, LayerNorm

LAYER = "critic_1.hidden.0"


def test_continual_backprop_replaces_the_least_useful_mature_unit():
    learner = build_learner(tiny(), deep.Spaces((3,), 1))
    old, fresh = (jax.device_get(learner.draw(jax.random.key(seed))) for seed in (0, 1))
    outputs = np.ones((5, 8), np.float32) * np.float32([9, 9, 0.01, 9, 0.001, 9, 9, 9])
    age = np.int32([50, 50, 50, 50, 0, 50, 50, 45])  # Unit 4 is the idlest, but too young.
    blank = np.zeros(8, np.float32)
    known = Units(blank, outputs[0] * (1 - 0.99**age), age, np.float32(0.1))
    rule = ContinualBackprop(cbp_rate=0.02, cbp_maturity=50)
    new, layers, count = jax.device_get(
        rule.step(learner, old, fresh.parameters, {LAYER: outputs}, {LAYER: known}, 10)
    )
    before, after, drawn = (state.parameters["critic_1"].hidden for state in (old, new, fresh))
    replaced, units = np.arange(8) == 2, layers[LAYER]
    assert count == 1 and units.owed == pytest.approx(0.1 + 0.02 * (6 * 10 + 5) - 1)
    np.testing.assert_array_equal(units.age, np.where(replaced, 0, age + 10))
    utility = (1 - 0.99**10) * outputs[0] * abs(before[1].weight).mean(axis=1)
    np.testing.assert_allclose(units.utility, np.where(replaced, 0, utility), rtol=1e-4)
    wanted = np.where(replaced, drawn[0].weight, before[0].weight)
    np.testing.assert_array_equal(after[0].weight, wanted)
    assert not after[1].weight[2].any()
    np.testing.assert_allclose(after[1](outputs), before[1](outputs), atol=1e-5)
    assert after[1].bias.any()


def test_projection_restores_the_norms_and_only_the_scales_change_the_output():
    weight, bias, x = np.float32([[3, 0, 0], [0, 4, 0]]), np.float32([1, 2, 4]), np.float32([1, 2])
    layer = Dense(weight, bias, LayerNorm(np.float32([2, 2, 0]), np.float32([0, 0, 2])))
    projected = project({"a": layer, "b": Dense(weight, bias)}, {"a": np.float32(1)})
    np.testing.assert_allclose(projected["a"].weight, weight / 5, rtol=1e-6)
    np.testing.assert_allclose(projected["a"](x), layer(x) / 2, rtol=1e-4)
    np.testing.assert_array_equal(projected["b"].weight, weight)


@pytest.mark.slow
def test_projected_weights_keep_their_first_norm_while_the_step_size_falls(tmp_path):
    norms = {"layer_norm": True, "actor_layer_norm": True, "project_every_updates": 1}
    falling = {"learning_rate": 0.05, "decay_updates": 400}  # To 0, before the end.
    deep.train(tiny(interventions="normalize-and-project", **norms, **falling), tmp_path)
    saved = final(tmp_path, "learner/agent/parameters")
    for network in ("actor", "critic_1", "critic_2"):
        weight = saved[f"learner/agent/parameters/{network}/hidden/1/weight"]
        assert (weight**2).sum() == pytest.approx(2 * 8, rel=1e-5)  # Orthogonal, with gain √2.
        assert np.linalg.svd(weight)[1].std() > 0.05  # It has learned.


def test_projection_without_normalisation_is_refused(tmp_path):
    with pytest.raises(InputError, match="add --layer-norm"):
        deep.train(tiny(interventions="normalize-and-project"), tmp_path)
