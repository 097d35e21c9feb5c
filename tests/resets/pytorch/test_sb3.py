import math
from functools import partial
from operator import attrgetter

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
import torch
from resets.conformance import Conformance, Settings, changed
from resets.pytorch.architectures import arrays, next_steps, orthogonal
from sb3_contrib import QRDQN, TQC, CrossQ, RecurrentPPO
from stable_baselines3 import A2C, DDPG, DQN, PPO, SAC, TD3
from stable_baselines3.common.callbacks import ConvertCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.envs import FakeImageEnv
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import VecNormalize

from primacy import InputError
from primacy.resets import Reset
from primacy.resets.sb3 import (
    DiagnosticsCallback,
    L2InitCallback,
    ProjectionCallback,
    ReDoCallback,
    ResetCallback,
    diagnose,
)

SOFT = [
    "actor.mu actor.log_std critic.qf0.4 critic.qf1.4 log_ent_coef",
    "actor.latent_pi.2 critic.qf0.2 critic.qf1.2",
]
HIDDEN = "mlp_extractor.policy_net.2 mlp_extractor.value_net.2"
LAYERS = {
    SAC: SOFT,
    TQC: SOFT,
    CrossQ: [
        "actor.mu actor.log_std critic.qf0.7 critic.qf1.7 log_ent_coef",
        " ".join(f"{n}.4 {n}.6" for n in ("actor.latent_pi", "critic.qf0", "critic.qf1")),
    ],
    TD3: ["actor.mu.4 critic.qf0.4 critic.qf1.4", "actor.mu.2 critic.qf0.2 critic.qf1.2"],
    DDPG: ["actor.mu.4 critic.qf0.4", "actor.mu.2 critic.qf0.2"],
    DQN: ["q_net.q_net.4", "q_net.q_net.2"],
    QRDQN: ["quantile_net.quantile_net.4", "quantile_net.quantile_net.2"],
    PPO: ["action_net value_net log_std", HIDDEN],
    A2C: ["action_net value_net", HIDDEN],
}
TASKS = {kind: "CartPole-v1" if kind in (DQN, QRDQN, A2C) else "Pendulum-v1" for kind in LAYERS}
OFF_POLICY = {"buffer_size": 200, "batch_size": 8, "learning_starts": 8, "train_freq": 1}
USUAL = {
    PPO: {"n_steps": 10, "batch_size": 10, "n_epochs": 1},
    A2C: {},
    TD3: OFF_POLICY | {"policy_delay": 1},
    CrossQ: OFF_POLICY | {"policy_delay": 1},
}


def agent(algorithm, env=None, policy="MlpPolicy", network=None, **options):
    network = {"net_arch": [8, 8], "activation_fn": torch.nn.Tanh, **(network or {})}
    options = {"seed": 0, **USUAL.get(algorithm, OFF_POLICY), **options}
    return algorithm(policy, env or TASKS[algorithm], 0.01, policy_kwargs=network, **options)


def networks(model, suffix=""):
    if isinstance(model, PPO | A2C):
        return {} if suffix else model.policy
    names = "actor", "critic", "q_net", "quantile_net", "log_ent_coef"
    found = {name: getattr(model, name + suffix, None) for name in names}
    return {name: part for name, part in found.items() if part is not None}


def weights(model, suffix=""):
    return arrays(networks(model, suffix))


def optimizers(model):
    paths = [path for path in model._get_torch_save_params()[0] if path.endswith("optimizer")]
    return [attrgetter(path)(model) for path in paths]


class Learner:
    def __init__(self, algorithm, seed=0, **selection):
        self.algorithm, self.layers = algorithm, LAYERS[algorithm]
        self.model = agent(algorithm, seed=seed).learn(10)
        self.callback = ResetCallback(Reset(every=1, **selection))

    def new(self, seed):
        return weights(agent(self.algorithm, seed=seed))

    def weights(self):
        return weights(self.model)

    def targets(self):
        return weights(self.model, "_target")

    def steps(self, new=False):
        return next_steps(networks(self.model), optimizers(self.model), new)

    def train(self):
        self.model.set_random_seed(self.model.num_timesteps)
        self.model.learn(1, reset_num_timesteps=False)

    def preview(self):
        return self.callback.preview(self.model)

    def reset(self):
        """The second callback ends the call before any update."""
        self.model.learn(
            1, [self.callback, ConvertCallback(lambda *_: False)], reset_num_timesteps=False
        )


class TestStableBaselines(Conformance):
    @pytest.fixture(params=LAYERS)
    def build(self, request):
        return partial(Learner, request.param)


