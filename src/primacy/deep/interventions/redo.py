"""ReDo (Sokar et al. 2023): recycling the units that have fallen dormant."""

from dataclasses import dataclass
from functools import partial

import jax

from primacy.deep.agents.agent import AgentState
from primacy.deep.interventions.intervention import Clock, Intervention, Moment
from primacy.deep.interventions.units import hidden_widths, replace_units
from primacy.deep.learner import Learner, LearnerState
from primacy.deep.settings.fields import setting
from primacy.deep.settings.settings import Settings
from primacy.resets.jax.diagnosing import mean_activity
from primacy.resets.jax.trees import Tree
from primacy.resets.measures import unit_scores

_BATCH_SIZE = 256


@dataclass(frozen=True)
class ReDo(Intervention):
    """Dormant units get new incoming weights and zero outgoing ones (Sokar et al. 2023).

    A unit is dormant if its mean activity is at most `redo_threshold` of its layer's. As in the
    authors' code, Adam's moments for those weights are zeroed, and step counts and targets stay. It
    covers each layer that feeds a ReLU and one next layer, so neither a residual stream nor SPR's
    transition model. Its memory is the number of periods gone by.
    """

    redo_every_updates: int | None = setting(None, "ReDo: recycle dormant units this often.", 1)
    redo_threshold: float = setting(0.1, "ReDo: the highest score of a dormant unit.", 0, below=1)

    def build(self, settings: Settings) -> Intervention | None:
        return self if self.redo_every_updates else None

    def idle_until(self, settings: Settings) -> None:
        return None

    def init(self, learner: Learner, state: LearnerState) -> int:
        hidden_widths(learner, state, "ReDo")
        return 0

    def due(self, clock: Clock, memory: int) -> bool:
        return clock.updates // (self.redo_every_updates or 1) > memory and not clock.finished

    def apply(self, moment: Moment, memory: int) -> tuple[LearnerState, int]:
        learner, state = moment.learner, moment.state
        fresh = learner.draw(moment.key).parameters
        agent, units = _recycle_dormant(learner, state, fresh, moment.key, self.redo_threshold)
        moment.note("redo", f"{int(units)} units")
        return state._replace(agent=agent), moment.clock.updates // (self.redo_every_updates or 1)


@partial(jax.jit, static_argnums=0)
def _recycle_dormant(
    learner: Learner, state: LearnerState, fresh: Tree, key: jax.Array, threshold: float
) -> tuple[AgentState, jax.Array]:
    outputs = learner.activations(state, jax.random.fold_in(key, 1), _BATCH_SIZE)
    dormant = {layer: unit_scores(mean_activity(x)) <= threshold for layer, x in outputs.items()}
    return replace_units(learner.agent, state.agent, fresh, dormant)
