"""What the presets spell, checked without training."""

import math

import jax
import pandas as pd
import pytest

from primacy.deep import Clock, Moment, configure
from primacy.deep.environments.drq_protocols import PAPER_TASKS
from primacy.deep.environments.environment import Spaces
from primacy.deep.learner import LearnerState, build_learner
from primacy.deep.replay.frames import FrameBuffer
from primacy.deep.resources import estimate_memory, require_memory
from primacy.errors import InputError
from primacy.resets.jax.trees import parameter_names
from primacy.resets.reset import layers_of

SPACES = {"drq": Spaces((64, 64, 3), 6, False, 500), "spr": Spaces((84, 84, 4), 6, True, 27_000)}
TASKS = {"drq": "dmc:walker-run", "spr": "atari:Pong"}


def built(agent, preset="paper", **overrides):
    settings = configure(agent, TASKS[agent], preset, **overrides)
    learner = build_learner(settings, SPACES[agent])
    return settings, learner, jax.eval_shape(learner.draw, jax.random.key(0)).parameters


def size(tree):
    return sum(math.prod(x.shape) for x in jax.tree.leaves(tree))


def redrawn(agent, preset="paper", **overrides):
    settings, learner, parameters = built(agent, preset, reset="periodic", **overrides)
    return settings.as_reset().select(parameter_names(parameters), learner.agent.networks)


def test_drq_has_the_authors_parameter_counts_and_temperature():
    settings, _, parameters = built("drq")
    critic = [parameters[name] for name in ("critic_bottleneck", "critic_1", "critic_2")]
    counts = [size(part) for part in (parameters["encoder"], critic, parameters["actor"])]
    assert counts == [388_416, 366_232, 286_882]
    h = settings.hyperparameters
    assert (h.initial_temperature, h.entropy_per_dimension) == (0.1, -1)


def test_drq_counts_everything_in_environment_steps():
    s = configure("drq", "dmc:cartpole-swingup", reset="periodic")
    assert (s.steps, s.action_repeat, s.reset_every) == (500_000, 8, 200_000)
    assert (s.warmup_steps, s.eval_every) == (8_000, 40_000)


def test_drq_has_the_tasks_budgets_and_repeats_of_the_released_curves(data_folder):
    steps = pd.read_csv(data_folder / "scores" / "primacy_drq.csv.gz").groupby("task")["env_step"]
    assert set(steps.groups) == set(PAPER_TASKS)
    for task, (budget, repeat, _) in PAPER_TASKS.items():
        assert steps.min()[task] == 5_000 * repeat
        assert steps.max()[task] == budget // (5_000 * repeat) * 5_000 * repeat


@pytest.mark.parametrize(("agent", "most"), [("drq", 0.42e9), ("spr", 0.71e9)])
def test_the_papers_buffers_hold_each_frame_once(agent, most):
    replay = built(agent)[1].replay
    arrays = jax.tree.leaves(jax.eval_shape(replay.init))
    assert replay.transitions == 100_000
    assert sum(size(x) * x.dtype.itemsize for x in arrays) < most


@pytest.mark.parametrize(
    ("agent", "task", "peak"),
    [
        ("sac", "dmc:walker-run", 1.39e9),
        ("drq", "dmc:walker-run", 2.29e9),
        ("spr", "atari:Pong", 3.13e9),
    ],
)
def test_memory_estimates_are_near_the_peaks_that_the_benchmark_measured(agent, task, peak):
    assert 0.8 < estimate_memory(configure(agent, task)).on_cpu() / peak < 1.25


def test_a_buffer_that_cannot_fit_is_refused():
    with pytest.raises(InputError, match=r"need 70\d\d\.\d GB.*Lower buffer_size"):
        require_memory(built("spr", steps=10**9, buffer_size=10**9)[1])


def test_drq_resets_four_dense_layers_of_each_network_and_the_temperature():
    names = parameter_names(built("drq")[2])
    assert list(redrawn("drq")) == [name for name in names if not name.startswith("encoder")]
    assert redrawn("drq", reset_last_layers=4) == redrawn("drq")


def test_spr_resets_only_its_two_output_layers():
    assert built("spr")[2]["projection"].weight.shape == (7_744, 512)
    assert layers_of(redrawn("spr")) == ["head.value", "head.advantage"]


