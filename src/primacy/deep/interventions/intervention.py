"""The training loop's one extension point."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax

from primacy.deep.agents.agent import AgentState, with_data_statistics
from primacy.deep.learner import Learner, LearnerState
from primacy.deep.settings.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Clock:
    """Where a run stands.

    Attributes:
        updates: Those that the replay ratio has called for.
        episodes: The training episodes that have ended.
        last_end, last_return: The step at which the last of them ended, and its return.
        resets: The events `reset` and `handover` so far.
    """

    decisions: int = 0
    step: int = 0
    updates: int = 0
    finished: bool = False
    episodes: int = 0
    last_end: int = 0
    last_return: float = 0.0
    resets: int = 0


@dataclass(frozen=True, kw_only=True)
class Moment:
    """What an intervention sees when it is applied.

    Attributes:
        state: Its `agent` has the `parameters`, `targets`, `optimizer` and `statistics`.
        key: Random numbers for this intervention at this step. Nothing else uses them.
        record: `record(table, column=value, ...)` adds a row to the run's `TABLE.csv`.
        evaluate: `evaluate(agent, episodes)` is a mean return. All agents meet the same episodes.
    """

    learner: Learner
    state: LearnerState
    clock: Clock
    key: jax.Array
    record: Callable[..., None]
    evaluate: Callable[[AgentState, int], float] = lambda agent, episodes: float("nan")

    def note(self, event: str, detail: str) -> None:
        """Add a row to the run's `events.csv`. Reports mark the event `reset`."""
        self.record("events", event=event, detail=detail)

    def fresh_agent(self) -> AgentState:
        """A newly drawn agent, with the statistics that the run has collected about its data."""
        return with_data_statistics(self.learner.draw(self.key), self.state.agent)

    def activations(self, samples: int = 256) -> dict[str, jax.Array]:
        """Each hidden layer's output on samples from the buffer, with units on the last axis."""
        return self.learner.activations(self.state, jax.random.fold_in(self.key, 1), samples)


class InterventionSettings(ABC):
    """The settings of an intervention, as the fields of a frozen dataclass."""

    @abstractmethod
    def build(self, settings: Settings) -> "Intervention | None":
        """What to apply, or None if it is off."""

    def check(self, settings: Settings) -> None:  # noqa: B027
        """Raise an `InputError` if the settings cannot work together."""

    def idle_until(self, settings: Settings) -> int | None:
        """The step up to which a run is the same without it, and so can share its start.

        None says that it acts early, but never on a run's end, so that a shared start includes it.
        """
        return 0

    def unlabelled(self, settings: Settings) -> list[str]:
        """Those of its settings that the run's label should not mention."""
        return []

    def warnings(self, settings: Settings) -> list[str]:
        """What to tell the user when training starts."""
        return []


class Intervention(InterventionSettings):
    """Something done to a learner between compiled steps, after any evaluation of that step.

    Subclass it with a frozen dataclass, whose fields are its settings. Its memory is a tree of
    arrays and numbers, and is saved in checkpoints. The loop applies it again and again while it
    is due, so long work goes in parts that a signal can come between.

    Yours apply after ours, in the order given.
    """

    @abstractmethod
    def init(self, learner: Learner, state: LearnerState) -> Any:
        """The memory at the start. It must hold copies, not arrays of `state`."""

    @abstractmethod
    def due(self, clock: Clock, memory: Any) -> bool:
        """Asked after every decision, so it must be cheap."""

    @abstractmethod
    def apply(self, moment: Moment, memory: Any) -> tuple[LearnerState, Any]:
        """The learner's new state, and the new memory."""

    def behaviour_agent(self, memory: Any) -> AgentState | None:
        """Another agent to choose the training actions, in place of the learner's own."""
        return None

    def build(self, settings: Settings) -> "Intervention | None":
        """What to apply: by default, this intervention. None turns it off."""
        return self
