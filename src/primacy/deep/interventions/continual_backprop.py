"""Continual backprop (Dohare et al. 2024): steadily replacing the least useful mature units."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp

from primacy.deep.agents.agent import AgentState
from primacy.deep.interventions.intervention import Clock, Intervention, Moment
from primacy.deep.interventions.units import by_input, hidden_widths, readers, replace_units
from primacy.deep.learner import Learner, LearnerState
from primacy.deep.settings.fields import setting
from primacy.resets.jax.diagnosing import mean_activity
from primacy.resets.jax.trees import Tree, by_name, name_of
from primacy.resets.reset import layer_of

_DECAY = 0.99  # Of the running means, for each update.


class Units(NamedTuple):
    """One layer's running means and ages by unit, and the replacements that it has earned."""

    utility: jax.Array
    output: jax.Array
    age: jax.Array
    owed: jax.Array


class Memory(NamedTuple):
    layers: dict[str, Units]
    updates: int = 0
    resets: int = 0


@dataclass(frozen=True)
class ContinualBackprop(Intervention):
    """Dohare et al. (2024), applied to `cbp_every_updates` updates at a time.

    A unit's utility is a running mean of its mean activity times its mean absolute outgoing weight.
    The least useful mature units get new incoming weights and zero outgoing ones, and the next
    layer's bias takes over their mean output. Targets stay, and a reset restarts all ages.

    The authors' code measures on every update's batch. Ours takes 256 samples, and compounds the
    decay and the rate over the period. Theirs also restarts Adam's step count for each replaced
    weight. Ours only zeroes the moments, so a new unit's first steps are several times too long.
    """

    cbp_rate: float = setting(
        1e-4, "Share of the mature units replaced in an update.", high=1, above=0
    )
    cbp_maturity: int = setting(10_000, "Updates for which a new unit is spared.", 0)
    cbp_every_updates: int = setting(100, "Updates between two measurements of utility.", 1)

    def init(self, learner: Learner, state: LearnerState) -> Memory:
        widths = hidden_widths(learner, state, "Continual backprop")
        return Memory(
            {
                layer: Units(jnp.zeros(n), jnp.zeros(n), jnp.zeros(n, jnp.int32), jnp.float32(0))
                for layer, n in widths.items()
            }
        )

    def due(self, clock: Clock, memory: Memory) -> bool:
        return clock.updates - memory.updates >= self.cbp_every_updates and not clock.finished

    def apply(self, moment: Moment, memory: Memory) -> tuple[LearnerState, Memory]:
        learner, clock, layers = moment.learner, moment.clock, memory.layers
        if clock.resets != memory.resets:  # What was known of the units no longer holds.
            layers = jax.tree.map(jnp.zeros_like, layers)
        fresh, updates = learner.draw(moment.key).parameters, clock.updates - memory.updates
        agent, layers, replaced = self.step(
            learner, moment.state.agent, fresh, moment.activations(), layers, updates
        )
        if replaced:
            moment.record("replacements", units=int(replaced))
        return moment.state._replace(agent=agent), Memory(layers, clock.updates, clock.resets)

    @partial(jax.jit, static_argnums=(0, 1))
    def step(
        self,
        learner: Learner,
        agent: AgentState,
        fresh: Tree,
        activations: dict[str, jax.Array],
        layers: dict[str, Units],
        updates: jax.Array,
    ) -> tuple[AgentState, dict[str, Units], jax.Array]:
        """Age the units by so many updates, and replace those that are due."""
        arrays, chosen, aged = by_name(agent.parameters), {}, {}
        shifts: dict[str, jax.Array] = {}
        for layer, outputs in activations.items():
            names = readers(learner.agent, arrays, layer, outputs.shape[-1])
            weights = {layer_of(name): arrays[name] for name in reversed(names)}  # Not their noise.
            units = self._aged(layers[layer], outputs, list(weights.values()), updates)
            chosen[layer] = mask = self._least_useful(units)
            lost = jnp.where(mask, units.output / (1 - _DECAY**units.age), 0)
            for reader, weight in weights.items():  # Its bias takes over their mean output.
                shift = (by_input(lost, weight) * weight).reshape(-1, weight.shape[-1]).sum(axis=0)
                shifts[f"{reader}.bias"] = shift
            kept = (jnp.where(mask, 0, x) for x in units[:3])
            aged[layer] = Units(*kept, units.owed % 1)  # type: ignore[call-arg]
        shifted = jax.tree.map_with_path(
            lambda p, x: x + shifts.get(name_of(p), 0), agent.parameters
        )
        agent, count = replace_units(
            learner.agent, agent._replace(parameters=shifted), fresh, chosen
        )
        return agent, aged, count

    def _aged(
        self, units: Units, outputs: jax.Array, weights: list[jax.Array], updates: jax.Array
    ) -> Units:
        """u ← η u + (1 - η) mean|h| mean|outgoing weight|, with η = 0.99 for each update."""
        width, kept = outputs.shape[-1], _DECAY**updates
        sizes = [jnp.abs(w).reshape(-1, width, w.shape[-1]).mean(axis=(0, 2)) for w in weights]
        utility = mean_activity(outputs) * sum(sizes) / len(sizes)
        mature_updates = jnp.clip(units.age + updates - self.cbp_maturity, 0, updates).sum()
        return Units(
            kept * units.utility + (1 - kept) * utility,
            kept * units.output + (1 - kept) * outputs.reshape(-1, width).mean(axis=0),
            units.age + updates,
            units.owed + self.cbp_rate * mature_updates,
        )

    def _least_useful(self, units: Units) -> jax.Array:
        mature = units.age > self.cbp_maturity
        utility = jnp.where(mature, units.utility / (1 - _DECAY**units.age), jnp.inf)
        return mature & (utility.argsort().argsort() < jnp.floor(units.owed))
