"""The endless series of episodes in which an agent trains."""

from collections.abc import Iterator
from contextlib import contextmanager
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

    A snapshot is the current episode's number, its actions, and the statistics with which it began.
    Playing them again restores any deterministic simulator exactly, without touching its insides.
    """

    observation: np.ndarray

    def __init__(self, environment: Environment, seed: int) -> None:
        self.environment = environment
        self._seed = seed
        self.last_return = 0.0
        self.repeatable = True
        self._begin(0)

    def step(self, action: np.ndarray) -> Transition:
        outcome = self.environment.step(action)
        transition = Transition(
            self.observation,
            action,
            np.float32(outcome.reward),
            outcome.observation,
            np.bool_(outcome.terminal),
            np.bool_(outcome.over),
        )
        self._actions.append(action)
        self._return += outcome.score
        self.observation = outcome.observation
        if outcome.over:
            self.last_return = self._return
            self._begin(self._number + 1)
        return transition

    def snapshot(self) -> dict[str, Any]:
        where = {"number": self._number, "actions": np.array(self._actions)}
        return where | {"observation": self.observation} | self._statistics

    def restore(
        self, number: Any, actions: np.ndarray, observation: np.ndarray, **statistics: np.ndarray
    ) -> None:
        """A simulator that does not come back is no longer `repeatable`, and starts an episode."""
        self.environment.load_statistics(statistics, frozen=False)
        if self.repeatable:
            self._begin(int(number))
            for action in actions:
                self.step(np.asarray(action))
            same = self._number == number and np.array_equal(self.observation, observation)
            self.repeatable = bool(same)
        if not self.repeatable:
            self._begin(int(number) + 1)

    @contextmanager
    def lent(self) -> Iterator[Environment]:
        """The simulator, for other episodes. Afterwards it is restored."""
        snapshot = self.snapshot()
        self.environment.load_statistics(self.environment.statistics(), frozen=True)
        try:
            yield self.environment
        finally:
            self.restore(**snapshot)

    @property
    def is_starting(self) -> bool:
        return not self._actions

    def _begin(self, number: int) -> None:
        self._number = number
        self._actions: list[np.ndarray] = []
        self._return, self._statistics = 0.0, self.environment.statistics()
        seed = derived_seed(self._seed, Stream.TRAINING, number)
        self.observation = self.environment.start(seed)
