import math
from operator import attrgetter

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
import torch
from resets.conformance import Conformance, changed
from stable_baselines3 import DQN, PPO, SAC, TD3
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.envs import FakeImageEnv
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import VecNormalize

from primacy import InputError
from primacy.resets import Reset
from primacy.resets.sb3 import DiagnosticsCallback, ResetCallback, diagnose

torch.set_num_threads(1)
RATE = 0.01
TASKS = {SAC: "Pendulum-v1", TD3: "Pendulum-v1", DQN: "CartPole-v1"}
LAYERS = {
    SAC: [
        "actor.mu actor.log_std critic.qf0.4 critic.qf1.4",
        "actor.latent_pi.2 critic.qf0.2 critic.qf1.2",
    ],
    TD3: ["actor.mu.4 critic.qf0.4 critic.qf1.4", "actor.mu.2 critic.qf0.2 critic.qf1.2"],
    DQN: ["q_net.q_net.4", "q_net.q_net.2"],
}


def agent(algorithm, env=None, policy="MlpPolicy", network=None, **options):
    usual = {"seed": 0, "buffer_size": 200, "batch_size": 8, "learning_starts": 8, "train_freq": 1}
    network = {"net_arch": [8, 8], "activation_fn": torch.nn.Tanh, **(network or {})}
    options = usual | ({"policy_delay": 1} if algorithm is TD3 else {}) | options
    return algorithm(policy, env or TASKS[algorithm], RATE, policy_kwargs=network, **options)


def tensors(model, suffix=""):
    found = {}
    for name in ("actor", "critic", "q_net"):
        if network := getattr(model, name + suffix, None):
            found |= dict(network.named_parameters(name))
    if not suffix and getattr(model, "log_ent_coef", None) is not None:
        found["log_ent_coef"] = model.log_ent_coef
    return found


def weights(model, suffix=""):
    return {name: x.numpy(force=True).copy() for name, x in tensors(model, suffix).items()}


def optimizers(model):
    paths = [path for path in model._get_torch_save_params()[0] if path.endswith("optimizer")]
    return [attrgetter(path)(model) for path in paths]


class Learner:
    rate = RATE

    def __init__(self, algorithm, **selection):
        self.model = agent(algorithm, gradient_steps=0).learn(20)
        self.callback = ResetCallback(Reset(every=1, **selection))
        self.layers = [
            {f"{layer}.{part}" for layer in layers.split() for part in ("weight", "bias")}
            for layers in LAYERS[algorithm]
        ]
        self.layers[0] |= {"log_ent_coef"} if algorithm is SAC else set()
        self.gradients = {}
        for optimizer in optimizers(self.model):
            optimizer.register_step_pre_hook(self.note_gradients)

    def note_gradients(self, optimizer, *_):
        own = {id(x) for x in optimizer.param_groups[0]["params"]}
        named = tensors(self.model).items()
        self.gradients |= {
            name: x.grad.numpy(force=True).copy() for name, x in named if id(x) in own
        }

    def weights(self):
        return weights(self.model)

    def targets(self):
        return weights(self.model, "_target")

    def moments(self):
        states = {id(x): s for o in optimizers(self.model) for x, s in o.state.items()}
        return {
            name: torch.cat([part.cpu().flatten() for part in states[id(x)].values()])
            for name, x in tensors(self.model).items()
        }

    def train(self):
        self.model.train(gradient_steps=1, batch_size=16)
        return self.gradients

    def preview(self):
        return self.callback.preview(self.model)

    def reset(self):
        self.model.learn(1, self.callback, reset_num_timesteps=False)


class TestStableBaselines(Conformance):
    @pytest.fixture(params=[SAC, TD3, DQN])
    def build(self, request):
        return lambda **selection: Learner(request.param, **selection)


class Watched(ResetCallback):
    """Notes the steps at which the weights jump between an update and the next rollout."""

    def __init__(self, **reset):
        super().__init__(Reset(**reset))
        self.fired = []

    def on_rollout_start(self):
        before = weights(self.model)
        super().on_rollout_start()
        if changed(before, weights(self.model)):
            self.fired.append(self.model.num_timesteps)


def test_vectorised_steps_are_summed_and_no_reset_ends_the_run(tmp_path):
    model, callback = (
        agent(SAC, make_vec_env("Pendulum-v1", 4, env_kwargs={"max_episode_steps": 5})),
        Watched(every=10),
    )
    model.set_logger(configure(str(tmp_path), ["csv"]))
    model.learn(40, callback)
    assert callback.fired == [12, 20, 32]
    assert list(pd.read_csv(tmp_path / "progress.csv")["resets/count"]) == [1, 3]


def test_a_schedule_can_count_updates():
    callback = Watched(every=12, unit="updates", limit=2)
    agent(DQN, gradient_steps=3).learn(30, callback)
    assert callback.fired == [12, 16]


