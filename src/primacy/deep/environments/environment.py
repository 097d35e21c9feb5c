"""What the training loop asks of a simulator."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from primacy.errors import InputError, PrimacyError


class NotFiniteError(PrimacyError):
    """The message says which of the simulator's numbers is not finite."""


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
        reward: What the learner gets, summed over the repeats of the action.
        terminal: No value follows. A time limit is not terminal; a lost Atari life is.
        over: The episode has ended, for any reason.
        score: The reward before any wrapper has normalised it, which returns add up.
        success: Whether the task says that its goal is met, if it says.
    """

    observation: np.ndarray
    reward: float
    terminal: bool
    over: bool
    score: float
    success: Any = None


class Transition(NamedTuple):
    """One decision, as it goes to the replay buffer."""

    observation: Any
    action: Any
    reward: Any
    next_observation: Any
    terminal: Any
    over: Any


class Normalizer(NamedTuple):
    """What a policy does to an observation in place of the task's wrappers.

    Attributes:
        steps: Functions of an observation, in order. The first takes one of `shape`.
        incomplete: Some statistics could not be taken out of their wrapper.
        check_first: It refuses a first observation that has been normalised already.
    """

    steps: tuple[Callable[[Any], Any], ...] = ()
    shape: tuple[int, ...] | None = None
    incomplete: bool = False
    check_first: Callable[[Any], None] | None = None

    def __call__(self, observation: Any) -> Any:
        return reduce(lambda x, step: step(x), self.steps, observation)


class Environment(ABC):
    """An episode depends only on its seed and its actions, which is how checkpoints restore it.

    Attributes:
        seconds_per_decision: Simulated time, which sets the pace of a video.
        drawing_bytes: The memory of its camera, which all simulators of a process share.
    """

    spaces: Spaces
    seconds_per_decision: float
    drawing_bytes = 0

    @abstractmethod
    def start(self, seed: int) -> np.ndarray:
        """Begin an episode, and return its first observation."""

    @abstractmethod
    def step(self, action: np.ndarray) -> Outcome: ...

    @abstractmethod
    def render(self) -> np.ndarray:
        """A colour picture for people, (height, width, 3) in bytes."""

    @abstractmethod
    def observe(self, observation: Any, first: bool = False) -> np.ndarray:
        """What the agent sees, from an observation in the simulator's own form."""

    @abstractmethod
    def control(self, action: Any) -> Any:
        """An agent's action in the simulator's own form. It also works on JAX's arrays."""

    def camera(self, side: int, shadows: bool) -> Callable[[np.ndarray], np.ndarray]:
        """Prepare to be learned from pixels. The result gives the picture for an observation."""
        raise InputError("This task has no camera. Use a control-suite or a Gymnasium task.")

    def as_picture(self, observation: Any) -> np.ndarray:
        """The bytes of a picture that a user has taken from the simulator."""
        return np.asarray(observation)

    def examine(self) -> None:  # noqa: B027
        """Before training, find out what it carries from one episode to the next."""

    def statistics(self) -> dict[str, np.ndarray]:
        """The running statistics by which it normalises. They outlast an episode."""
        return {}

    def load_statistics(self, arrays: Mapping[str, np.ndarray], frozen: bool) -> None:  # noqa: B027
        """Go on from these, or if `frozen`, keep them as they are."""

    def take_out_normalizer(self, arrays: Mapping[str, np.ndarray]) -> Normalizer:
        """Load and freeze these statistics, and hand a policy those that it can apply itself."""
        return Normalizer()

    def as_gymnasium(self) -> Any:
        self.close()
        raise InputError("This is no Gymnasium task. Make the simulator with its own library.")

    def close(self) -> None:  # noqa: B027
        """Release the simulator. `observe` and `control` still work."""


def from_unit_range(action: Any, low: np.ndarray, high: np.ndarray) -> Any:
    """Map an action in [-1, 1] linearly onto a task's bounds."""
    return (low + (action + 1.0) * (high - low) / 2).clip(low, high)
