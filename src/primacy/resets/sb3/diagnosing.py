"""Plasticity diagnostics of a Stable-Baselines3 agent, on its own replay buffer."""

from typing import Any

import numpy as np
import torch
from stable_baselines3 import DQN, SAC
from torch import Tensor

from primacy.errors import InputError
from primacy.resets import torch as adapter
from primacy.resets.diagnostics import Diagnostics
from primacy.resets.measures import BATCH_SIZE, Experience
from primacy.resets.sb3.anatomy import Anatomy
from primacy.resets.torch.drawing import Initialize
from primacy.resets.torch.networks import borrowed


def diagnose(model: Any, *, initialize: Initialize | None = None, seed: int = 0) -> Diagnostics:
    """Compare the agent with a freshly drawn one. It goes on exactly as it would have."""
    anatomy, rows = Anatomy(model), _rows_in_order(model.replay_buffer)
    if not len(rows):
        raise InputError(
            "The replay buffer is empty. Train first, or call model.load_replay_buffer(path)."
        )
    generator = np.random.default_rng(seed)
    environments = generator.integers(model.replay_buffer.n_envs, size=BATCH_SIZE)
    batch = _inputs(model, generator.choice(rows, BATCH_SIZE), environments)

    def values(observations: Any, actions: Tensor) -> Tensor:
        if not isinstance(model, DQN) and not torch.is_grad_enabled():
            anatomy.policy(observations)  # So that its hidden layers are counted too.
        return anatomy.values(observations, actions)

    found = adapter.diagnose(
        anatomy.networks,
        *batch,
        values=values,
        initialize=initialize,
        initial_values=anatomy.initial_values,
        seed=seed,
    )
    with borrowed(anatomy.networks, seed), torch.no_grad():
        return found.with_value_bias(_experience(anatomy, rows[-BATCH_SIZE:]), model.gamma)


def _rows_in_order(buffer: Any) -> np.ndarray:
    """In a full buffer, the oldest row may already hold the newest observation."""
    held = buffer.buffer_size - 1 if buffer.full else buffer.pos
    return np.arange(buffer.pos - held, buffer.pos) % buffer.buffer_size


def _inputs(model: Any, rows: np.ndarray, environments: Any) -> tuple[Any, Tensor]:
    """Observations and actions, read directly: the buffer's `sample` uses global random numbers."""
    buffer, stored = model.replay_buffer, model.replay_buffer.observations
    normalizer = model.get_vec_normalize_env()
    normalize = normalizer.normalize_obs if normalizer else lambda observations: observations
    actions = buffer.to_torch(buffer.actions[rows, environments])
    if isinstance(stored, dict):
        parts = normalize({name: part[rows, environments] for name, part in stored.items()})
        return {name: buffer.to_torch(part) for name, part in parts.items()}, actions
    return buffer.to_torch(normalize(stored[rows, environments])), actions


def _experience(anatomy: Anatomy, rows: np.ndarray) -> Experience:
    """The newest decisions in the first environment."""
    model, buffer = anatomy.model, anatomy.model.replay_buffer
    observations, actions = _inputs(model, rows, 0)
    rewards, over = buffer.rewards[rows, 0], buffer.dones[rows, 0] > 0
    terminal = over & (buffer.timeouts[rows, 0] == 0)
    if normalizer := model.get_vec_normalize_env():
        rewards = normalizer.normalize_reward(rewards)
    if isinstance(model, SAC):  # A soft value also holds the policy's entropy at each later step.
        learned = model.log_ent_coef is not None
        temperature = model.log_ent_coef.exp() if learned else model.ent_coef_tensor
        entropy = -model.actor.action_log_prob(observations)[1].mean()
        rewards = rewards + model.gamma * float(temperature * entropy) * ~terminal
    return Experience(anatomy.values(observations, actions).cpu().numpy(), rewards, terminal, over)