@pytest.mark.parametrize("algorithm", [SAC, TD3, DQN])
@pytest.mark.parametrize("saved_at", [20, 21])
def test_save_and_load_neither_lose_nor_repeat_a_reset(algorithm, saved_at, tmp_path):
    first, second = Watched(every=10, last_layers=1), Watched(every=10, last_layers=1)
    model = agent(algorithm).learn(saved_at, first)
    model.save(tmp_path / "model")
    model.save_replay_buffer(tmp_path / "buffer")
    loaded = algorithm.load(tmp_path / "model", gym.make(TASKS[algorithm]))
    loaded.load_replay_buffer(tmp_path / "buffer")
    loaded.learn(33 - saved_at, second, reset_num_timesteps=False)
    assert first.fired + second.fired == [10, 20, 30]
    counts = {int(s["step"]) for o in optimizers(loaded) for s in o.state.values()}
    assert counts == {3, 25}
    loaded.learn(12, second)
    assert second.fired[-1] == 10


@pytest.mark.parametrize("algorithm", [SAC, TD3, DQN])
def test_cnn_policies_keep_their_convolutions(algorithm):
    images = FakeImageEnv(2, 36, 36, discrete=algorithm is DQN)
    network = {"net_arch": [8], "features_extractor_kwargs": {"features_dim": 8}}
    network |= {} if algorithm is DQN else {"share_features_extractor": True}
    model = agent(algorithm, images, "CnnPolicy", network, gradient_steps=0).learn(10)
    before, callback = (
        weights(model),
        ResetCallback(Reset(at=10, last_layers=3, parameters="*.weight")),
    )
    model.learn(1, callback, reset_num_timesteps=False)
    after, targets = weights(model), weights(model, "_target")
    assert changed(before, after) == {
        n for n in before if n.endswith("weight") and ".cnn." not in n
    }
    assert not changed(targets, after)


def test_constants_return_to_their_settings():
    model = agent(SAC, ent_coef="auto_0.1", use_sde=True).learn(12)
    model.gradient_steps = 0
    model.learn(1, ResetCallback(Reset(at=12, last_layers=1)), reset_num_timesteps=False)
    assert model.log_ent_coef.item() == pytest.approx(math.log(0.1))
    assert model.actor.log_std.eq(-3).all()
    assert "log_ent_coef" not in set(Watched(at=1).preview(agent(SAC, ent_coef=0.2)).parameter)


def test_what_cannot_work_is_refused_at_the_start():
    with pytest.raises(InputError, match="no schedule"):
        ResetCallback(Reset())
    with pytest.raises(InputError, match="replay buffer"):
        PPO("MlpPolicy", "CartPole-v1").learn(1, ResetCallback(Reset(every=1)))
    with pytest.raises(InputError, match="matches no parameter"):
        agent(DQN).learn(1, ResetCallback(Reset(every=10**6, parameters="critic")))
    with pytest.raises(InputError, match="load_replay_buffer"):
        diagnose(agent(DQN))


@pytest.mark.parametrize("algorithm", [SAC, TD3, DQN])
def test_diagnostics_are_logged_and_never_alter_the_run(algorithm):
    def run(callback):
        env = VecNormalize(make_vec_env(TASKS[algorithm], 2))
        return agent(algorithm, env).learn(30, callback, log_interval=None)

    callback = DiagnosticsCallback(every=20)
    plain, diagnosed = run(None), run(callback)
    assert not changed(weights(plain), weights(diagnosed))
    assert list(callback.history) == [20]
    assert np.isfinite(list(vars(callback.history[20]).values())).all()
    assert (
        diagnosed.logger.name_to_value["diagnostics/probe_loss"] == callback.history[20].probe_loss
    )


def test_value_bias_of_a_constant_critic():
    env = gym.wrappers.TransformReward(gym.make("Pendulum-v1", max_episode_steps=7), lambda _: 1)
    model = agent(TD3, env, gradient_steps=0, gamma=0.9, buffer_size=25).learn(30)
    with torch.no_grad():
        for critic in model.critic.q_networks:
            critic[-1].weight.zero_()
            critic[-1].bias.fill_(13)
    found = diagnose(model)
    assert (found.value, found.value_bias) == pytest.approx((13, 13 - 1 / (1 - 0.9)))


def test_dictionary_observations():
    env = gym.make("CartPole-v1")
    space = gym.spaces.Dict({"state": env.observation_space, "side": gym.spaces.Discrete(2)})
    env = gym.wrappers.TransformObservation(
        env, lambda x: {"state": x, "side": int(x[0] > 0)}, space
    )
    model = agent(DQN, env, "MultiInputPolicy")
    callback = Watched(at=9, last_layers=1)
    model.learn(10, callback)
    assert callback.fired == [9]
    assert 0 < diagnose(model).fresh_feature_rank <= 8


def test_a_period_in_place_of_a_reset_is_refused():
    with pytest.raises(InputError, match=r"Reset\(every=200_000\); got int"):
        ResetCallback(200)


@pytest.mark.parametrize(("every", "warnings"), [(2, 0), (4, 1), (200_000, 1)])
def test_a_schedule_that_outlasts_training_warns_once(caplog, every, warnings):
    model, callback = agent(DQN), ResetCallback(Reset(every=every))
    model.learn(4, callback).learn(4, callback, reset_num_timesteps=False)
    assert caplog.text.count("No reset falls within the 4 steps") == warnings
