"""Diagnostics, ReDo and L2 towards the initial weights, in our own agents."""

import shutil

import jax
import numpy as np
import pandas as pd
import pytest
from deep.tiny_runs import final, tiny
from resets.conformance import changed

from primacy import InputError, deep
from primacy.deep.agents.agent import AgentState
from primacy.deep.diagnosis import diagnose
from primacy.deep.environments.environment import Spaces, Transition
from primacy.deep.interventions.diagnostics import _gradient_norm, _observe
from primacy.deep.interventions.units import readers, replace_units
from primacy.deep.learner import build_learner
from primacy.deep.replay.frames import FrameReplay
from primacy.deep.replay.recent import recent
from primacy.deep.replay.replay import Batch
from primacy.deep.replay.vectors import VectorReplay
from primacy.resets.jax.trees import by_name

SPACES = Spaces((3,), 1)
WEIGHTS = "learner/agent/parameters"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    deep.train(tiny(reset_at=200), folder / "plain")
    deep.train(tiny(reset_at=200, diagnose_every=100), folder / "diagnosed")
    return folder


def test_diagnostics_never_alter_the_run(runs):
    plain, diagnosed = (final(runs / name, "learner", "replay") for name in ("plain", "diagnosed"))
    assert len(plain) > 80 and not changed(plain, diagnosed)
    for table in ("evaluations.csv", "episodes.csv", "metrics.csv", "events.csv"):
        assert (runs / "plain" / table).read_bytes() == (runs / "diagnosed" / table).read_bytes()
    assert not (runs / "plain" / "diagnostics.csv").exists()


def test_a_checkpoint_gives_what_the_log_would_have(runs):
    logged, measured = diagnose(runs / "diagnosed"), diagnose(runs / "plain")
    assert list(logged.table["env_step"]) == [100, 200, 300]
    assert logged.table.notna().all(axis=None) and logged.resets == (200,)
    pd.testing.assert_frame_equal(logged.table.tail(1).reset_index(drop=True), measured.table)
    weights = np.hstack([x.ravel() for x in final(runs / "plain", WEIGHTS).values()])
    assert measured.latest.weight_norm == pytest.approx(np.linalg.norm(weights))


def test_the_command_writes_a_report_once(runs, primacy):
    done = primacy("diagnose", runs / "diagnosed")
    assert done.status == 0 and done.out.startswith("At step 300: ")
    folder = runs / "diagnosed" / "diagnosis"
    assert "Fitting probe" in (folder / "report.html").read_text()
    assert {"env_step", "probe_loss", "weight_growth"} < set(pd.read_csv(folder / "diagnosis.csv"))
    assert "--overwrite" in primacy("diagnose", runs / "diagnosed").err
    assert "not a run folder" in primacy("diagnose", runs).err
    assert not (runs / "diagnosis").exists()


def test_a_damaged_log_or_a_missing_checkpoint_is_named(runs, tmp_path):
    run = shutil.copytree(runs / "diagnosed", tmp_path / "run")
    log = run / "diagnostics.csv"
    log.write_text(log.read_text().replace("\n200,", "\nsoon,"))
    with pytest.raises(InputError, match="line 3"):
        diagnose(run)
    log.unlink()
    shutil.rmtree(run / "checkpoints")
    with pytest.raises(InputError, match="no checkpoint yet"):
        diagnose(run)


def test_the_default_period_is_ten_thousand_updates():
    assert tiny().diagnosis_period is None
    assert tiny(diagnose=True, replay_ratio=4, action_repeat=2).diagnosis_period == 5_000


def test_the_gradient_norm_is_read_from_adam():
    optimizer = build_learner(tiny(), SPACES).agent.optimizer
    gradients = {"a": np.float32([3, 0]), "b": np.float32(4)}
    state = optimizer.init(gradients)
    for _ in range(3):
        _, state = optimizer.update(gradients, state)
    assert _gradient_norm(state) == pytest.approx(5, rel=1e-4)


@pytest.mark.parametrize(
    "replay",
    [
        VectorReplay(SPACES, 6, 2, 0.9),
        FrameReplay(spaces=Spaces((3,), 1, time_limit=3), transitions=6, n_step=2, discount=0.9),
    ],
)
def test_the_newest_decisions_come_in_order_from_a_buffer_that_has_wrapped(replay):
    state, add = replay.init(), jax.jit(replay.add)
    for t in range(17):
        seen, flags = np.full(3, t, np.float32), (np.bool_(t == 14), np.bool_(t in (12, 14)))
        state = add(state, Transition(seen, seen[:1], seen[0], seen + 1, *flags))
    found = jax.device_get(jax.jit(recent, static_argnums=(0, 2))(replay, state, 20))
    assert list(found.batch.observation[found.held, 0]) == list(range(11, 17))
    assert list(found.reward[found.held]) == list(range(11, 17))
    assert list(found.reward[found.held & found.terminal]) == [14]
    assert set(found.reward[found.held & (found.over | found.terminal)]) - {16} == {12, 14}