class TestStableBaselinesSettings(Settings):
    @pytest.fixture
    def build(self):
        return partial(Learner, SAC)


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
    with pytest.raises(InputError, match="not with RecurrentPPO"):
        RecurrentPPO("MlpLstmPolicy", "CartPole-v1").learn(1, ResetCallback(Reset(every=1)))
    with pytest.raises(InputError, match="matches no parameter"):
        agent(DQN).learn(1, ResetCallback(Reset(every=10**6, parameters="critic")))
    with pytest.raises(InputError, match="load_replay_buffer"):
        diagnose(agent(DQN))


@pytest.mark.parametrize("algorithm", [kind for kind in LAYERS if kind is not DDPG])
def test_diagnostics_are_logged_and_never_alter_the_run(algorithm):
    def run(callback):
        env = VecNormalize(make_vec_env(TASKS[algorithm], 2))
        return agent(algorithm, env).learn(40, callback, log_interval=None)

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


def test_unseeded_runs_get_weights_of_their_own():
    def drawn():
        model = agent(DQN, seed=None, gradient_steps=0).learn(3, Watched(at=2))
        return weights(model)

    first = drawn()
    assert changed(first, drawn()) == set(first)


def test_a_policy_that_was_drawn_again_needs_its_initialiser():
    def initialize(module):
        if isinstance(module, torch.nn.Linear):
            orthogonal(module, 3)

    model = agent(DQN, network={"net_arch": [32, 32]}, gradient_steps=0)
    model.policy.apply(initialize)
    with pytest.raises(InputError, match="`initialize`"):
        model.learn(3, Watched(at=2))
    model.learn(3, ResetCallback(Reset(at=2), initialize=initialize))
    assert model.q_net.q_net[4].weight.norm(dim=1).tolist() == pytest.approx([3, 3])


def test_on_policy_pixels_and_exploration_noise():
    network = {"net_arch": [], "features_extractor_kwargs": {"features_dim": 8}}
    model = agent(PPO, FakeImageEnv(2, 36, 36, discrete=False), "CnnPolicy", network, use_sde=True)
    callback = Watched(at=10, last_layers=2)
    names = set(callback.preview(model).parameter)
    assert {"log_std", "features_extractor.linear.0.weight"} < names
    assert not any(".cnn." in name for name in names)
    model.learn(20, [callback, ReDoCallback(every=10)])
    assert callback.fired == [10]


@pytest.mark.parametrize("algorithm", [PPO, A2C])
def test_value_bias_of_a_constant_on_policy_critic(algorithm):
    env = make_vec_env(
        lambda: gym.wrappers.TransformReward(
            gym.make("Pendulum-v1", max_episode_steps=7), lambda _: 1
        ),
        2,
    )
    model = agent(algorithm, env, gamma=0.9, n_steps=10)
    head = model.policy.value_net.requires_grad_(False)
    head.weight.zero_()
    head.bias.fill_(10)  # The true value, 1 / (1 - 0.9).
    found = diagnose(model.learn(40))
    assert (found.value, found.value_bias) == pytest.approx((10, 0), abs=1e-4)


@pytest.mark.parametrize("algorithm", [SAC, QRDQN, PPO])
def test_redo_wakes_dormant_units(algorithm):
    model = agent(algorithm, network={"activation_fn": torch.nn.ReLU}).learn(10)
    layer = next(m for m in model.policy.modules() if isinstance(m, torch.nn.Linear))
    layer.bias.data[:3] = -50
    model.learn(20, ReDoCallback(every=20), log_interval=None, reset_num_timesteps=False)
    assert layer.bias.abs().max() < 1 and model.logger.name_to_value["redo/units"] >= 3


def test_l2_init_and_projection_keep_their_start_through_a_save(tmp_path):
    def callbacks():
        return [
            L2InitCallback(0.999, parameters="actor"),
            ProjectionCallback(parameters="*qf0.1.weight"),
        ]

    model = agent(CrossQ, network={"activation_fn": torch.nn.ReLU})
    start = weights(model)
    model.learn(12, callbacks()).learn(8, reset_num_timesteps=False).save(tmp_path / "model")
    name = "actor.mu.weight"
    assert np.abs(weights(model)[name] - start[name]).max() > 0.01  # The hooks were gone.
    loaded = CrossQ.load(tmp_path / "model", gym.make("Pendulum-v1"))
    end = weights(loaded.learn(12, callbacks()))
    np.testing.assert_allclose(end[name], start[name], atol=1e-4)
    norms = [np.linalg.norm(each["critic.qf0.1.weight"]) for each in (start, end)]
    assert norms[1] == pytest.approx(norms[0])
