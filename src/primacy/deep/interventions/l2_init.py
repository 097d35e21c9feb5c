"""L2 towards the initial weights (Kumar et al. 2023), decoupled from the loss as in AdamW."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp

from primacy.deep.agents.agent import Parameters
from primacy.deep.interventions.intervention import Clock, Intervention, Moment
from primacy.deep.learner import Learner, LearnerState
from primacy.deep.settings.fields import setting
from primacy.deep.settings.settings import Settings

_UPDATES_BETWEEN_PULLS = 100


class InitialWeights(NamedTuple):
    initial: Parameters
    pulled_at: int


@dataclass(frozen=True)
class L2Init(Intervention):
    """θ ← θ₀ + (1 - rate)^k (θ - θ₀) after k updates. A scalar, like the temperature, is free.

    It is applied every 100 updates, and not during priming. Kumar et al. (2023) add the penalty to
    the loss. Ours is decoupled, as in AdamW, so their coefficients do not carry over.
    """

    l2_init_rate: float = setting(
        0.0, "Share of the way back to the initial weights that each update goes.", 0, below=1
    )

    def build(self, settings: Settings) -> Intervention | None:
        return self if self.l2_init_rate else None

    def idle_until(self, settings: Settings) -> None:
        return None

    def init(self, learner: Learner, state: LearnerState) -> InitialWeights:
        return InitialWeights(jax.tree.map(jnp.copy, state.agent.parameters), 0)

    def due(self, clock: Clock, memory: InitialWeights) -> bool:
        return clock.updates - memory.pulled_at >= _UPDATES_BETWEEN_PULLS and not clock.finished

    def apply(self, moment: Moment, memory: InitialWeights) -> tuple[LearnerState, InitialWeights]:
        agent, updates = moment.state.agent, moment.clock.updates
        share = 1 - (1 - self.l2_init_rate) ** (updates - memory.pulled_at)
        pulled = agent._replace(parameters=_pull(agent.parameters, memory.initial, share))
        return moment.state._replace(agent=pulled), InitialWeights(memory.initial, updates)


@jax.jit
def _pull(parameters: Parameters, initial: Parameters, share: float) -> Parameters:
    return jax.tree.map(lambda x, x0: x + share * (x0 - x) if x.ndim else x, parameters, initial)
