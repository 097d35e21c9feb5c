"""Twins in the manner of AltNet (Maheshwari et al. 2025): both learn, and they act in turns."""

from dataclasses import dataclass
from typing import NamedTuple

import jax

from primacy.deep.agents.agent import AgentState
from primacy.deep.interventions.intervention import Clock, Intervention, Moment
from primacy.deep.interventions.redrawing import (
    UPDATES_AT_A_TIME,
    hand_over,
    redrawn,
    resets_by,
    selection,
    train_other,
)
from primacy.deep.learner import Learner, LearnerState
from primacy.resets.reset import Reset


class Twin(NamedTuple):
    """The twin that is not acting, the run's updates that it has matched, and the turns so far."""

    agent: AgentState
    matched: int = 0
    turns: int = 0


@dataclass(frozen=True)
class Twins(Intervention):
    """When a reset falls due, the acting twin is reset and the other takes over."""

    reset: Reset
    eval_episodes: int = 0

    def init(self, learner: Learner, state: LearnerState) -> Twin:
        selection(self.reset, learner, state.agent)
        return Twin(learner.draw(jax.random.split(jax.random.wrap_key_data(state.key))[0]))

    def due(self, clock: Clock, memory: Twin) -> bool:
        behind = clock.updates - memory.matched >= UPDATES_AT_A_TIME
        return (behind or resets_by(self.reset, clock) > memory.turns) and not clock.finished

    def apply(self, moment: Moment, memory: Twin) -> tuple[LearnerState, Twin]:
        learner, state = moment.learner, moment.state
        if part := min(UPDATES_AT_A_TIME, moment.clock.updates - memory.matched):
            state, twin = train_other(learner, state, memory.agent, part)
            return state, memory._replace(agent=twin, matched=memory.matched + part)
        resting = Twin(
            redrawn(self.reset, moment), memory.matched, resets_by(self.reset, moment.clock)
        )
        moment.note("handover", "The twins changed places, as scheduled.")
        return hand_over(moment, memory.agent, self.eval_episodes), resting
