import json
import logging
import shutil
import sys

import jax
import numpy as np
import pandas as pd
import pytest
from deep.tiny_runs import assert_same_run, final, flags, tiny
from PIL import Image

from primacy import InputError, PrimacyError
from primacy.deep import configure, load_policy, train
from primacy.deep.environments.episodes import Stream, derived_seed
from primacy.deep.learner import build_environment
from primacy.deep.training import train_together


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    train(tiny(), folder)
    return folder


def events(folder):
    return pd.read_csv(folder / "events.csv")[["env_step", "event"]].to_numpy().tolist()


def test_the_command_writes_the_same_run_as_python(primacy, plain, tmp_path):
    assert primacy(*flags(out=tmp_path), "--tensorboard").status == 0
    assert_same_run(plain, tmp_path)
    record = json.loads((tmp_path / "run.json").read_text())
    assert (record["format_version"], record["state"]) == (2, "finished")
    assert configure(**record["settings"]) == tiny()
    assert pd.read_csv(tmp_path / "evaluations.csv")["env_step"].tolist() == [100, 200, 300]
    (board,) = (tmp_path / "tensorboard").iterdir()
    assert b"metrics/critic_loss" in board.read_bytes()


def test_evaluation_settings_do_not_alter_the_run_and_the_seed_does(plain, tmp_path):
    train(tiny(eval_every=30, eval_episodes=2), tmp_path / "watched")
    np.testing.assert_equal(final(tmp_path / "watched", "learner"), final(plain, "learner"))
    other = train(tiny(seed=1), tmp_path / "other")
    assert not np.isin(other["return"], pd.read_csv(plain / "evaluations.csv")["return"]).any()


@pytest.mark.parametrize(("ratio", "updates"), [(2, 502), (0.25, 62), (1.5, 376)])
def test_updates_follow_the_replay_ratio_from_the_end_of_the_warmup(ratio, updates, tmp_path):
    train(tiny(replay_ratio=ratio), tmp_path)
    assert final(tmp_path, "learner")["learner/updates"] == updates


def test_a_reset_comes_after_the_evaluation_keeps_the_buffer_and_spares_the_end(plain, tmp_path):
    returns = train(tiny(reset_every=100), tmp_path)["return"]
    unreset = pd.read_csv(plain / "evaluations.csv")["return"]
    assert (returns == unreset).tolist() == [True, False, False]
    assert events(tmp_path) == [[100, "reset"], [200, "reset"]]
    saved = final(tmp_path, "replay", "learner")
    assert saved["replay/added"] == 300
    assert saved["learner/agent/optimizer/temperature/0/count"] == 200


def test_resets_can_count_updates_and_empty_the_buffer(tmp_path):
    train(tiny(reset_every=200, reset_unit="updates", reset_clear_buffer=True), tmp_path)
    assert events(tmp_path) == [[149, "reset"], [249, "reset"]]
    assert final(tmp_path, "replay")["replay/added"] == 51


def test_resets_compile_nothing(plain, tmp_path, caplog):
    with jax.log_compiles(), caplog.at_level(logging.WARNING):
        train(tiny(reset_every=60, reset_last_layers=1), tmp_path)
        assert "Compiling" not in caplog.text
        jax.jit(lambda x: x + 1)(1)
        assert "Compiling" in caplog.text


def test_priming_makes_its_updates_on_the_first_transitions(tmp_path):
    train(tiny(prime_updates=1_200, prime_transitions=20), tmp_path)
    assert events(tmp_path) == [[20, "priming"]]
    assert final(tmp_path, "learner")["learner/updates"] == 1_200 + 502


def test_a_recipient_starts_with_the_donors_buffer(plain, tmp_path):
    train(tiny(seed=1, steps=100, warmup_steps=0, buffer_from=str(plain)), tmp_path / "heir")
    ours, theirs = (final(f, "replay") for f in (tmp_path / "heir", plain))
    assert ours["replay/added"] == 400
    assert ours["replay/stored/over"][299]
    rewards = "replay/stored/reward"
    np.testing.assert_array_equal(ours[rewards][100:], theirs[rewards][100:])
    with pytest.raises(InputError, match="its task is gym:Pendulum-v1"):
        train(tiny("gym:deep.toy_tasks:Ledge-v0", buffer_from=str(plain)), tmp_path / "stranger")


@pytest.mark.slow
def test_vectorised_seeds_agree_with_separate_runs(tmp_path):
    seeds = [tiny(seed=seed, reset_at=200) for seed in (0, 1)]
    together = train_together(seeds, [tmp_path / "0", tmp_path / "1"])
    for settings, evaluations in zip(seeds, together, strict=True):
        alone = tmp_path / f"alone-{settings.seed}"
        pd.testing.assert_frame_equal(train(settings, alone), evaluations, rtol=1e-3)
        joint = final(tmp_path / str(settings.seed), "learner/agent/parameters")
        for name, weights in final(alone, "learner/agent/parameters").items():
            np.testing.assert_allclose(joint[name], weights, atol=1e-3)


