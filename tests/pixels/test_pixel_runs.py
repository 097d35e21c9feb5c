"""Tiny agents on the real simulators. Each is compiled once, for all of its tests."""

import dataclasses
import signal
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from deep.tiny_runs import assert_same_run, final

from primacy.deep import configure, load_policy, train
from primacy.deep.environments import atari
from primacy.deep.runs.folder import RunFolder

pytestmark = pytest.mark.slow

SHARED = {"batch_size": 4, "hidden_width": 8, "channels": 2, "eval_episodes": 1, "n_step": 2}
TINY = {
    # Three episodes of ten decisions, in a buffer that wraps around.
    "drq": {"task": "dmc:cartpole-swingup", "action_repeat": 100, "steps": 3_000, "buffer_size": 16}
    | {"warmup_steps": 500, "eval_every": 1_500, "reset_every": 1_500}
    | {"image_size": 8, "encoder_layers": 1, "feature_size": 4},
    # Lost lives and a time limit, in a buffer that is part empty when the run is stopped.
    "spr": {"task": "atari:Breakout", "steps": 120, "warmup_steps": 50, "replay_ratio": 2}
    | {"eval_every": 60, "reset_every": 60, "atoms": 5},
}
REDRAWN = {"drq": ("actor", "critic", "temperature"), "spr": ("head",)}


@dataclass
class Watcher:
    """Calls `look(moment)` once after each of the given decisions."""

    decisions: tuple
    look: object

    def init(self, learner, state):
        return 0

    def due(self, clock, memory):
        return clock.decisions in self.decisions and clock.decisions > memory

    def apply(self, moment, memory):
        self.look(moment)
        return moment.state, moment.clock.decisions


@pytest.fixture(scope="module", autouse=True)
def short_games():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(atari, "LONGEST_GAME", 100)
        yield


def tiny(agent, **overrides):
    return configure(agent, preset="small", **SHARED | TINY[agent] | overrides)


def watched(settings, folder, decisions, look):
    train(settings, folder, interventions={"watcher": Watcher(decisions, look)})


@pytest.fixture(scope="module", params=["drq", "spr"])
def unbroken(request, tmp_path_factory, drawing):
    settings, folder = tiny(request.param), tmp_path_factory.mktemp(request.param)
    watched(settings, folder, (settings.decisions * 3 // 4,), lambda _: None)
    return settings, folder


def test_an_interrupted_run_resumes_bit_for_bit(unbroken, tmp_path):
    settings, folder = unbroken
    late = (settings.decisions * 3 // 4,)
    with pytest.raises(KeyboardInterrupt):
        watched(settings, tmp_path, late, lambda _: signal.raise_signal(signal.SIGINT))
    assert RunFolder(tmp_path).record()["state"] == "interrupted"
    watched(settings, tmp_path, late, lambda _: None)
    assert_same_run(folder, tmp_path)


def test_evaluations_do_not_alter_training(unbroken, tmp_path):
    settings, folder = unbroken
    train(dataclasses.replace(settings, eval_episodes=0), tmp_path)
    np.testing.assert_equal(
        final(tmp_path, "learner", "replay"), final(folder, "learner", "replay")
    )


def test_a_reset_follows_the_evaluation_and_changes_only_its_layers(unbroken, tmp_path):
    settings, folder = unbroken
    half, states = settings.decisions // 2, []
    for name, each in {"on": settings, "off": settings.replace(reset="off")}.items():
        watched(each, tmp_path / name, (half,), lambda m: states.append(copied(m.state)))
    reset, plain = states
    for name in reset:
        part = name.removeprefix("agent.").partition(".")[2]
        if not (name.startswith("agent.") and part.startswith(REDRAWN[settings.agent])):
            assert np.array_equal(reset[name], plain[name]), name
        elif name.startswith("agent.optimizer"):
            assert not reset[name].any(), name
        elif name.startswith("agent.targets"):
            assert np.array_equal(reset[name], reset[f"agent.parameters.{part}"]), name
        elif name.endswith("weight"):
            assert not np.array_equal(reset[name], plain[name]), name

    on, off = (RunFolder(path) for path in (folder, tmp_path / "off"))
    assert on.table("evaluations")["return"][0] == off.table("evaluations")["return"][0]
    assert on.table("events")["env_step"].tolist() == [settings.steps // 2]  # None at the end.


def copied(state):
    leaves = jax.tree.leaves_with_path(state)
    return {jax.tree_util.keystr(p, simple=True, separator="."): np.array(x) for p, x in leaves}


def test_a_saved_policy_plays(unbroken):
    settings, folder = unbroken
    played = load_policy(folder).evaluate(episodes=1)
    assert ("human_normalized" in played) == (settings.agent == "spr")
    assert ("human_normalized" in RunFolder(folder).table("evaluations")) == (
        settings.agent == "spr"
    )
    assert np.isfinite(played["return"]).all()


def test_spr_gives_priorities_to_the_rows_it_drew_and_copies_its_targets_on_time(tmp_path):
    seen = []

    def look(moment):
        """Make the next decision's first update on a copy."""
        state, learner = moment.state, moment.learner
        key = jax.random.fold_in(jax.random.wrap_key_data(state.key), state.updates)
        sample = jax.jit(learner.replay.sample, static_argnums=2)
        seen.extend([sample(state.replay, jax.random.split(key)[0], 4).rows, copied(state)])
        seen.append(copied(learner.learn(jax.tree.map(jnp.array, state), 1)[0]))

    watched(tiny("spr"), tmp_path, (55,), look)
    rows, before, after = seen
    changed = np.flatnonzero(before["replay.priority"] != after["replay.priority"])
    assert changed.tolist() == sorted(set(rows.tolist()))
    online, target = (f"agent.{tree}.projection.weight" for tree in ("parameters", "targets"))
    assert np.array_equal(before[online], before[target])
    assert np.array_equal(before[target], after[target])
    assert not np.array_equal(after[online], after[target])


def test_the_vector_preset_learns_to_balance_a_pole(tmp_path):
    settings = configure("spr", "gym:CartPole-v1", "vector", steps=2_000, eval_episodes=3)
    assert train(settings, tmp_path)["return"].iloc[-1] > 100  # Random play lasts about 22 steps.
