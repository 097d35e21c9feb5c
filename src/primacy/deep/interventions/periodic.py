"""Applying a `Reset` to an agent on its schedule."""

from dataclasses import dataclass, replace
from functools import cached_property

import jax

from primacy.deep.interventions.intervention import Clock, Intervention, Moment
from primacy.deep.interventions.redrawing import hand_over, redrawn, resets_by, selection
from primacy.deep.learner import Learner, LearnerState
from primacy.resets.reset import Reset


@dataclass(frozen=True)
class PeriodicReset(Intervention):
    """Its memory is the number of reset times that have passed. None fires at the end of a run.

    Times beyond the limit count too, so that a run that is extended with a higher limit does not
    make up for them.
    """

    reset: Reset
    clear_buffer: bool = False
    eval_episodes: int = 0

    def init(self, learner: Learner, state: LearnerState) -> int:
        selection(self.reset, learner, state.agent)  # An empty one fails now, not hours later.
        return 0

    def due(self, clock: Clock, memory: int) -> bool:
        return resets_by(self._unlimited, clock) > memory and not clock.finished

    def apply(self, moment: Moment, memory: int) -> tuple[LearnerState, int]:
        passed = resets_by(self._unlimited, moment.clock)
        if self.reset.limit and memory >= self.reset.limit:
            return moment.state, passed
        state = hand_over(moment, redrawn(self.reset, moment), self.eval_episodes)
        if self.clear_buffer:
            state = state._replace(replay=moment.learner.empty_replay())
        chosen = len(selection(self.reset, moment.learner, state.agent))
        moment.note("reset", f"{chosen} of {len(jax.tree.leaves(state.agent.parameters))} arrays")
        return state, passed

    @cached_property
    def _unlimited(self) -> Reset:
        return replace(self.reset, limit=None)