@pytest.mark.slow
def test_sac_learns_to_swing_a_pendulum_up(tmp_path):
    settings = configure("sac", "gym:Pendulum-v1", "small", steps=5_000, eval_episodes=5)
    returns = train(settings, tmp_path)["return"]
    assert returns.iloc[0] < -900
    assert returns.iloc[-1] > -400


def test_a_reward_that_is_not_finite_stops_the_run_and_keeps_its_records(tmp_path):
    with pytest.raises(PrimacyError, match=r"At step 131 of .*, the reward is nan"):
        train(tiny("gym:deep.toy_tasks:Broken-v0"), tmp_path)
    assert pd.read_csv(tmp_path / "evaluations.csv")["env_step"].tolist() == [100]
    assert json.loads((tmp_path / "run.json").read_text())["state"] == "failed"
    assert all(np.isfinite(x).all() for x in final(tmp_path, "learner").values())


def test_a_loss_that_is_not_finite_stops_the_run(tmp_path):
    with pytest.raises(PrimacyError, match=r"diverged at step \d+: \w+ is (nan|inf)"):
        train(tiny(env_wrappers="ClipReward(min_reward=1e30)"), tmp_path)


def test_a_loaded_policy_is_the_trained_one(primacy, plain):
    weights, environment = final(plain, "learner"), build_environment(tiny())
    x, total = environment.start(derived_seed(0, Stream.EVALUATION, 0)), 0.0
    for _ in range(200):
        for layer in ("hidden/0", "hidden/1", "output"):
            name = f"learner/agent/parameters/actor/{layer}"
            output = x @ weights[f"{name}/weight"] + weights[f"{name}/bias"]
            x = np.maximum(output, 0)
        outcome = environment.step(np.tanh(output[:1]))
        x, total = outcome.observation, total + outcome.reward
    assert load_policy(plain).evaluate(1)["return"].item() == pytest.approx(total, rel=1e-5)
    lines = primacy("evaluate", plain, "--episodes", 2).out.splitlines()
    assert [line.split(",")[0] for line in lines] == ["episode", "1", "2"]


@pytest.mark.usefixtures("drawing")
@pytest.mark.slow
def test_a_policy_is_filmed(tmp_path, lacking):
    settings = tiny("dmc:cartpole-balance", action_repeat=100, steps=500, eval_episodes=0)
    train(settings, tmp_path)
    policy = load_policy(tmp_path)
    with Image.open(policy.record_video(tmp_path / "film é.gif")) as film:
        assert (film.n_frames, film.size) == (10, (320, 240))
    with pytest.raises(InputError, match="already exists"):
        policy.record_video(tmp_path / "film é.gif")
    if not shutil.which("ffmpeg"):
        lacking("ffmpeg is not installed")
    assert b"avc1" in policy.record_video(tmp_path / "film.mp4").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("sak gym:Pendulum-v1", "Did you mean sac?"),
        ("sac dmc:cheeta-run", "Did you mean dmc:cheetah-run"),
        ("sac gym:pendulum-v1", "Did you mean gym:Pendulum-v1"),
        ("sac cheetah-run", "starts with its suite"),
        ("sac gym:CartPole-v1", "needs continuous actions"),
        ("sac gym:Pendulum-v1 --preset smal", "Did you mean small?"),
        ("sac gym:Pendulum-v1 --steps 500", "without one update"),
        ("sac gym:Pendulum-v1 --replay-ratio 0", "replay_ratio must be above 0"),
        ("sac gym:Pendulum-v1 --learning-rate nan", "must be a finite number"),
        ("sac gym:Pendulum-v1 --discount 1.5", "discount must be at most 1"),
        ("sac gym:Pendulum-v1 --reset-every 0", "reset_every must be at least 1"),
        ("sac gym:Pendulum-v1 --reset-last-layers 1", "no effect while resets are off"),
        ("sac gym:Pendulum-v1 --reset-every 9 --reset-parameters critc", "matches no parameter"),
        ("sac gym:Pendulum-v1 --action-repeat 7", "multiple of the action repeat"),
        ("sac dmc:dog-run --steps 2000000000 --buffer-size 2000000000", "GB are free"),
    ],
)
def test_bad_input_is_refused_before_any_work(primacy, tmp_path, arguments, message):
    result = primacy("train", *arguments.split(), "--out", tmp_path / "run")
    assert result.status == 2
    assert message in result.err
    assert not (tmp_path / "run").exists()


def test_a_missing_simulator_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "dm_control.suite", None)
    with pytest.raises(InputError, match=r'pip install "\.\[control\]"'):
        configure("sac", "dmc:cheetah-run")


@pytest.mark.parametrize(
    ("task", "given", "wanted"),
    [
        ("dmc:reacher-easy", {}, (4, 0.961, 1_000, 60_000)),
        ("dmc:reacher-easy", {"action_repeat": 2}, (2, 0.98, 500, 30_000)),
        ("gym:Pendulum-v1", {}, (1, 0.99, 250, 15_000)),
    ],
)
def test_the_fast_preset_follows_the_action_repeat(task, given, wanted):
    s = configure("sac", task, "fast", **given)
    assert (s.action_repeat, s.discount, s.warmup_steps, s.steps) == wanted
