"""Logs that Stable-Baselines3 really wrote, against its own readers."""

import numpy as np
import pytest
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.logger import configure
from stable_baselines3.common.monitor import load_results

from primacy.stats.sources import read_sources


def test_every_file_of_a_real_run_is_read(tmp_path):
    run = tmp_path / "ppo" / "CartPole-v1_3"
    training = make_vec_env("CartPole-v1", 2, seed=0, monitor_dir=str(run))
    evaluation = make_vec_env("CartPole-v1", seed=0, monitor_dir=str(run / "eval"))
    callback = EvalCallback(evaluation, n_eval_episodes=2, eval_freq=64, log_path=str(run))
    model = PPO("MlpPolicy", training, n_steps=64, n_epochs=1, seed=0, device="cpu")
    model.set_logger(configure(str(run), ["csv"]))
    model.learn(384, callback)

    def read(**columns):
        (scores,) = read_sources([tmp_path], columns)
        assert scores.runs.to_numpy().tolist() == [["ppo", "CartPole-v1", "3"]]
        return scores.evaluations[["env_step", "return"]].to_numpy().T

    evaluations = [callback.evaluations_timesteps, np.mean(callback.evaluations_results, axis=1)]
    np.testing.assert_allclose(read(), evaluations)
    np.testing.assert_allclose(read(**{"return": "eval/mean_reward"}), evaluations)
    episodes = load_results(str(run))
    np.testing.assert_allclose(read(**{"return": "r"}), [episodes["l"].cumsum(), episodes["r"]])
    rollouts = read(**{"return": "rollout/ep_rew_mean"})
    assert rollouts[:, -1] == pytest.approx([384, episodes["r"].mean()])
