"""Users' environments, and the policies that are trained on them."""

import json
import subprocess
import sys
from collections import deque
from types import SimpleNamespace

import gymnasium
import jax
import numpy as np
import pandas as pd
import pytest
from deep.quirky_tasks import OPEN, SHARED, Point, clipped, far
from deep.tiny_runs import assert_same_run, final, flags, tiny

from primacy import InputError, PrimacyError, deep, reports, stats, studies
from primacy.deep.environments.attributes import Attributes
from primacy.deep.environments.episodes import Stream, derived_seed
from primacy.deep.learner import build_environment
from primacy.deep.runs.folder import RunFolder

POINT, NORMALISED = "deep.quirky_tasks:Point", "deep.quirky_tasks:normalised"
OWN = "deep.quirky_tasks:own"


@pytest.fixture(autouse=True)
def every_simulator_is_closed():
    OPEN.clear()
    yield
    assert not OPEN


def point(mode, task=POINT, **overrides):
    return tiny(task, env_kwargs={"mode": mode}, **overrides)


def by_hand(policy, simulator):
    """The return of the first episode of `policy.evaluate`, in a user's own loop."""
    observation, _ = simulator.reset(seed=derived_seed(0, Stream.EVALUATION, 0))
    total = 0.0
    for step in range(7):
        observation, *_ = simulator.step(policy.act(observation, first=step == 0))
        total -= abs(simulator.unwrapped.place - simulator.unwrapped.goal)
    simulator.close()
    return total


def test_arguments_and_wrappers_reach_the_environment_and_are_stored(primacy, tmp_path):
    command = flags(out=tmp_path, steps=100)
    command[2] = "gym:deep.quirky_tasks:Point-v0"
    command += [
        "--env-wrappers",
        "deep.quirky_tasks:Bonus(amount=100)",
        "ClipReward(max_reward=50)",
    ]
    assert primacy(*command, "--env-kwargs", "speed=0", "mode=array").status == 0
    assert pd.read_csv(tmp_path / "evaluations.csv")["return"].item() == 7 * 50
    assert RunFolder(tmp_path).label_settings()["env.speed"] == 0
    assert "already finished" in primacy(*command, "--env-kwargs", 'mode="array"', "speed=0").err
    assert "env_kwargs was" in primacy(*command, "--env-kwargs", "speed=1", "mode=array").err


def test_a_factorys_defaults_are_stored():
    assert tiny(POINT, env_kwargs="speed=1").env_kwargs == ('mode="plain"', "speed=1")