def test_recycling_wakes_a_dead_unit_and_leaves_the_values_as_they_were():
    learner = build_learner(tiny(), SPACES)
    old, fresh = (jax.tree.map(np.array, learner.draw(jax.random.key(seed))) for seed in (0, 1))
    old = AgentState(old.parameters, old.targets, jax.tree.map(np.ones_like, old.optimizer))
    old.parameters["critic_1"].hidden[0].bias[2] = -100
    samples = np.random.default_rng(0).normal(size=(50, 4)).astype(np.float32)
    batch = Batch(samples[:, :3], samples[:, 3:], None, None, None)

    @jax.jit
    def run(old):
        agent, dormant = learner.agent, {"critic_1.hidden.0": np.arange(8) == 2}
        new, units = replace_units(agent, old, fresh.parameters, dormant)
        values = [agent.values(state.parameters, batch) for state in (old, new)]
        return new, units, values, agent.activations(new.parameters, batch)

    new, units, values, activations = jax.device_get(run(old))
    np.testing.assert_array_equal(*values)
    assert units == 1 and activations["critic_1.hidden.0"][:, 2].any()
    touched = {
        "critic_1.hidden.0.weight": 4,
        "critic_1.hidden.0.bias": 1,
        "critic_1.hidden.1.weight": 8,
    }
    wanted = {f"parameters.{name}": count for name, count in touched.items()}
    wanted |= {f"optimizer.{n}.0.{m}": count for n, count in touched.items() for m in ("mu", "nu")}
    before, after = by_name(old), by_name(new)
    assert {n: (before[n] != after[n]).sum() for n in changed(before, after)} == wanted


def test_redo_runs_on_its_schedule_of_updates(tmp_path):
    deep.train(tiny(redo_every_updates=200, redo_threshold=0.9), tmp_path)
    events = pd.read_csv(tmp_path / "events.csv")
    assert list(events["env_step"]) == [149, 249]
    assert events["detail"].str.fullmatch(r"[1-9]\d* units").all()


class Spy:
    """Notes the weights at the start and after the first 100 updates, and stops the run there."""

    def init(self, learner, state):
        self.initial = jax.tree.map(np.array, by_name(state.agent.parameters))
        return False

    def due(self, clock, memory):
        return clock.updates == 100

    def apply(self, moment, memory):
        self.later = jax.tree.map(np.array, by_name(moment.state.agent.parameters))
        raise KeyboardInterrupt


def test_l2_init_compounds_its_rate_and_resumes(tmp_path):
    free, pulled, settings = Spy(), Spy(), tiny(l2_init_rate=0.01)
    with pytest.raises(KeyboardInterrupt):
        deep.train(tiny(), tmp_path / "free", interventions={"spy": free})
    with pytest.raises(KeyboardInterrupt):
        deep.train(settings, tmp_path / "pulled", interventions={"spy": pulled})
    for name, initial in free.initial.items():
        kept = 1 if name == "temperature" else 0.99**100
        wanted = initial + kept * (free.later[name] - initial)
        np.testing.assert_allclose(pulled.later[name], wanted, atol=1e-6)
    pulled.due = lambda clock, memory: False
    deep.train(settings, tmp_path / "pulled", interventions={"spy": pulled})
    deep.train(settings, tmp_path / "unbroken")
    assert not changed(*(final(tmp_path / name, "learner") for name in ("pulled", "unbroken")))


@pytest.mark.parametrize(("ratio", "period"), [({}, 80_000), ({"replay_ratio": 128}, 20_000)])
def test_sr_sac_resets_by_updates_at_any_ratio(ratio, period):
    settings = deep.configure("sac", "gym:Pendulum-v1", "sr-sac", **ratio)
    due = settings.warmup_decisions + period
    counts = [settings.as_reset().count(settings.updates_by(step)) for step in (due - 1, due)]
    assert (settings.reset, settings.reset_unit, counts) == ("periodic", "updates", [0, 1])
    assert deep.configure(**settings.flat()) == settings


@pytest.mark.parametrize(
    ("agent", "spaces"), [("drq", Spaces((32, 32, 3), 1)), ("spr", Spaces((16, 16, 4), 2, True))]
)
def test_the_pixel_agents_can_be_diagnosed_and_recycled(agent, spaces):
    """Only traced, since running them on a CPU is slow."""
    task = {"drq": "dmc:finger-spin", "spr": "atari:Pong"}[agent]
    learner = build_learner(deep.configure(agent, task, "small"), spaces)
    state = jax.eval_shape(lambda: learner.init(0))

    def run(state):
        parameters, key = state.agent.parameters, jax.random.key(0)
        batch, experience, _, _ = _observe(learner, state, key)
        outputs = learner.agent.activations(parameters, batch)
        dormant = {layer: np.ones(x.shape[-1], bool) for layer, x in outputs.items()}
        recyclable = [
            readers(learner.agent, by_name(parameters), n, len(m)) for n, m in dormant.items()
        ]
        assert all(recyclable) and list(outputs.values())[-1].ndim == 2
        return experience.values, replace_units(learner.agent, state.agent, parameters, dormant)[0]

    values, recycled = jax.eval_shape(run, state)
    assert values.shape == (1_024,)
    assert [x.shape for x in jax.tree.leaves(recycled)] == [
        x.shape for x in jax.tree.leaves(state.agent)
    ]
