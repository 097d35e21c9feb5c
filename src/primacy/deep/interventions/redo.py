"""ReDo (Sokar et al. 2023): recycling the units that have fallen dormant."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import jax
import jax.numpy as jnp

from primacy.deep.agents.agent import Agent, AgentState
from primacy.deep.interventions.intervention import Clock, Intervention, Moment
from primacy.deep.learner import Learner, LearnerState
from primacy.deep.settings.fields import setting
from primacy.deep.settings.settings import Settings
from primacy.resets.jax.diagnosing import mean_activity
from primacy.resets.jax.trees import Tree, by_name, name_of
from primacy.resets.measures import unit_scores
from primacy.resets.reset import within

_BATCH_SIZE = 256

Masks = dict[str, jax.Array]


@dataclass(frozen=True)
class ReDo(Intervention):
    """Its memory is the number of periods gone by."""

    redo_every_updates: int | None = setting(None, "ReDo: recycle dormant units this often.", 1)
    redo_threshold: float = setting(0.1, "ReDo: the highest score of a dormant unit.", 0, below=1)

    def build(self, settings: Settings) -> Intervention | None:
        return self if self.redo_every_updates else None

    def idle_until(self, settings: Settings) -> None:
        return None

    def init(self, learner: Learner, state: LearnerState) -> int:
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
    return recycle(learner.agent, state.agent, fresh, dormant)


def recycle(
    agent: Agent, state: AgentState, fresh: Tree, dormant: Masks
) -> tuple[AgentState, jax.Array]:
    """Redraw the dormant units' inputs, zero their outputs, and count them.

    As published, the moments of those weights are zeroed, and step counts and targets are kept.
    """
    arrays, drawn = by_name(state.parameters), by_name(fresh)
    incoming: Masks = {}
    outgoing: Masks = {}
    units = jnp.int32(0)
    for layer, mask in dormant.items():
        if readers := _readers(agent, arrays, layer, len(mask)):
            incoming |= {name: mask for name in arrays if within(name, layer)}
            # A flattened image repeats its channels at every position.
            outgoing |= {n: jnp.resize(mask, arrays[n].shape[-2])[:, None] for n in readers}
            units += mask.sum()

    def renew(path: Tree, old: jax.Array) -> jax.Array:
        name = name_of(path)
        redrawn = jnp.where(incoming.get(name, False), drawn[name], old)
        return jnp.where(outgoing.get(name, False), 0, redrawn)

    def forget(path: Tree, _: jax.Array, moments: Tree) -> Tree:
        mask = incoming.get(name_of(path), False) | outgoing.get(name_of(path), False)
        return jax.tree.map(lambda x: jnp.where(mask, 0, x) if x.ndim else x, moments)

    parameters = jax.tree.map_with_path(renew, state.parameters)
    optimizer = jax.tree.map_with_path(forget, state.parameters, state.optimizer)
    return state._replace(parameters=parameters, optimizer=optimizer), units


def _readers(agent: Agent, arrays: Masks, layer: str, units: int) -> list[str]:
    """The weights that read a layer's units. A block of several layers is left alone."""
    following = {b for network in agent.networks for a, b in pairwise(network) if a == layer}
    weights = [name for name, array in arrays.items() if array.ndim > 1]
    readers = [name for name in weights if any(within(name, other) for other in following)]
    own = [name for name in weights if within(name, layer)]
    plain = all(name.rpartition(".")[0] == layer for name in own)
    return (
        readers if own and plain and all(arrays[n].shape[-2] % units == 0 for n in readers) else []
    )
