"""XQC, and the parts that it brings to the actor-critic."""

import math

import jax
import numpy as np
import pandas as pd
import pytest
from deep.slow_xqc import SlowXqc, shared_between_atoms
from deep.tiny_runs import TINY, assert_same_run
from hypothesis import given
from hypothesis import strategies as st

from primacy import deep
from primacy.deep.agents.reward_scale import RewardScale
from primacy.deep.interventions.redrawing import redraw
from primacy.deep.networks.distributional import project
from primacy.resets import Reset
from primacy.resets.jax.trees import by_name

SPACES = deep.Spaces((3,), 2)
SIZES = {"hidden_width": 5, "actor_width": 4, "hidden_layers": 2, "atoms": 7}
RATES = {"learning_rate": 1e-2, "final_learning_rate": 1e-3, "decay_updates": 5}


def built(agent="xqc", spaces=SPACES, **overrides):
    settings = deep.configure(agent, "dmc:cheetah-run", **overrides)
    return settings.hyperparameters.build(settings, spaces)


def transition(reward, over):
    return deep.Transition(None, None, np.float32(reward), None, False, over)


@pytest.fixture(scope="module")
def four_updates():
    with jax.enable_x64():
        return jax.device_get(side_by_side())


def side_by_side():
    """Our agent and the slow one after the same updates, and the metrics of each."""
    agent, random = built(**SIZES, **RATES, initial_temperature=0.3), np.random.default_rng(0)
    state = jax.device_get(jax.jit(lambda key: agent.init(key, SPACES))(jax.random.key(0)))
    state = jax.tree.map(lambda x: x.astype(float) if x.dtype == np.float32 else x, state)
    slow = SlowXqc(by_name(state.parameters), atoms=7, depth=2, rates=([0, 5], [1e-2, 1e-3]))
    for step, reward in enumerate(random.uniform(-1, 1, 9)):
        statistics = agent.collect(state.statistics, transition(reward, step == 4))
        state = state._replace(statistics=statistics)
        slow.collect(reward, step == 4, 0.99)
    metrics, update = [], jax.jit(agent.update)
    for count in range(4):
        shapes, key = [(8, 3), (8, 2), 8, 8, (8, 3)], jax.random.key(count)
        batch = deep.Batch(*(random.uniform(-1, 1, shape) for shape in shapes))
        batch = batch._replace(discount=0.99 * (batch.discount > -0.5))
        state, feedback = update(state, batch, key, count)
        noises = np.asarray(jax.random.normal(key, (2, 8, 2)), float)
        metrics.append((feedback.metrics, slow.update(batch, *noises)))
    return agent, state, slow, metrics


def test_updates_match_a_slow_independent_xqc(four_updates):
    _, state, slow, metrics = four_updates
    for ours, theirs in metrics:
        np.testing.assert_allclose([ours[name] for name in theirs], [*theirs.values()], rtol=1e-5)
    moments = by_name(state.optimizer)
    for name, weight in by_name(state.parameters).items():
        np.testing.assert_allclose(moments[f"{name}.0.mu"], slow.first[name], rtol=1e-4, atol=1e-7)
        assert moments[f"{name}.0.count"] == (4 if name.startswith("critic") else 2)
        np.testing.assert_allclose(weight, slow.weights[name], atol=1e-6)
    for name, weight in by_name(state.targets).items():
        np.testing.assert_allclose(weight, slow.targets[name], atol=1e-7)
    assert state.statistics.keys() == {"returns", *slow.running}
    for layer, running in slow.running.items():
        np.testing.assert_allclose(state.statistics[layer], running, atol=1e-7)


def test_a_reset_restarts_the_statistics_of_its_layers_and_keeps_the_reward_scale(four_updates):
    agent, state, _, _ = four_updates
    chosen = Reset(last_layers=2).select(by_name(state.parameters), agent.networks)
    drawn = state._replace(statistics=agent.model.statistics(state.parameters) | {"returns": 0})
    after = redraw(state, drawn, chosen).statistics
    for name, old in state.statistics.items():
        fresh = np.zeros_like(old[0]), np.ones_like(old[0])
        np.testing.assert_equal(
            *jax.device_get([after[name], fresh if "hidden.1" in name else old])
        )


def test_the_paper_preset_has_the_published_sizes_and_settings():
    spaces = deep.Spaces((17,), 6)
    shapes = jax.eval_shape(lambda key: built().init(key, spaces), jax.random.key(0)).parameters
    sizes = {name: sum(x.size for x in jax.tree.leaves(each)) for name, each in shapes.items()}
    assert sizes == {"actor": 206_126, "critic_1": 854_163, "critic_2": 854_163, "temperature": 1}
    s = deep.configure("xqc", "dmc:cheetah-run")
    assert (s.action_repeat, s.warmup_steps, s.replay_ratio, s.batch_size) == (2, 10_000, 2, 256)
    tasks = "dmc:cheetah-run", "gym:Pendulum-v1", "gym:MountainCarContinuous", "gym:Reacher-v5"
    discounts = [deep.configure("xqc", task).discount for task in tasks]
    assert discounts == pytest.approx([0.99, 0.975, 1 - 5 / 999, 0.95], abs=1e-6)


@given(st.lists(st.integers(-12, 12).map(lambda x: x / 4), min_size=5, max_size=5))
def test_mass_is_kept_also_on_an_atom_and_beyond_the_ends(returns):
    atoms, masses = np.linspace(-2, 2, 5), np.array([0.1, 0.2, 0.3, 0.15, 0.25])
    ours = project(np.array([returns]), masses[None], atoms)[0]
    np.testing.assert_allclose(ours, shared_between_atoms(returns, masses, atoms), atol=1e-6)
    assert ours.sum() == pytest.approx(1)


def test_a_limit_keeps_a_rare_reward_within_the_atoms():
    returns = RewardScale(0.0).init()
    for reward in [0] * 99 + [1]:
        returns = RewardScale(0.0).add(returns, transition(reward, False))
    assert RewardScale(0.0)(returns) == pytest.approx(math.sqrt(0.01 * 0.99), rel=1e-4)
    assert RewardScale(0.0, limit=5)(returns) == pytest.approx(0.2)


@pytest.mark.slow
def test_xqc_resumes_exactly_with_resets_and_diagnostics(tmp_path):
    given = TINY | SIZES | {"hidden_layers": 1, "buffer_size": 200}
    given |= {"reset_at": 150, "diagnose_every": 100}
    for steps, name in ((200, "grown"), (300, "grown"), (300, "whole")):
        settings = deep.configure("xqc", "gym:Pendulum-v1", "small", **given | {"steps": steps})
        deep.train(settings, tmp_path / name)
    assert_same_run(tmp_path / "grown", tmp_path / "whole")
    assert pd.read_csv(tmp_path / "whole" / "events.csv")["event"].tolist() == ["reset"]
    assert np.isfinite(pd.read_csv(tmp_path / "whole" / "diagnostics.csv")["value_bias"]).any()
    assert abs(deep.load_policy(tmp_path / "whole").act(np.ones(3))) < 2
