"""What the training loop asks of a simulator."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np


@dataclass(frozen=True)
class Spaces:
    """Shapes of a task. Continuous actions lie in [-1, 1], and discrete ones count from 0.

    Attributes:
        time_limit: The fewest decisions after which a time limit can end an episode.
    """

    observation_shape: tuple[int, ...]
    actions: int
    discrete: bool = False
    time_limit: int = 1

    def random_action(self, generator: np.random.Generator) -> np.ndarray:
        if self.discrete:
            return np.asarray(generator.integers(self.actions), np.int32)
        return generator.uniform(-1, 1, self.actions).astype(np.float32)


class Outcome(NamedTuple):
    """The result of one decision.

    Attributes:
        observation: The real next observation, also at the end of an episode.
        reward: The raw reward, summed over the repeats of the action.
        terminal: No value follows. A time limit is not terminal; a lost Atari life is.
        over: The episode has ended, for any reason.
    """

    observation: np.ndarray
    reward: float
    terminal: bool
    over: bool


class Transition(NamedTuple):
    """One decision, as it goes to the replay buffer."""

    observation: Any
    action: Any
    reward: Any
    next_observation: Any
    terminal: Any
    over: Any


class Environment(Protocol):
    """An episode depends only on its seed and its actions, which is how checkpoints restore it."""

    @property
    def spaces(self) -> Spaces: ...

    @property
    def seconds_per_decision(self) -> float:
        """Simulated time, which sets the pace of a video."""

    def start(self, seed: int) -> np.ndarray:
        """Begin an episode, and return its first observation."""

    def step(self, action: np.ndarray) -> Outcome: ...

    def render(self) -> np.ndarray:
        """A colour picture for people, (height, width, 3) in bytes."""


def from_unit_range(action: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Map an action in [-1, 1] linearly onto a task's bounds."""
    return np.minimum(np.maximum(low + (action + 1.0) * (high - low) / 2, low), high)
