"""Any Gymnasium task whose actions are a bounded box or a discrete set."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete, flatdim, flatten

from primacy.deep.environments.environment import (
    Environment,
    Normalizer,
    NotFiniteError,
    Outcome,
    Spaces,
    from_unit_range,
)
from primacy.deep.environments.gym_examination import examine
from primacy.deep.environments.gym_loading import check as check
from primacy.deep.environments.gym_loading import defaults as defaults
from primacy.deep.environments.gym_loading import open_simulator
from primacy.deep.environments.gym_normalizer import take_out
from primacy.deep.environments.gym_wrappers import WrapperState
from primacy.deep.environments.rendering import chosen_backend
from primacy.errors import InputError

# A bound beyond this stands for "none", as the largest float often does.
_LARGEST_BOUND = 1e9


class GymEnvironment(Environment):
    def __init__(
        self, task: str, action_repeat: int, kwargs: dict[str, Any], wrappers: Sequence[str]
    ) -> None:
        self._open = partial(open_simulator, task, kwargs, wrappers)
        self.simulator = self._open()
        self._task, self._repeat = task, action_repeat
        self._actions: Any = self.simulator.action_space
        self._observations = self.simulator.observation_space
        self._wrappers = WrapperState(self.simulator)
        self.seconds_per_decision = action_repeat / (
            self.simulator.metadata.get("render_fps") or 30
        )
        try:
            self.spaces = _spaces(task, self._observations, self._actions)
        except InputError:
            self.close()
            raise

    def start(self, seed: int) -> np.ndarray:
        self._wrappers.before_episode()
        return self.observe(self.simulator.reset(seed=seed)[0])

    def step(self, action: np.ndarray) -> Outcome:
        control, reward, score = self.control(action), 0.0, 0.0
        for _ in range(self._repeat):
            observation, gained, terminal, timed_out, info = self.simulator.step(control)
            reward += _number(gained)
            score += _number(self._wrappers.score(gained))
            if terminal or timed_out:
                break
        success = info.get("is_success", info.get("success"))
        ends = bool(terminal), bool(terminal or timed_out)
        return Outcome(self.observe(observation), reward, *ends, score, success)

    def observe(self, observation: Any, first: bool = False) -> np.ndarray:
        vector = np.array(flatten(self._observations, observation), np.float32)
        if not np.isfinite(vector).all():
            raise NotFiniteError(_first_not_finite(observation, vector))
        return vector

    def control(self, action: Any) -> Any:
        space = self._actions
        if not self.spaces.discrete:
            unit = action.reshape(space.shape)
            return from_unit_range(unit, space.low, space.high).astype(space.dtype)
        chosen = int(space.start) + action
        return int(chosen) if isinstance(chosen, np.generic) else chosen

    def camera(self, side: int, shadows: bool) -> Callable[[np.ndarray], np.ndarray]:
        space: Any = self._observations
        if not (isinstance(space, Box) and len(space.shape) in (2, 3)):
            raise InputError(
                f"An agent that learns from pixels needs images, and {self._task} gives {space}. "
                "Add --env-kwargs render_mode=rgb_array --env-wrappers AddRenderObservation."
            )
        if space.low.min() < 0 or space.high.max() > 255:
            raise InputError(
                f"Images must lie in [0, 255] or [0, 1], and {self._task} gives {space}."
            )
        if limit := self.simulator.spec and self.simulator.spec.max_episode_steps:
            self.spaces = replace(self.spaces, time_limit=math.ceil(limit / self._repeat))
        return self.as_picture

    def as_picture(self, observation: Any) -> np.ndarray:
        space: Any = self._observations
        scale = 255 if space.high.max() <= 1 else 1
        return np.rint(scale * np.reshape(observation, space.shape)).astype(np.uint8)

    def render(self) -> np.ndarray:
        if "rgb_array" not in self.simulator.metadata.get("render_modes", ()):
            raise InputError("This task cannot be recorded: it has no rgb_array render mode.")
        self.simulator.unwrapped.render_mode = "rgb_array"
        try:
            with chosen_backend():
                return np.asarray(self.simulator.unwrapped.render())
        except gymnasium.error.DependencyNotInstalled as error:
            raise InputError(f"This task cannot be drawn: {error}") from error

    def statistics(self) -> dict[str, np.ndarray]:
        return self._wrappers.read()

    def load_statistics(self, arrays: Mapping[str, np.ndarray], frozen: bool) -> None:
        self._wrappers.write(arrays, frozen)

    def examine(self) -> None:
        examine(self._task, self._wrappers, self._open)

    def take_out_normalizer(self, arrays: Mapping[str, np.ndarray]) -> Normalizer:
        return take_out(self._wrappers, arrays)

    def as_gymnasium(self) -> Any:
        return self.simulator

    def close(self) -> None:
        self.simulator.close()


make = GymEnvironment


def _number(reward: Any) -> float:
    array = np.asarray(reward, float)
    if array.size != 1:
        raise InputError(f"A reward must be one number, and the task gave {reward!r}.")
    if not math.isfinite(number := array.item()):
        raise NotFiniteError(f"the reward is {number}")
    return number


def _first_not_finite(observation: Any, vector: np.ndarray) -> str:
    parts = observation.items() if isinstance(observation, Mapping) else ()
    for name, part in parts:
        if isinstance(part, np.ndarray) and not np.isfinite(part).all():
            index = np.isfinite(part).argmin()
            return f"observation[{name!r}][{index}] is {part.flat[index]}"
    index = np.isfinite(vector).argmin()
    return f"observation[{index}] is {vector[index]}"


def _spaces(task: str, observations: gymnasium.Space[Any], actions: gymnasium.Space[Any]) -> Spaces:
    if not observations.is_np_flattenable:
        raise InputError(f"{task} has observations that fit no vector: {observations}.")
    shape = (flatdim(observations),)
    if isinstance(actions, Discrete):
        return Spaces(shape, int(actions.n), discrete=True)
    if isinstance(actions, Box) and np.abs([actions.low, actions.high]).max() <= _LARGEST_BOUND:
        return Spaces(shape, flatdim(actions))
    raise InputError(
        f"{task} needs actions in a bounded Box or a Discrete, not {actions}. Give the bounds "
        "that the actions really have, since they are drawn from the whole box."
    )
