"""L2 towards the initial weights (Kumar et al. 2023), decoupled from the loss as in AdamW."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp

from primacy.deep.agents.agent import Parameters
from primacy.deep.interventions.intervention import Clock, Moment
from primacy.deep.learner import Learner, LearnerState

_UPDATES_BETWEEN_PULLS = 100


class Anchor(NamedTuple):
    initial: Parameters
    pulled_at: int


@dataclass(frozen=True)
class Anchoring:
    """θ ← θ₀ + (1 - rate)^k (θ - θ₀) after k updates. A scalar, like the temperature, is free."""

    rate: float

    def init(self, learner: Learner, state: LearnerState) -> Anchor:
        return Anchor(jax.tree.map(jnp.copy, state.agent.parameters), 0)

    def due(self, clock: Clock, memory: Anchor) -> bool:
        return clock.updates - memory.pulled_at >= _UPDATES_BETWEEN_PULLS and not clock.finished

    def apply(self, moment: Moment, memory: Anchor) -> tuple[LearnerState, Anchor]:
        agent, updates = moment.state.agent, moment.clock.updates
        share = 1 - (1 - self.rate) ** (updates - memory.pulled_at)
        pulled = agent._replace(parameters=_pull(agent.parameters, memory.initial, share))
        return moment.state._replace(agent=pulled), Anchor(memory.initial, updates)


@jax.jit
def _pull(parameters: Parameters, initial: Parameters, share: float) -> Parameters:
    return jax.tree.map(lambda x, x0: x + share * (x0 - x) if x.ndim else x, parameters, initial)
