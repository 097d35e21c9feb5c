"""The training loop's one extension point."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import jax

from primacy.deep.learner import Learner, LearnerState


@dataclass(frozen=True, kw_only=True)
class Clock:
    """Where a run stands.

    Attributes:
        updates: Those that the replay ratio has called for.
        episodes: The training episodes that have ended.
        last_end, last_return: The step at which the last of them ended, and its return.
    """

    decisions: int = 0
    step: int = 0
    updates: int = 0
    finished: bool = False
    episodes: int = 0
    last_end: int = 0
    last_return: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Moment:
    """What an intervention sees when it is applied.

    Attributes:
        key: Random numbers for this intervention at this step. Nothing else uses them.
        record: `record(table, column=value, ...)` adds a row to the run's `TABLE.csv`.
    """

    learner: Learner
    state: LearnerState
    clock: Clock
    key: jax.Array
    record: Callable[..., None]

    def note(self, event: str, detail: str) -> None:
        """Add a row to the run's `events.csv`."""
        self.record("events", event=event, detail=detail)


class Intervention(Protocol):
    """Something done to a learner between compiled steps, after any evaluation of that step.

    Its memory is a tree of arrays and numbers, and is saved in checkpoints. The loop applies it
    again and again while it is due, so long work goes in parts that a signal can come between.

    It may also have a method `stand_in(memory)`. While that gives an `AgentState` and not None,
    this agent chooses the training actions. The learner's own is still trained and evaluated.
    """

    def init(self, learner: Learner, state: LearnerState) -> Any:
        """The memory at the start. It must hold copies, not arrays of `state`."""

    def due(self, clock: Clock, memory: Any) -> bool:
        """Asked after every decision, so it must be cheap."""

    def apply(self, moment: Moment, memory: Any) -> tuple[LearnerState, Any]:
        """The learner's new state, and the new memory."""
