"""The endless series of episodes in which an agent trains."""

from enum import IntEnum
from typing import Any

import numpy as np

from primacy.deep.environments.environment import Environment, Transition


class Stream(IntEnum):
    """The independent uses of a run's seed outside the device."""

    TRAINING = 0
    WARMUP = 1
    EVALUATION = 2
    INTERVENTIONS = 3


def derived_seed(seed: int, stream: Stream, *place: int) -> int:
    """A seed that depends only on where it is used, so that no generator needs saving."""
    return int(np.random.SeedSequence(seed, spawn_key=(stream, *place)).generate_state(1)[0] >> 1)


class Episodes:
    """Starts the next episode when one ends.

    A snapshot is the current episode's number and its actions. Playing them again restores any
    deterministic simulator exactly, at any step, without touching its insides.
    """

    observation: np.ndarray

    def __init__(self, environment: Environment, seed: int) -> None:
        self._environment = environment
        self._seed = seed
        self.last_return = 0.0
        self._begin(0)

    def step(self, action: np.ndarray) -> Transition:
        outcome = self._environment.step(action)
        transition = Transition(
            self.observation,
            action,
            np.float32(outcome.reward),
            outcome.observation,
            np.bool_(outcome.terminal),
            np.bool_(outcome.over),
        )
        self._actions.append(action)
        self._return += outcome.reward
        self.observation = outcome.observation
        if outcome.over:
            self.last_return = self._return
            self._begin(self._number + 1)
        return transition

    def snapshot(self) -> dict[str, Any]:
        actions = np.array(self._actions)
        return {"number": self._number, "actions": actions, "observation": self.observation}

    def restore(self, number: np.ndarray, actions: np.ndarray, observation: np.ndarray) -> bool:
        """Whether the simulator came back to where it was. If not, a new episode has begun."""
        self._begin(int(number))
        for action in actions:
            self.step(np.asarray(action))
        if self._number == number and np.array_equal(self.observation, observation):
            return True
        self._begin(int(number) + 1)
        return False

    def _begin(self, number: int) -> None:
        self._number = number
        self._actions: list[np.ndarray] = []
        self._return = 0.0
        seed = derived_seed(self._seed, Stream.TRAINING, number)
        self.observation = self._environment.start(seed)
