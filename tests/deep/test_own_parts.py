"""A user's agent and interventions, from their names to the labels of their runs."""

import json
import subprocess
import sys
from dataclasses import dataclass
from typing import ClassVar

import jax
import numpy as np
import pandas as pd
import pytest
from deep.own_parts import Ddpg, Plain, Shrink
from deep.tiny_runs import TINY, final, flags, tiny

from primacy import InputError, deep, studies
from primacy.deep.agents.agent import with_data_statistics
from primacy.deep.conformance.checking import short_run
from primacy.deep.learner import build_learner, spaces_of
from primacy.deep.runs.folder import RunFolder

SHRINK = "deep.own_parts:Shrink"
LOOP = {name: value for name, value in TINY.items() if name != "hidden_width"}


def ddpg(**overrides):
    return deep.configure("deep.own_parts:Ddpg", "gym:Pendulum-v1", **LOOP | overrides)


def test_a_name_a_class_and_an_instance_give_the_same_settings():
    named = tiny(interventions=SHRINK, shrink_rate=0.5)
    assert named == tiny(interventions=[Shrink], shrink_rate=0.5) == tiny(interventions=Shrink(0.5))
    assert named == deep.configure(**json.loads(json.dumps(named.flat()))) != tiny()
    assert deep.configure(Ddpg(width=3), "gym:Pendulum-v1", **LOOP) == ddpg(width=3)
    assert tiny(interventions="deep.own_parts:Plain", strength=2).strength == 2.0


def test_the_command_finds_a_module_in_the_current_folder(primacy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "my_method.py").write_text("from deep.own_parts import Shrink as Mine\n")
    command = *flags(out="run"), "--interventions", "my_method:Mine", "--shrink-rate"
    assert "Share of each weight" in primacy(*command[:-1], "--help").out
    assert primacy(*command, 0.01).status == 0
    assert pd.read_csv("run/shrunk.csv")["layers"].tolist() == [6, 6, 6]
    assert "shrink_rate was 0.01, not 0.9" in primacy(*command, 0.9).err
    assert "shrink_rate must be at most 1" in primacy(*command, 2).err

    (tmp_path / "my_method.py").unlink()
    del sys.modules["my_method"]
    assert len(deep.load_policy("run").evaluate(1)) == 1
    code = (
        "from primacy import studies; import sys; studies.read_scores('run'); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "my_method" not in loaded


def test_own_settings_label_the_runs(tmp_path):
    short = {"steps": 100}
    deep.train(tiny(**short), tmp_path / "plain")
    for rate in (0.1, 0.2):
        deep.train(tiny(**short, interventions=SHRINK, shrink_rate=rate), tmp_path / f"named{rate}")
        deep.train(tiny(**short), tmp_path / f"object{rate}", interventions={"mine": Plain(rate)})
    assert set(studies.read_scores(tmp_path).runs["agent"]) == {
        "sac",
        *(f"sac interventions={SHRINK} shrink_rate={rate}" for rate in (0.1, 0.2)),
        *(f"sac interventions=mine mine.class=Plain mine.strength={rate}" for rate in (0.1, 0.2)),
    }


class Hidden(Plain):
    def __init__(self, rate):
        self._kept_as = rate


@pytest.mark.parametrize("kind", [Shrink, Plain, Hidden])
def test_an_object_with_other_settings_is_another_run(kind, tmp_path):
    deep.train(tiny(steps=100), tmp_path, interventions={"l2": kind(0.01)})
    deep.train(tiny(steps=100), tmp_path, interventions={"l2": kind(0.01)})
    with pytest.raises(InputError, match=r"l2\.\w+ was 0.01, not 0.9"):
        deep.train(tiny(steps=100), tmp_path, interventions={"l2": kind(0.9)})


@dataclass(frozen=True)
class Clashing(Shrink):
    learning_rate: float = 0.1


@dataclass(frozen=True)
class WithAFunction(Shrink):
    rule: object = print


class Undecorated(Shrink):
    period: int = 100


@dataclass(frozen=True)
class Untyped(Shrink):
    shrink_rate = 0.9


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (Undecorated, "Undecorated.period is no setting"),
        (Untyped, "Untyped.shrink_rate is no setting"),
        ("absent_module:Mine", "Cannot load the intervention absent_module:Mine"),
        ("deep.own_parts:Absent", "has no attribute 'Absent'"),
        ("mine.py:Mine", "without a folder or .py"),
        ("continual-backpop", "Did you mean continual-backprop"),
        ("os:system", "is no intervention"),
        ("deep.own_parts:draw", "is no class"),
        ("deep.own_parts:Ddpg", "lacks apply, due"),
        ([SHRINK, SHRINK], "twice"),
        (Clashing, "declares the setting learning_rate"),
        (WithAFunction, "rule cannot be stored"),
    ],
)
def test_what_is_no_intervention_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        tiny(interventions=given)


