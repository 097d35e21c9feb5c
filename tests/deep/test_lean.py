"""The agent lean."""

import jax
import numpy as np
import pandas as pd
import pytest
from deep.slow_xqc import shared_between_atoms
from deep.tiny_runs import TINY, assert_same_run
from scipy.special import softmax
from scipy.stats import norm

from primacy import deep
from primacy.resets import Reset
from primacy.resets.jax.trees import by_name

SPACES = deep.Spaces((3,), 2)


def drawn(**overrides):
    settings = deep.configure("lean", "dmc:cheetah-run", hidden_width=5, atoms=7, **overrides)
    agent = settings.hyperparameters.build(settings, SPACES)
    return agent, jax.jit(lambda key: agent.init(key, SPACES))(jax.random.key(0))


def forward(weights, network, depth, x):
    for layer in (f"{network}.hidden.{index}" for index in range(depth)):
        x = x @ weights[f"{layer}.weight"] + weights[f"{layer}.bias"]
        x = x / np.sqrt((x**2).mean(1, keepdims=True) + 1e-6) * weights[f"{layer}.norm.scale"]
        x = np.maximum(x, 0)
    return x @ weights[f"{network}.output.weight"] + weights[f"{network}.output.bias"]


def test_the_one_critic_learns_from_its_own_target():
    (agent, state), random = drawn(initial_temperature=0.3), np.random.default_rng(0)
    state = state._replace(targets=jax.tree.map(lambda x: np.asarray(x)[::-1], state.targets))
    batch = deep.Batch(*(random.uniform(0, 1, shape) for shape in [(4, 3), (4, 2), 4, 4, (4, 3)]))
    noise, atoms = random.normal(size=(4, 2)), np.linspace(-5, 5, 7)
    critics = {"critic_1": state.parameters["critic_1"]}
    loss, _ = jax.jit(agent.critic_loss)(critics, state, batch, noise, jax.random.key(1))

    online, targets = (by_name(jax.device_get(x)) for x in (state.parameters, state.targets))
    mean, log_std = np.split(forward(online, "actor", 2, batch.next_observation), 2, axis=1)
    z = mean + np.exp(log_std) * noise
    cost = 0.3 * (norm.logpdf(z, mean, np.exp(log_std)) + 2 * np.log(np.cosh(z))).sum(1)
    following = forward(targets, "critic_1", 3, np.hstack([batch.next_observation, np.tanh(z)]))
    moved = batch.reward[:, None] + batch.discount[:, None] * (atoms - cost[:, None])
    target = list(map(shared_between_atoms, moved, softmax(following, 1), [atoms] * 4))
    now = forward(online, "critic_1", 3, np.hstack([batch.observation, batch.action]))
    assert loss == pytest.approx(-(target * np.log(softmax(now, 1))).sum(1).mean(), rel=1e-4)


@pytest.mark.parametrize("critics", [1, 2])
def test_a_reset_finds_the_last_layers_of_networks_of_unequal_depth(critics):
    agent, state = drawn(critics=critics)
    chosen = Reset(last_layers=2).select(by_name(state.parameters), agent.networks)
    hidden = {name for name in chosen if "hidden" in name and name.endswith("weight")}
    of_critics = [f"critic_{number + 1}.hidden.2.weight" for number in range(critics)]
    assert hidden == {"actor.hidden.1.weight", *of_critics}


def test_the_discount_follows_the_length_of_an_episode():
    tasks = "dmc:cheetah-run", "gym:Hopper-v5", "gym:Pendulum-v1"
    assert [deep.configure("lean", task).discount for task in tasks] == [0.98, 0.99, 0.95]


@pytest.mark.slow
def test_lean_resumes_exactly_with_resets_and_diagnostics(tmp_path):
    given = TINY | {"atoms": 7, "buffer_size": 200, "reset_at": 150, "diagnose_every": 100}
    for steps, name in ((200, "grown"), (300, "grown"), (300, "whole")):
        settings = deep.configure("lean", "gym:Pendulum-v1", **given | {"steps": steps})
        deep.train(settings, tmp_path / name)
    assert_same_run(tmp_path / "grown", tmp_path / "whole")
    assert pd.read_csv(tmp_path / "whole" / "events.csv")["event"].tolist() == ["reset"]
    assert np.isfinite(pd.read_csv(tmp_path / "whole" / "diagnostics.csv")["value_bias"]).any()


@pytest.mark.slow
def test_lean_learns_whatever_the_unit_of_reward(tmp_path):
    """A point that stays where it is earns -4.7 on average, and one that goes to its goal -1.3."""
    pace = {"steps": 600, "warmup_steps": 50, "eval_every": 600, "eval_episodes": 30}
    given = pace | {"batch_size": 32, "hidden_width": 16, "hidden_layers": 1, "learning_rate": 5e-3}
    for factor in (1, 1024):
        given["env_wrappers"] = f"deep.quirky_tasks:Scaled(factor={factor})"
        settings = deep.configure("lean", "deep.quirky_tasks:Point", **given)
        assert deep.train(settings, tmp_path / str(factor))["return"].item() > -2.5 * factor
