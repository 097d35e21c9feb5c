"""Any Gymnasium task whose actions are a bounded box or a discrete set."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete, flatdim, flatten

from primacy.deep.environments.environment import Outcome, Spaces, from_unit_range
from primacy.errors import InputError, unknown_name

# A task with no time limit of its own gets this one, so that an evaluation always ends.
LONGEST_EPISODE = 100_000


class GymEnvironment:
    def __init__(self, name: str, action_repeat: int) -> None:
        self._simulator = _load(name)
        self._repeat = action_repeat
        self._actions: Any = self._simulator.action_space
        self._observations = self._simulator.observation_space
        self.spaces = _spaces(name, self._observations, self._actions)
        self.seconds_per_decision = action_repeat / self._simulator.metadata.get("render_fps", 30)

    def start(self, seed: int) -> np.ndarray:
        return self._vector(self._simulator.reset(seed=seed)[0])

    def step(self, action: np.ndarray) -> Outcome:
        control = self._control(action)
        reward = 0.0
        for _ in range(self._repeat):
            observation, gained, terminal, timed_out, _ = self._simulator.step(control)
            reward += float(gained)
            if terminal or timed_out:
                break
        over = bool(terminal or timed_out)
        return Outcome(self._vector(observation), reward, bool(terminal), over)

    def render(self) -> np.ndarray:
        if "rgb_array" not in self._simulator.metadata.get("render_modes", ()):
            raise InputError("This task cannot be recorded: it has no rgb_array render mode.")
        self._simulator.unwrapped.render_mode = "rgb_array"
        try:
            return np.asarray(self._simulator.unwrapped.render())
        except gymnasium.error.DependencyNotInstalled as error:
            raise InputError(f"This task cannot be drawn: {error}") from error

    def _control(self, action: np.ndarray) -> Any:
        space = self._actions
        if self.spaces.discrete:
            return int(space.start + action)
        unit = action.reshape(space.shape)
        return from_unit_range(unit, space.low, space.high).astype(space.dtype)

    def _vector(self, observation: Any) -> np.ndarray:
        return np.array(flatten(self._observations, observation), np.float32)


make = GymEnvironment


def check(name: str) -> None:
    GymEnvironment(name, 1)


def _load(name: str) -> gymnasium.Env[Any, Any]:
    try:
        simulator = gymnasium.make(name, disable_env_checker=True)
    except (gymnasium.error.UnregisteredEnv, gymnasium.error.DeprecatedEnv) as error:
        known = [f"gym:{each}" for each in gymnasium.registry]
        raise unknown_name("task", f"gym:{name}", known) from error
    except (gymnasium.error.Error, ImportError) as error:
        raise InputError(f"Gymnasium cannot make {name!r}: {error}") from error
    if simulator.spec and simulator.spec.max_episode_steps:
        return simulator
    return gymnasium.wrappers.TimeLimit(simulator, LONGEST_EPISODE)


def _spaces(name: str, observations: gymnasium.Space[Any], actions: gymnasium.Space[Any]) -> Spaces:
    if not observations.is_np_flattenable:
        raise InputError(f"gym:{name} has observations that fit no vector: {observations}.")
    shape = (flatdim(observations),)
    if isinstance(actions, Discrete):
        return Spaces(shape, int(actions.n), discrete=True)
    if isinstance(actions, Box) and actions.is_bounded():
        return Spaces(shape, flatdim(actions))
    raise InputError(f"gym:{name} needs actions in a bounded Box or a Discrete, not {actions}.")