@pytest.mark.parametrize(
    ("task", "settings", "message"),
    [
        (POINT, {"env_kwargs": "mode=huge"}, "needs actions in a bounded Box"),
        (POINT, {"env_kwargs": "sped=1"}, "unexpected keyword argument 'sped'"),
        (POINT, {"env_kwargs": "speed"}, "takes NAME=VALUE"),
        (POINT, {"env_wrappers": "ClipReward(max_reward=exit())"}, "with plain values"),
        (POINT, {"env_wrappers": "ClipReward(most=1)"}, "Cannot make the wrappers"),
        (
            POINT,
            {"env_wrappers": "deep.quirky_tasks:normalised"},
            "no subclass of gymnasium.Wrapper",
        ),
        ("os:system", {"env_kwargs": "command=true"}, "is no environment"),
        ("dcm:cheetah-run", {}, "start with dmc:"),
        ("dmc:lqr-lqr_2_1", {}, "would never end"),
    ],
)
def test_an_environment_that_cannot_work_is_refused(task, settings, message, tmp_path):
    with pytest.raises(InputError, match=message):
        deep.train(tiny(task, **settings), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_gymnasiums_mujoco_tasks_run_or_name_their_extra(monkeypatch):
    settings = tiny("gym:HalfCheetah-v5")
    cheetah = build_environment(settings)
    assert (
        cheetah.start(0).shape == cheetah.step(np.zeros(6, np.float32)).observation.shape == (17,)
    )
    for name in [name for name in sys.modules if name.startswith("gymnasium.envs.mujoco")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "mujoco", None)
    with pytest.raises(InputError, match=r'pip install "\.\[mujoco\]"'):
        build_environment(settings)


def test_an_observation_that_is_not_finite_is_named_with_its_step(tmp_path):
    with pytest.raises(PrimacyError, match=r"At step 130 of .*Point, observation\[1\] is nan"):
        deep.train(point("nan"), tmp_path)


def test_the_success_rate_is_the_share_of_episodes_that_end_in_success(tmp_path):
    table = deep.train(point("plain", steps=100, eval_episodes=10), tmp_path)
    seed, simulator = derived_seed(0, Stream.EVALUATION, 100), Point()
    goals = [
        simulator.reset(seed=derived_seed(seed, Stream.EVALUATION, i))[0][0] for i in range(10)
    ]
    simulator.close()
    assert 0 < table["success_rate"].item() == np.mean(np.array(goals) > 0) < 1
    assert list(deep.load_policy(tmp_path).evaluate(2)) == ["episode", "return", "success"]


def test_a_report_shows_the_success_rate_and_can_rank_by_it(tmp_path):
    runs = [point("plain", steps=100, eval_episodes=10, seed=seed) for seed in range(3)]
    rates = [deep.train(s, tmp_path / str(s.seed))["success_rate"].item() for s in runs]
    summary = stats.summarize(studies.read_scores(tmp_path))
    (row,) = summary.success.itertuples()
    assert 0 <= row.low < row.estimate == pytest.approx(np.mean(rates)) and row.high <= 1
    assert "Success rate" in reports.report(summary, tmp_path / "report").read_text()
    by_success = studies.read_scores(tmp_path, columns={"return": "success_rate"})
    assert by_success.evaluations["return"].tolist() == rates


def test_a_simulator_that_opens_only_once_gives_the_same_run(tmp_path):
    tables = [deep.train(point(m, eval_episodes=3), tmp_path / m) for m in ("plain", "single")]
    pd.testing.assert_frame_equal(*tables, rtol=1e-5)
    np.testing.assert_equal(
        *(final(tmp_path / m, "learner", "replay") for m in ("plain", "single"))
    )
    played = [deep.load_policy(tmp_path / mode).evaluate(3) for mode in ("plain", "single")]
    pd.testing.assert_frame_equal(*played, rtol=1e-5)


def test_an_evaluation_ends_the_episode_of_an_only_simulator_that_cannot_repeat_it(tmp_path):
    deep.train(point("single-fickle"), tmp_path)
    stored = final(tmp_path, "replay")
    starts = stored["replay/stored/observation"][1:, 2] == 0
    assert starts[99] and (stored["replay/stored/over"][:-1] == starts).all()


def test_a_wrappers_statistics_are_shared_with_evaluation_and_saved(tmp_path):
    deep.train(tiny(NORMALISED, steps=200), tmp_path / "grown")
    for name in ("grown", "whole"):
        deep.train(tiny(NORMALISED), tmp_path / name)
    assert_same_run(tmp_path / "grown", tmp_path / "whole")

    policy = deep.load_policy(tmp_path / "whole")
    (count,) = (
        x for name, x in policy.wrapper_statistics.items() if name == "observations_1_count"
    )
    assert count == pytest.approx(300 + 43, abs=0.01)  # Steps and resets, of training alone.
    at_the_end = derived_seed(0, Stream.EVALUATION, 300)
    logged = pd.read_csv(tmp_path / "whole" / "evaluations.csv")["return"].iloc[-1]
    assert policy.evaluate(1, seed=at_the_end)["return"].item() == pytest.approx(logged)
    played = by_hand(policy, policy.make_environment())  # It adds up the task's own rewards.
    assert policy.evaluate(1)["return"].item() == pytest.approx(played, rel=1e-5)


def test_a_policy_and_its_export_apply_the_statistics_of_normalize_observation(tmp_path):
    deep.train(tiny("deep.quirky_tasks:clipped", steps=100), tmp_path)
    policy, anew = deep.load_policy(tmp_path), clipped()
    with pytest.raises(InputError, match="first output of a new NormalizeObservation"):
        policy.act(anew.reset(seed=0)[0])
    anew.close()
    assert by_hand(policy, far()) == pytest.approx(policy.evaluate(1)["return"].item(), rel=1e-5)
    exported = jax.export.deserialize(bytearray(policy.export(tmp_path / "p").read_bytes()))
    raw = np.float32([520, 450, 1100])
    assert exported.call(raw) == pytest.approx(policy.act(raw), rel=1e-5)


@pytest.mark.parametrize("kind", ["wrapper", "closure", "single"])
def test_a_users_own_normaliser_is_shared_with_evaluation_and_saved(kind, tmp_path, caplog):
    deep.train(tiny(OWN, env_kwargs={"kind": kind}, steps=200), tmp_path / "grown")
    for name in ("grown", "whole"):
        deep.train(tiny(OWN, env_kwargs={"kind": kind}, eval_episodes=1), tmp_path / name)
    assert_same_run(tmp_path / "grown", tmp_path / "whole")
    assert "WARNING" not in caplog.text

    policy = deep.load_policy(tmp_path / "whole")
    counts = [x for name, x in policy.wrapper_statistics.items() if "/count:" in name]
    assert max(counts) == 300 + 43  # Steps and resets, of training alone.
    logged = pd.read_csv(tmp_path / "whole" / "evaluations.csv")["return"].iloc[-1]
    again = policy.evaluate(1, seed=derived_seed(0, Stream.EVALUATION, 300))
    assert again["return"].item() == pytest.approx(logged)
    for alone in (lambda: policy.act(np.ones(3)), lambda: policy.export(tmp_path / "p")):
        with pytest.raises(InputError, match="statistics that a wrapper gathered"):
            alone()
    played = by_hand(policy, policy.make_environment())  # It adds up the task's own rewards.
    assert policy.evaluate(1)["return"].item() == pytest.approx(played, rel=1e-5)


def test_evaluation_leaves_a_normaliser_that_all_simulators_share_as_it_was(tmp_path):
    deep.train(tiny(OWN, env_kwargs="kind=shared", steps=200), tmp_path)
    assert SHARED.count == 200 + 29


def test_a_wrapper_whose_state_is_out_of_reach_is_refused_and_a_noisy_one_is_not(tmp_path, caplog):
    with pytest.raises(InputError, match="cannot be saved or shared"):
        deep.train(tiny(OWN, env_kwargs="kind=hidden"), tmp_path / "hidden")
    assert not (tmp_path / "hidden").exists()
    deep.train(tiny(OWN, env_kwargs="kind=noisy", steps=100), tmp_path / "noisy")
    assert "depends on more than its seed" in caplog.text
    assert deep.load_policy(tmp_path / "noisy").act(np.ones(3)).shape == (1,)


def test_the_numbers_of_an_object_are_restored_in_their_own_forms():
    def made():
        return SimpleNamespace(n=0, last=None, past=deque(maxlen=2), parts={1: [0.5, "a"]})

    one, other = made(), made()
    kept, copy = Attributes(one), Attributes(other)
    one.n, one.last, one.new, one.parts[1][0] = np.float32(2), np.ones(2), (1, 2), 0.25
    one.past.extend([np.zeros(2), np.ones(2)])
    assert kept.has_room(kept.read()) and not copy.has_room(kept.read())
    copy.write(kept.read())
    assert repr(other) == repr(one).replace("(1, 2)", "[1, 2]")
    copy.write({})
    assert other == made()


@pytest.mark.slow
def test_observations_are_standardised_by_all_that_training_saw(tmp_path):
    deep.train(point("plain", normalize_observations=True, reset_at=200), tmp_path)
    saved, where = final(tmp_path, "learner", "replay"), "learner/agent/statistics/observations"
    seen = saved["replay/stored/observation"]
    np.testing.assert_allclose(saved[f"{where}/mean"], seen.mean(0), atol=1e-5)
    np.testing.assert_allclose(saved[f"{where}/variance"], seen.var(0), rtol=1e-4)
    x = (seen[5] - seen.mean(0)) / seen.std(0)
    for layer in ("hidden/0", "hidden/1", "output"):
        name = f"learner/agent/parameters/actor/{layer}"
        output = x @ saved[f"{name}/weight"] + saved[f"{name}/bias"]
        x = np.maximum(output, 0)
    assert deep.load_policy(tmp_path).act(seen[5]) == pytest.approx(np.tanh(output[:1]), abs=1e-4)


@pytest.mark.slow
def test_with_normalised_observations_their_units_do_not_matter(tmp_path):
    def scaled():
        return gymnasium.wrappers.TransformObservation(Point(), lambda x: 64 * x, None)

    gymnasium.register("Far-v0", scaled)
    one, other = (
        deep.train(tiny(task, steps=100, normalize_observations=True), tmp_path / name)
        for name, task in {"near": POINT, "far": "gym:Far-v0"}.items()
    )
    pd.testing.assert_frame_equal(one, other, rtol=1e-4)


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wide")
    deep.train(point("wide", eval_every=30, seed=1), folder)
    return folder


def test_a_policy_acts_in_the_environments_own_form_and_units(wide):
    policy = deep.load_policy(wide)
    assert by_hand(policy, Point("wide")) == pytest.approx(policy.evaluate(1)["return"].item())
    with pytest.raises(InputError, match="no observation of"):
        policy.act({"goal": np.zeros(1)})
    with pytest.raises(InputError, match=r"observation\['where'\]\[1\] is nan"):
        policy.act({"goal": np.zeros(1), "where": np.array([0, np.nan])})


def test_the_best_policy_is_the_one_that_scored_highest(wide):
    table = pd.read_csv(wide / "evaluations.csv")
    step, score = table.loc[table["return"].idxmax(), ["env_step", "return"]]
    best, seed = deep.load_policy(wide, "best"), derived_seed(1, Stream.EVALUATION, int(step))
    assert best.step == step < deep.load_policy(wide).step
    assert best.evaluate(1, seed=seed)["return"].item() == pytest.approx(score)


def test_an_export_runs_without_primacy(wide, primacy, tmp_path):
    assert primacy("evaluate", wide, "--episodes", 1, "--export", tmp_path / "p.mlir").status == 0
    code = (
        "import sys; sys.modules['primacy'] = sys.modules['gymnasium'] = None; import jax, numpy; "
        "policy = jax.export.deserialize(open(sys.argv[1], 'rb').read()); "
        "print(policy.call(numpy.float32([0.5, -0.25, 3])).tolist())"
    )
    action = json.loads(subprocess.check_output([sys.executable, "-c", code, tmp_path / "p.mlir"]))
    wanted = deep.load_policy(wide).act({"goal": [0.5], "where": [-0.25, 3]})
    np.testing.assert_allclose(action, wanted, rtol=1e-6)


@pytest.mark.slow
def test_drq_learns_from_a_gymnasium_tasks_images(tmp_path):
    sizes = {"image_size": 8, "encoder_layers": 1, "channels": 2, "feature_size": 4}
    short = {"steps": 100, "warmup_steps": 50, "eval_episodes": 1, "batch_size": 8}
    given = sizes | short | {"hidden_width": 8, "action_repeat": 1, "env_kwargs": "mode=image"}
    deep.train(deep.configure("drq", POINT, "small", **given), tmp_path)
    frames = final(tmp_path, "replay")["replay/frames"][:100].reshape(100, 8, 8)
    assert set(np.unique(frames)) == {0, 128} and (frames.any(axis=2).sum(axis=1) == 1).all()
    policy = deep.load_policy(tmp_path)
    assert by_hand(policy, Point("image")) == pytest.approx(policy.evaluate(1)["return"].item())