@pytest.mark.slow
def test_a_reset_restarts_a_layers_statistics_and_keeps_those_of_the_data(tmp_path):
    deep.train(ddpg(reset_at=200, reset_last_layers=1), tmp_path)
    saved, where = final(tmp_path, "learner", "replay"), "learner/agent/statistics"
    assert saved[f"{where}/rewards"] == pytest.approx(saved["replay/stored/reward"].sum(), 1e-5)
    assert saved[f"{where}/critic/head/passes"] == 200
    assert RunFolder(tmp_path).settings() == ddpg(reset_at=200, reset_last_layers=1)
    assert abs(deep.load_policy(tmp_path).act(np.zeros(3))) <= 2


@dataclass(frozen=True, kw_only=True)
class WideSac(deep.Sac):
    hidden_width: int = 512
    no_op_steps: int = 0
    unit: ClassVar[str] = "steps"
    LIMIT = 3


def test_a_subclass_keeps_its_own_default_under_an_inherited_preset():
    settings = deep.configure(WideSac, "gym:Pendulum-v1", "small")
    assert (settings.hidden_width, settings.learning_rate) == (512, 1e-3)
    assert deep.configure(WideSac, "gym:Pendulum-v1", "small", hidden_width=4).hidden_width == 4


def test_no_flag_is_lost_or_taken_for_another(primacy, monkeypatch):
    asked = []
    monkeypatch.setattr(deep, "train", lambda settings, *_, **__: asked.append(settings))
    command = "train", f"{__name__}:WideSac", "gym:Pendulum-v1"
    assert primacy(*command, "--no-op-steps", 5, "--no-layer-norm").status == 0
    assert (asked[0].no_op_steps, asked[0].layer_norm) == (5, False)
    for word in ("none", "None"):
        assert (
            primacy("train", "spr", "atari:Pong", "--preset=bbf", "--reset-limit", word).status == 0
        )
        assert asked.pop().reset_limit is None
    twice = primacy(*command, "--env-kwargs", "g=5", "--env_kwargs", "render_mode=None")
    assert (twice.status, asked[1].env_kwargs) == (0, ("g=5", "render_mode=null"))


class Scaled(Ddpg):
    """The `==` that it inherits knows nothing of `scale`."""

    def __init__(self, scale=1.0):
        super().__init__()
        self.scale = scale

    def act(self, state, observations, key, step):
        return self.scale * jax.numpy.ones((len(observations), 1))


def test_agents_with_other_settings_share_no_compiled_function():
    for scale in (0.25, 0.5):
        settings = deep.configure(Scaled, "gym:Pendulum-v1", scale=scale)
        learner = build_learner(settings, spaces_of(settings))
        assert learner.exploit({}, np.zeros((1, 3)), np.zeros(2, np.uint32)).item() == scale


class Redraw(Shrink):
    def apply(self, moment, memory):
        return moment.state._replace(agent=moment.fresh_agent()), moment.clock.step


@pytest.mark.slow
def test_a_fresh_agent_keeps_the_statistics_of_the_data(tmp_path):
    deep.train(ddpg(interventions=Redraw, normalize_observations=True), tmp_path)
    saved, where = final(tmp_path, "learner"), "learner/agent/statistics"
    assert saved[f"{where}/observations/samples"] == 300
    assert saved[f"{where}/critic/head/passes"] == 0


def test_statistics_under_a_layers_dotted_name_stay_with_their_agent():
    ours, theirs = (
        deep.AgentState({"critic": {}}, {}, {}, {"critic.0": {"mean": x}, "rewards": x})
        for x in (1.0, 2.0)
    )
    assert with_data_statistics(ours, theirs).statistics == {"critic.0": {"mean": 1}, "rewards": 2}


def test_the_checks_choose_a_task_that_suits_the_agent():
    assert short_run("spr", None, "vector", {}).task == "gym:CartPole-v1"
    assert short_run("sac", None, "small", {}).task == "gym:Pendulum-v1"


@pytest.mark.slow
def test_twins_share_the_statistics_of_the_data(tmp_path):
    deep.train(ddpg(reset="twins", reset_every=100), tmp_path)
    saved = final(tmp_path, "learner", "replay")
    total = saved["replay/stored/reward"].sum()
    assert saved["learner/agent/statistics/rewards"] == pytest.approx(total, 1e-5)


