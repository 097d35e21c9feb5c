"""The DeepMind Control Suite, from its camera."""

import math

import numpy as np

from primacy.deep.environments.control import SHORTEST_EPISODE, ControlEnvironment
from primacy.deep.environments.environment import Outcome, Spaces
from primacy.deep.environments.rendering import require_rendering

STACK = 3
_LUMINANCE = np.array([299, 587, 114], np.uint32)  # Thousandths of red, green and blue.


class CameraEnvironment:
    """Observations are the last three grey frames. At the start, the first one fills all three."""

    def __init__(self, name: str, action_repeat: int, side: int, shadows: bool) -> None:
        self._task = ControlEnvironment(name, action_repeat)
        require_rendering()
        if not shadows:
            self._task.draw_plainly()
        self._side, limit = side, math.ceil(SHORTEST_EPISODE / action_repeat)
        self.spaces = Spaces((side, side, STACK), self._task.spaces.actions, time_limit=limit)
        self.seconds_per_decision = self._task.seconds_per_decision

    def start(self, seed: int) -> np.ndarray:
        self._task.start(seed)
        self._stack = self._frame().repeat(STACK, axis=-1)
        return self._stack

    def step(self, action: np.ndarray) -> Outcome:
        outcome = self._task.step(action)
        self._stack = np.concatenate([self._stack[..., 1:], self._frame()], axis=-1)
        return outcome._replace(observation=self._stack)

    def render(self) -> np.ndarray:
        return self._task.render()

    def _frame(self) -> np.ndarray:
        return grey(self._task.render(self._side, self._side))[..., None]


def grey(picture: np.ndarray) -> np.ndarray:
    """0.299 R + 0.587 G + 0.114 B, truncated to a byte."""
    return (picture @ _LUMINANCE // 1000).astype(np.uint8)
