"""The PyTorch and Stable-Baselines3 examples in the manual of 0.1.0 still run."""

import copy
from unittest.mock import Mock

import torch
from promises.manual import run_python
from stable_baselines3 import SAC
from torch import nn

from primacy.resets import Reset
from primacy.resets.torch import Resetter


def test_the_whole_examples_run(capsys):
    run_python("reset_torch")
    assert "Reset at step 200" in capsys.readouterr().out
    run_python("reset_sb3")
    assert "log_ent_coef" in capsys.readouterr().out


def test_the_callback_goes_into_learn():
    model = SAC("MlpPolicy", "Pendulum-v1", learning_starts=5, buffer_size=10, batch_size=4)
    briefly = Mock(learn=lambda _, callback: model.learn(10, callback=callback))
    run_python("resets", {"model": briefly}, slice(1, 2))
    assert model.num_timesteps == 10


def test_a_resetter_takes_one_network_or_several():
    critic, actor, log_alpha = nn.Bilinear(3, 1, 1), nn.Linear(3, 1), nn.Parameter(torch.zeros(1))
    target, before = copy.deepcopy(critic), critic.weight.clone()
    given = {"Reset": Reset, "Resetter": Resetter, "critic": critic, "step": 200_000}
    given |= {"optimizer": torch.optim.Adam(critic.parameters()), "target": target}
    run_python("resets", given, slice(2, 3))
    assert not critic.weight.equal(before) and critic.weight.equal(target.weight)

    given |= {"actor": actor, "log_alpha": log_alpha, "critic_target": target}
    given |= {"actor_optimizer": torch.optim.Adam(actor.parameters())}
    given |= {
        "critic_optimizer": given["optimizer"],
        "alpha_optimizer": torch.optim.Adam([log_alpha]),
    }
    given |= {"observations": torch.ones(2, 3), "actions": torch.ones(2, 1)}
    assert len(run_python("resets", given, slice(3, 4))["resetter"].preview()) == 5
