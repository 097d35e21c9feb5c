"""Experience from a model's replay buffer or its rollouts, read without global random numbers."""

from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

from primacy.errors import InputError
from primacy.resets.measures import BATCH_SIZE, Experience


class Inputs(NamedTuple):
    """As the networks see them in training. Observations are an array, or a dictionary of them."""

    observations: Any
    actions: Any


class Sample(NamedTuple):
    """A batch from all environments, and the first one's newest decisions with what followed."""

    batch: Inputs
    newest: Inputs
    rewards: np.ndarray
    terminal: np.ndarray
    over: np.ndarray

    def experience(self, values: Any, bonus: float) -> Experience:
        """`bonus` is what the values hold beyond each reward, if a step follows."""
        return Experience(values, self.rewards + bonus * ~self.terminal, self.terminal, self.over)


class Buffer:
    """An on-policy model keeps one rollout, which may be tiny, so this remembers the last few."""

    def __init__(self, model: Any) -> None:
        self._model, self.on_policy = model, isinstance(model, OnPolicyAlgorithm)
        kept = -(-BATCH_SIZE // (model.n_steps * model.n_envs)) if self.on_policy else 0
        self._rollouts: deque[Sample] = deque(maxlen=kept)

    def remember_rollout(self) -> None:
        if self.on_policy and self._model.rollout_buffer.full:
            self._rollouts.append(_rollout(self._model))

    def is_empty(self) -> bool:
        return not (self._rollouts if self.on_policy else self._model.replay_buffer.size())

    def sample(self, seed: int) -> Sample:
        if self.is_empty():
            remedy = "" if self.on_policy else ", or call model.load_replay_buffer(path)"
            raise InputError(f"The model's buffer is empty. Train first{remedy}.")
        if self.on_policy:
            return mapped(lambda *parts: np.concatenate(parts), *self._rollouts)
        return _replayed(self._model, seed)


def mapped(function: Callable[..., Any], *trees: Any) -> Any:
    """`function` of the arrays at the same place in named tuples and dictionaries."""
    first = trees[0]
    if isinstance(first, dict):
        return {name: mapped(function, *(tree[name] for tree in trees)) for name in first}
    if isinstance(first, Inputs | Sample):
        return type(first)(*(mapped(function, *parts) for parts in zip(*trees, strict=True)))
    return function(*trees)


def _replayed(model: Any, seed: int) -> Sample:
    buffer, normalizer = model.replay_buffer, model.get_vec_normalize_env()
    # In a full buffer, the oldest row may already hold the newest observation.
    held = buffer.buffer_size - 1 if buffer.full else buffer.pos
    rows = np.arange(buffer.pos - held, buffer.pos) % buffer.buffer_size

    def inputs(*index: Any) -> Inputs:
        seen = mapped(lambda x: x[index], buffer.observations)
        return Inputs(normalizer.normalize_obs(seen) if normalizer else seen, buffer.actions[index])

    generator, newest = np.random.default_rng(seed), rows[-BATCH_SIZE:]
    environments = generator.integers(buffer.n_envs, size=BATCH_SIZE)
    rewards, over = buffer.rewards[newest, 0], buffer.dones[newest, 0] > 0
    return Sample(
        batch=inputs(generator.choice(rows, BATCH_SIZE), environments),
        newest=inputs(newest, 0),
        rewards=normalizer.normalize_reward(rewards) if normalizer else rewards,
        terminal=over & (buffer.timeouts[newest, 0] == 0),
        over=over,
    )


def _rollout(model: Any) -> Sample:
    """A time limit counts as terminal here, since its reward already holds the value left."""
    buffer = model.rollout_buffer
    steps = np.arange(buffer.buffer_size)

    def inputs(step: np.ndarray, environment: Any) -> Inputs:
        # Training flattens observations and actions, one environment after another.
        flat = buffer.generator_ready
        index = environment * buffer.buffer_size + step if flat else (step, environment)
        return mapped(lambda x: x[index], Inputs(buffer.observations, buffer.actions))

    chosen = np.random.default_rng(0).permutation(len(steps) * buffer.n_envs)[:BATCH_SIZE]
    newest = steps[-BATCH_SIZE:]
    over = np.append(buffer.episode_starts[1:, 0], model._last_episode_starts[0])[newest] > 0
    batch = inputs(*np.divmod(chosen, buffer.n_envs))
    return Sample(batch, inputs(newest, 0), buffer.rewards[newest, 0], over, over)
