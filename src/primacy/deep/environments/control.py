"""The DeepMind Control Suite, from states."""

import logging
import math
import threading
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from primacy.deep.environments.environment import Environment, Outcome, Spaces, from_unit_range
from primacy.deep.environments.rendering import (
    chosen_backend,
    explaining_failure,
    require_rendering,
)
from primacy.errors import InputError, import_extra, unknown_name

EPISODE_STEPS = 1_000

# A GL context holds a model's meshes, textures and shadow map. In software, its driver too.
_CONTEXT_BYTES = 500_000_000
_contexts: dict[object, Any] = {}


class ControlEnvironment(Environment):
    """`kwargs` go to the suite's function for the task, which takes `time_limit` in seconds."""

    def __init__(
        self, task: str, action_repeat: int, kwargs: dict[str, Any], wrappers: Sequence[str]
    ) -> None:
        if wrappers:
            raise InputError("env_wrappers need a Gymnasium task, or a factory that gives one.")
        domain, name = task.removeprefix("dmc:").split("-")
        try:
            self._simulator = _suite().load(domain, name, task_kwargs=kwargs | {"random": 0})
        except TypeError as error:
            raise InputError(f"Cannot make {task} with these env_kwargs: {error}") from error
        self._look: tuple[Any, ...] = (task,)
        self._camera = 2 if domain == "quadruped" else 0
        self._views: dict[tuple[int, int], Any] = {}
        self._repeat = action_repeat
        bounds = self._simulator.action_spec()
        self._low, self._high = bounds.minimum, bounds.maximum
        size = sum(int(np.prod(part.shape)) for part in self._simulator.observation_spec().values())
        limit = 1 if kwargs else math.ceil(EPISODE_STEPS / action_repeat)
        self._names = list(self._simulator.observation_spec())
        self.spaces = Spaces((size,), bounds.shape[0], time_limit=limit)
        self.seconds_per_decision = self._simulator.control_timestep() * action_repeat

    def start(self, seed: int) -> np.ndarray:
        self._simulator.task.random.seed(seed)
        return _flatten(self._simulator.reset().observation)

    def step(self, action: np.ndarray) -> Outcome:
        control = self.control(action)
        reward = 0.0
        for _ in range(self._repeat):
            result = self._simulator.step(control)
            reward += result.reward
            if result.last():
                break
        terminal = result.last() and result.discount != 1
        reward = float(reward)
        return Outcome(_flatten(result.observation), reward, terminal, result.last(), reward)

    def observe(self, observation: Any, first: bool = False) -> np.ndarray:
        if isinstance(observation, Mapping):
            return _flatten({name: observation[name] for name in self._names})
        return np.asarray(observation, np.float32)

    def control(self, action: Any) -> Any:
        return from_unit_range(action, self._low, self._high)

    def camera(self, side: int, shadows: bool) -> Callable[[np.ndarray], np.ndarray]:
        self.drawing_bytes = _CONTEXT_BYTES
        if not shadows:
            self._draw_plainly()
        return lambda _: self.render(side, side)

    def render(self, height: int = 240, width: int = 320) -> np.ndarray:
        """The view is kept, since building one takes several times as long as a small frame."""
        with explaining_failure():
            if (height, width) not in self._views:
                require_rendering()
                self._share_context()
                view = import_extra("dm_control.mujoco", "control").Camera
                self._views[height, width] = view(
                    self._simulator.physics, height, width, self._camera
                )
            return self._views[height, width].render().copy()

    def _share_context(self) -> None:
        """Simulators that look alike use one context. Terrain differs between episodes."""
        physics, look = self._simulator.physics, (*self._look, threading.get_ident())
        if physics.model.nhfield:
            return
        if look not in _contexts:
            _contexts[look] = physics.contexts
        physics._contexts = _contexts[look]  # dm_control has no public way to set it.

    def _draw_plainly(self) -> None:
        """Leave out shadows, reflections and fine meshes, which cost most without a GPU."""
        model = self._simulator.physics.model
        quality = model.vis.quality
        quality.shadowsize, quality.numslices, quality.numstacks, quality.numquads = 0, 8, 2, 1
        model.light_castshadow[:] = False
        model.mat_reflectance[:] = 0
        self._look += ("plain",)


make = ControlEnvironment


def check(task: str) -> None:
    known = [f"dmc:{domain}-{name}" for domain, name in _suite().ALL_TASKS]
    if task not in known:
        raise unknown_name("task", task, known)
    if task.startswith("dmc:lqr-"):
        raise InputError(
            f"{task} has no time limit and no real bounds on its actions, so that an evaluation "
            "would never end. Choose another task."
        )


def defaults(task: str) -> dict[str, Any]:
    return {}


def _suite() -> ModuleType:
    logging.getLogger("absl").setLevel(logging.ERROR)
    with explaining_failure(), chosen_backend():
        return import_extra("dm_control.suite", "control")


def _flatten(observation: dict[str, Any]) -> np.ndarray:
    return np.concatenate(list(observation.values()), axis=None, dtype=np.float32)
