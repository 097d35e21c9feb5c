"""The DeepMind Control Suite, from states."""

import logging
from types import ModuleType
from typing import Any

import numpy as np

from primacy.deep.environments.environment import Outcome, Spaces, from_unit_range
from primacy.deep.environments.rendering import (
    choose_backend,
    explaining_failure,
    require_rendering,
)
from primacy.errors import import_extra, unknown_name

SHORTEST_EPISODE = 1_000  # Steps until a time limit.


class ControlEnvironment:
    def __init__(self, name: str, action_repeat: int) -> None:
        domain, task = name.split("-")
        self._simulator = _suite().load(domain, task, task_kwargs={"random": 0})
        self._camera = 2 if domain == "quadruped" else 0
        self._views: dict[tuple[int, int], Any] = {}
        self._repeat = action_repeat
        bounds = self._simulator.action_spec()
        self._low, self._high = bounds.minimum, bounds.maximum
        size = sum(int(np.prod(part.shape)) for part in self._simulator.observation_spec().values())
        self.spaces = Spaces((size,), bounds.shape[0])
        self.seconds_per_decision: float = self._simulator.control_timestep() * action_repeat

    def start(self, seed: int) -> np.ndarray:
        self._simulator.task.random.seed(seed)
        return _flatten(self._simulator.reset().observation)

    def step(self, action: np.ndarray) -> Outcome:
        control = from_unit_range(action, self._low, self._high)
        reward = 0.0
        for _ in range(self._repeat):
            result = self._simulator.step(control)
            reward += result.reward
            if result.last():
                break
        terminal = result.last() and result.discount != 1
        return Outcome(_flatten(result.observation), float(reward), terminal, result.last())

    def render(self, height: int = 240, width: int = 320) -> np.ndarray:
        """The view is kept, since building one takes several times as long as a small frame."""
        require_rendering()
        with explaining_failure():
            if (height, width) not in self._views:
                view = import_extra("dm_control.mujoco", "control").Camera
                self._views[height, width] = view(
                    self._simulator.physics, height, width, self._camera
                )
            return self._views[height, width].render().copy()

    def draw_plainly(self) -> None:
        """Leave out shadows, reflections and fine meshes, which cost most without a GPU."""
        model = self._simulator.physics.model
        quality = model.vis.quality
        quality.shadowsize, quality.numslices, quality.numstacks, quality.numquads = 0, 8, 2, 1
        model.light_castshadow[:] = False
        model.mat_reflectance[:] = 0


make = ControlEnvironment


def check(name: str) -> None:
    known = [f"dmc:{domain}-{task}" for domain, task in _suite().ALL_TASKS]
    if f"dmc:{name}" not in known:
        raise unknown_name("task", f"dmc:{name}", known)


def _suite() -> ModuleType:
    choose_backend()
    logging.getLogger("absl").setLevel(logging.ERROR)
    with explaining_failure():
        return import_extra("dm_control.suite", "control")


def _flatten(observation: dict[str, Any]) -> np.ndarray:
    return np.concatenate(list(observation.values()), axis=None, dtype=np.float32)
