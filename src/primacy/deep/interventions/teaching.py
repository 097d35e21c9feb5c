"""Training a second agent from the run's replay buffer."""

from primacy.deep.agents.agent import AgentState
from primacy.deep.learner import Learner, LearnerState

UPDATES_AT_A_TIME = 500  # Few enough that a signal is soon answered.


def teach(
    learner: Learner, state: LearnerState, pupil: AgentState, updates: int
) -> tuple[LearnerState, AgentState]:
    """The state, whose count of updates includes these, and the pupil after them.

    The arrays of `pupil` are reused, so it must share none with the state's own agent.
    """
    taught, _ = learner.learn(state._replace(agent=pupil), updates)
    taught.updates.block_until_ready()
    return taught._replace(agent=state.agent), taught.agent