def test_redo_recycles_inside_a_residual_block_or_says_that_it_cannot(tmp_path):
    class Vague(Ddpg):
        def activations(self, parameters, batch):
            return {"critic.block": super().activations(parameters, batch)["critic.block.up"]}

    redo = {"redo_every_updates": 200, "redo_threshold": 0.9}
    deep.train(ddpg(**redo), tmp_path / "run")
    assert pd.read_csv(tmp_path / "run/events.csv")["detail"].str.match(r"[1-9]\d* units").all()
    with pytest.raises(InputError, match=r"Cannot replace units of critic\.block\."):
        deep.train(deep.configure(Vague, "gym:Pendulum-v1", **LOOP | redo), tmp_path / "vague")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "task", "preset", "settings"),
    [
        (Ddpg, "gym:Pendulum-v1", "paper", {}),
        ("sac", "gym:Pendulum-v1", "small", TINY),
        ("xqc", "gym:Pendulum-v1", "small", {"hidden_width": 8, "hidden_layers": 1, "atoms": 5}),
        ("spr", "gym:CartPole-v1", "vector", {"hidden_width": 8, "channels": 4, "atoms": 5}),
        (
            "drq",
            "deep.quirky_tasks:Point",
            "small",
            {"env_kwargs": "mode=image", "image_size": 8, "encoder_layers": 1, "channels": 2}
            | {"feature_size": 4, "hidden_width": 8, "action_repeat": 1},
        ),
    ],
)
def test_sound_agents_pass_the_checks(agent, task, preset, settings):
    assert len(deep.check_agent(agent, task, preset, **settings)) == 8


class Unbounded(Ddpg):
    def act(self, state, observations, key, step):
        return 2 + super().act(state, observations, key, step)


class Impure(Ddpg):
    def act(self, state, observations, key, step):
        return super().act(state, observations, key, step) * np.random.default_rng().random()


class MisnamedTarget(Ddpg):
    def init(self, key, spaces):
        state = super().init(key, spaces)
        return state._replace(targets=state.targets | {"slow_actor": state.parameters["actor"]})


class Idle(Ddpg):
    def update(self, state, batch, key, count):
        return state, deep.Feedback({})


class Branching(Ddpg):
    def update(self, state, batch, key, count):
        return super().update(state, batch, key, count) if count % 2 else (state, None)


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        (Unbounded, r"in \[-1, 1\]"),
        (Impure, "two calls of `act` differ"),
        (MisnamedTarget, "a reset would miss it"),
        (Idle, "change no parameter"),
        (Branching, "jnp.where"),
    ],
)
def test_a_faulty_agent_fails_the_checks(agent, message):
    with pytest.raises(InputError, match=message):
        deep.check_agent(agent)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("intervention", "settings"),
    [
        (Shrink, {}),
        (None, {"prime_updates": 50, "prime_transitions": 20, "diagnose_every": 200}),
        (None, {"l2_init_rate": 0.01, "redo_every_updates": 100, "reset_every": 100}),
        (None, {"reset": "twins", "reset_every": 100}),
        (None, {"task": "gym:deep.toy_tasks:Ledge-v0", "reset": "auto", "reset_budget": 5}),
        ("continual-backprop", {"cbp_rate": 0.01, "cbp_maturity": 100}),
        ("normalize-and-project", {"layer_norm": True}),
    ],
)
def test_sound_interventions_pass_the_checks(intervention, settings):
    assert len(deep.check_intervention(intervention, **TINY | {"eval_episodes": 0} | settings)) == 3


class Endless(Shrink):
    def apply(self, moment, memory):
        return moment.state, memory


class Growing(Shrink):
    def init(self, learner, state):
        return [0]

    def due(self, clock, memory):
        return clock.step >= memory[-1] + 100

    def apply(self, moment, memory):
        return moment.state, [*memory, moment.clock.step]


class Counting(Plain):
    """Its count is lost with the process."""

    def due(self, clock, memory):
        return clock.step >= memory + 100

    def apply(self, moment, memory):
        self.calls = [*getattr(self, "calls", []), 1]
        agent = moment.state.agent
        agent = agent._replace(
            parameters=jax.tree.map(lambda x: x / len(self.calls), agent.parameters)
        )
        return moment.state._replace(agent=agent), moment.clock.step


@pytest.mark.parametrize(
    ("intervention", "message"),
    [
        (Endless, "due for ever"),
        (Growing, "turns memory.1 from None"),
        (Plain, "never due"),
        (Counting, "Keep all that changes in the memory"),
    ],
)
def test_a_faulty_intervention_fails_the_checks(intervention, message):
    with pytest.raises(InputError, match=message):
        deep.check_intervention(intervention, **TINY | {"eval_episodes": 0})
