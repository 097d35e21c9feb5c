"""Applying a `Reset` to an agent on its schedule."""

from dataclasses import dataclass

import jax

from primacy.deep.agents.agent import AgentState
from primacy.deep.interventions.intervention import Clock, Moment
from primacy.deep.learner import Learner, LearnerState
from primacy.resets.jax.optimizers import restart
from primacy.resets.jax.trees import blend, parameter_names
from primacy.resets.reset import Reset


@dataclass(frozen=True)
class Resetting:
    """Its memory is the number of resets so far. None fires at the very end of a run."""

    reset: Reset
    clear_buffer: bool = False

    def init(self, learner: Learner, state: LearnerState) -> int:
        selection(self.reset, learner, state.agent)  # An empty one fails now, not hours later.
        return 0

    def due(self, clock: Clock, memory: int) -> bool:
        return resets_by(self.reset, clock) > memory and not clock.finished

    def apply(self, moment: Moment, memory: int) -> tuple[LearnerState, int]:
        learner, state = moment.learner, moment.state
        strengths = selection(self.reset, learner, state.agent)
        agent = redraw(state.agent, learner.draw(moment.key), strengths, self.reset.keep_optimizer)
        replay = learner.empty_replay() if self.clear_buffer else state.replay
        total = len(jax.tree.leaves(agent.parameters))
        moment.note("reset", f"{len(strengths)} of {total} arrays")
        return state._replace(agent=agent, replay=replay), resets_by(self.reset, moment.clock)


def resets_by(reset: Reset, clock: Clock) -> int:
    return reset.count(clock.step if reset.unit == "steps" else clock.updates)


def selection(reset: Reset, learner: Learner, agent: AgentState) -> dict[str, float]:
    """The strength for each of the agent's arrays that `reset` selects."""
    return reset.select(parameter_names(agent.parameters), learner.agent.networks)


def redraw(
    old: AgentState, fresh: AgentState, strengths: dict[str, float], keep_optimizer: bool = False
) -> AgentState:
    """The named weights, their targets and their optimiser state change, and nothing else."""
    restarted = {} if keep_optimizer else strengths
    return AgentState(
        parameters=blend(old.parameters, fresh.parameters, strengths),
        targets=blend(old.targets, fresh.targets, strengths),
        optimizer=restart(old.parameters, old.optimizer, fresh.optimizer, restarted),
    )
