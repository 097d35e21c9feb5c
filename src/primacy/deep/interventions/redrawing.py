"""What all kinds of reset share: redrawing an agent, training a second one, and handing over."""

import jax

from primacy.deep.agents.agent import AgentState, with_data_statistics
from primacy.deep.interventions.intervention import Clock, Moment
from primacy.deep.learner import Learner, LearnerState
from primacy.errors import InputError
from primacy.resets.jax.optimizers import restart
from primacy.resets.jax.trees import blend, parameter_names
from primacy.resets.reset import Reset, layer_of

UPDATES_AT_A_TIME = 500  # Few enough that a signal is soon answered.


def resets_by(reset: Reset, clock: Clock) -> int:
    return reset.count(clock.step if reset.unit == "steps" else clock.updates)


def selection(reset: Reset, learner: Learner, agent: AgentState) -> dict[str, float]:
    """The strength for each of the agent's arrays that `reset` selects."""
    if reset.last_layers and not learner.agent.networks:
        raise InputError("To reset last layers, the agent must list its layers in `networks`.")
    strengths = reset.select(parameter_names(agent.parameters), learner.agent.networks)
    if not reset.keep_optimizer:  # An optimiser that cannot restart in part fails now.
        restart(agent.parameters, agent.optimizer, agent.optimizer, strengths)
    return strengths


def redraw(
    old: AgentState, fresh: AgentState, strengths: dict[str, float], keep_optimizer: bool = False
) -> AgentState:
    """The named weights, their targets, statistics and optimiser state change, and nothing else."""
    restarted = {} if keep_optimizer else strengths
    by_layer = {layer_of(name): strength for name, strength in strengths.items()}
    running = {name: by_layer.get(layer_of(name), 0) for name in parameter_names(old.statistics)}
    return AgentState(
        parameters=blend(old.parameters, fresh.parameters, strengths),
        targets=blend(old.targets, fresh.targets, strengths),
        optimizer=restart(old.parameters, old.optimizer, fresh.optimizer, restarted),
        statistics=blend(old.statistics, fresh.statistics, running),
    )


def redrawn(reset: Reset, moment: Moment) -> AgentState:
    """The learner's agent after `reset`, in arrays of its own."""
    learner, agent = moment.learner, moment.state.agent
    strengths = selection(reset, learner, agent)
    drawn = redraw(agent, learner.draw(moment.key), strengths, reset.keep_optimizer)
    return jax.tree.map(jax.numpy.copy, drawn)


def hand_over(moment: Moment, agent: AgentState, episodes: int) -> LearnerState:
    """Make `agent` the learner's, and score both agents on so many episodes."""
    agent = with_data_statistics(agent, moment.state.agent)
    if episodes:
        before, after = (moment.evaluate(each, episodes) for each in (moment.state.agent, agent))
        moment.record("reset_evaluations", before=before, after=after)
    return moment.state._replace(agent=agent)


def train_other(
    learner: Learner, state: LearnerState, other: AgentState, updates: int
) -> tuple[LearnerState, AgentState]:
    """The state, whose count of updates includes these, and the other agent after them.

    The arrays of `other` are reused, so it must share none with the state's own agent.
    """
    after, _ = learner.learn(
        state._replace(agent=with_data_statistics(other, state.agent)), updates
    )
    after.updates.block_until_ready()
    return after._replace(agent=state.agent), after.agent