def test_the_authors_form_of_the_spr_reset_can_be_spelled():
    strengths = redrawn("spr", reset_last_layers=None, reset_strength=["head=1", "0"])
    moved = {name for name, strength in strengths.items() if strength}
    assert moved == set(redrawn("spr"))
    assert list(strengths) == parameter_names(built("spr")[2])  # All of Adam restarts.


@pytest.mark.parametrize(("preset", "share", "resets"), [("sr-spr", 0.2, 18), ("bbf", 0.5, 3)])
def test_the_successors_shrink_their_convolutions_and_redraw_the_rest(preset, share, resets):
    by_network = {(n.partition(".")[0], s) for n, s in redrawn("spr", preset).items()}
    partly = {("encoder", share), ("transition", share)}
    assert by_network == partly | {("projection", 1), ("predictor", 1), ("head", 1)}
    settings = configure("spr", "atari:Pong", preset)
    assert settings.as_reset().count(settings.updates_by(settings.decisions)) == resets
    assert configure(**settings.flat()) == settings


def test_bbfs_network_and_its_schedule_at_another_replay_ratio():
    settings, _, parameters = built("spr", "bbf", replay_ratio=8)
    assert parameters["projection"].weight.shape == (11 * 11 * 128, 2_048)
    assert len(parameters["encoder"].layers) == 15
    assert settings.reset_limit == 18
    assert list(settings.built_interventions()) == ["reset", "annealing"]


def test_bbf_anneals_geometrically_and_starts_again_at_a_reset():
    annealing = configure("spr", "atari:Pong", "bbf").built_interventions()["annealing"]
    state = LearnerState(None, FrameBuffer(*[None] * len(FrameBuffer._fields)), None, None)
    memory, seen = annealing.init(None, state), {}
    for updates in (0, 5_000, 10_000, 20_000, 40_000, 45_000):
        clock = Clock(updates=updates, resets=updates // 40_000)
        if annealing.due(clock, memory):
            moment = Moment(learner=None, state=state, clock=clock, key=None, record=None)
            state, memory = annealing.apply(moment, memory)
            seen[updates] = tuple(x.item() for x in state.replay.horizon)
        assert not annealing.due(clock, memory)
    first, half, last = (10, 0.97), (5, 1 - 0.03 * 0.1**0.5), (3, 0.997)
    wanted = {0: first, 5_000: half, 10_000: last, 40_000: first, 45_000: half}
    assert seen == {updates: pytest.approx(pair) for updates, pair in wanted.items()}


@pytest.mark.parametrize(
    ("arguments", "overrides", "message"),
    [
        (("drq", "gym:Pendulum-v1"), {}, "needs images"),
        (("spr", "gym:CartPole-v1"), {}, "--preset vector"),
        (("spr", "atari:Pong", "vector"), {}, "any other preset"),
        (("spr", "gym:Pendulum-v1", "vector"), {}, "needs discrete actions"),
        (("sac", "atari:Pong"), {}, "needs continuous actions"),
        (("spr", "atari:Pong", "bbf"), {"n_step": 2}, "final_n_step"),
    ],
)
def test_what_cannot_work_is_refused(arguments, overrides, message):
    with pytest.raises(InputError, match=message):
        estimate_memory(configure(*arguments, **overrides))


@pytest.mark.parametrize("preset", ["sr-spr", "bbf"])
def test_an_update_of_a_successor_keeps_the_form_of_its_state(preset):
    learner = built("spr", preset, prediction_depth=1)[1]
    before = jax.eval_shape(lambda: learner.init(0))
    assert jax.eval_shape(learner.learn, before, 1)[0] == before


def test_the_command_line_turns_switches_on_and_off(primacy, monkeypatch):
    runs = []
    monkeypatch.setattr("primacy.deep.train", lambda settings, *_, **__: runs.append(settings))
    flags = ["--preset", "vector", "--no-clip-rewards", "--act-with-targets"]
    form = ["--reset-parameters", "*", "--reset-strength", "head=1", "*_scale=1", "0"]
    assert (
        primacy("train", "spr", "gym:CartPole-v1", *flags, "--reset", "periodic", *form).status == 0
    )
    h = runs[0].hyperparameters
    assert (h.clip_rewards, h.act_with_targets, h.prioritized) == (False, True, True)
    assert runs[0].as_reset().strength == {"head": 1, "*_scale": 1, "*": 0}
