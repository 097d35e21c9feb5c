"""Replacing single hidden units, as ReDo and continual backprop do."""

from itertools import pairwise

import jax
import jax.numpy as jnp

from primacy.deep.agents.agent import Agent, AgentState
from primacy.deep.learner import Learner, LearnerState
from primacy.errors import InputError
from primacy.progress import log
from primacy.resets.jax.trees import Tree, by_name, name_of
from primacy.resets.reset import layer_of, within

Masks = dict[str, jax.Array]


def hidden_widths(learner: Learner, state: LearnerState, method: str) -> dict[str, int]:
    """The layers whose units can be replaced. No hidden layer is passed over in silence."""
    outputs = jax.eval_shape(lambda s: learner.activations(s, jax.random.key(0), 2), state)
    widths = {layer: x.shape[-1] for layer, x in outputs.items()}
    for layer, width in widths.items():
        readers(learner.agent, by_name(state.agent.parameters), layer, width)
    inner = dict.fromkeys(layer for network in learner.agent.networks for layer in network[:-1])
    if others := [layer for layer in inner if not any(within(name, layer) for name in widths)]:
        log.info(
            "%s leaves alone what has no ReLU units of its own: %s.", method, ", ".join(others)
        )
    return widths


def readers(agent: Agent, arrays: Masks, layer: str, units: int) -> list[str]:
    """The weights that read a layer's units: the next layer's, or the rest of its block's."""
    weights = [name for name, array in arrays.items() if array.ndim > 1]
    own = [name for name in weights if within(name, layer)]
    following = {b for network in agent.networks for a, b in pairwise(network) if a == layer}
    found = [name for name in weights if any(within(name, other) for other in following)]
    in_block = not following and any(layer_of(layer) in network for network in agent.networks)
    if in_block:
        found = [name for name in weights if within(name, layer_of(layer)) and name not in own]
    plain = all(layer_of(name) == layer and arrays[name].shape[-1] == units for name in own)
    # Where a block is larger than a pair, its names do not tell which layer reads this one.
    clear = len({layer_of(name) for name in found}) == 1 or not in_block
    if not (own and found and plain and clear) or any(arrays[n].shape[-2] % units for n in found):
        raise InputError(
            f"Cannot replace units of {layer}. Name each entry of `activations` after the one "
            "layer that makes it, and list that layer and its reader in `networks`. Weights must "
            "have the shape (..., inputs, outputs)."
        )
    return found


def replace_units(
    agent: Agent, state: AgentState, fresh: Tree, chosen: Masks
) -> tuple[AgentState, jax.Array]:
    """Redraw the chosen units' inputs, zero their outputs, and count them.

    The moments of those weights are zeroed. Step counts and targets are kept.
    """
    arrays, drawn = by_name(state.parameters), by_name(fresh)
    incoming: Masks = {}
    outgoing: Masks = {}
    for layer, mask in chosen.items():
        incoming |= {name: mask for name in arrays if within(name, layer)}
        outgoing |= {n: by_input(mask, arrays[n]) for n in readers(agent, arrays, layer, len(mask))}

    def renew(path: Tree, old: jax.Array) -> jax.Array:
        name = name_of(path)
        redrawn = jnp.where(incoming.get(name, False), drawn[name], old)
        return jnp.where(outgoing.get(name, False), 0, redrawn)

    def clear(path: Tree, _: jax.Array, moments: Tree) -> Tree:
        mask = incoming.get(name_of(path), False) | outgoing.get(name_of(path), False)
        return jax.tree.map(lambda x: jnp.where(mask, 0, x) if x.ndim else x, moments)

    parameters = jax.tree.map_with_path(renew, state.parameters)
    optimizer = jax.tree.map_with_path(clear, state.parameters, state.optimizer)
    units = sum((mask.sum() for mask in chosen.values()), jnp.int32(0))
    return state._replace(parameters=parameters, optimizer=optimizer), units


def by_input(per_unit: jax.Array, weight: jax.Array) -> jax.Array:
    """A column with a value for each input. A flattened image repeats its channels."""
    return jnp.resize(per_unit, (weight.shape[-2], 1))
