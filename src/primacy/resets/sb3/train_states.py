"""SBX's Flax train states, seen as variables by collection, and their optimisers' restart."""

import functools
from collections.abc import Callable, Collection, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import optax

from primacy.errors import InputError
from primacy.resets.jax.optimizers import per_parameter, restart, restart_entries, restarted_owners
from primacy.resets.jax.trees import Tree


def variables(states: Mapping[str, Any]) -> Tree:
    """For each network, `params` and any `batch_stats`."""

    def own(state: Any) -> Tree:
        statistics = {"batch_stats": state.batch_stats} if hasattr(state, "batch_stats") else {}
        return state.params if _is_whole(state) else {"params": state.params, **statistics}

    return jax.tree.map(jnp.asarray, {name: own(state) for name, state in states.items()})


def targets(states: Mapping[str, Any]) -> Tree:
    return {
        n: state.target_params for n, state in states.items() if hasattr(state, "target_params")
    }


def trained(variables: Tree) -> Tree:
    return {name: own["params"] for name, own in variables.items()}


def replaced(state: Any, variables: Tree, target: Tree) -> Any:
    fields = {"params": variables} if _is_whole(state) else variables
    return state.replace(**fields, **({} if target is None else {"target_params": target}))


def restarted(
    state: Any, names: Collection[str], separable: Callable[[], optax.GradientTransformation]
) -> Any:
    """`state`, with its optimiser new for the named variables.

    Adam has one step count for a whole network. Where only a part restarts, the state moves to
    `separable()`, which computes the same updates with a count for each array.
    """
    names = {name if _is_whole(state) else name.removeprefix("params.") for name in names}
    try:
        restarted_owners(state.params, state.opt_state, names)
    except InputError:
        optimizer = separable()
        split = _split(state.opt_state, optimizer.init(state.params), state.params)
        state = state.replace(tx=optimizer, opt_state=split)
    fresh = state.tx.init(state.params)
    return state.replace(opt_state=restart(state.params, state.opt_state, fresh, names))


def with_entries_restarted(state: Any, masks: Mapping[str, Any]) -> Any:
    """`state`, with its optimiser's moments new for the masked entries of the named variables."""
    own = {n if _is_whole(state) else n.removeprefix("params."): x for n, x in masks.items()}
    fresh = state.tx.init(state.params)
    return state.replace(opt_state=restart_entries(state.params, state.opt_state, fresh, own))


def separable(optimizer_class: Callable[..., Any]) -> Callable[..., optax.GradientTransformation]:
    @functools.wraps(optimizer_class)  # Optax reads the hyperparameters from the signature.
    def build(*args: Any, **kwargs: Any) -> optax.GradientTransformation:
        return per_parameter(optimizer_class(*args, **kwargs))

    return build


def _split(shared: Tree, separate: Tree, parameters: Tree) -> Tree:
    """The values of the state `shared`, in the form of the state `separate`."""
    structure: Any = jax.tree.structure(parameters)

    def by_parameter(node: Tree) -> bool:
        return isinstance(node, Mapping) and node.keys() == parameters.keys()

    def piece(state: Tree, index: int) -> Tree:
        return jax.tree.map(
            lambda node: jax.tree.leaves(node)[index] if by_parameter(node) else node,
            state,
            is_leaf=by_parameter,
        )

    def move(form: Tree, values: Tree) -> Tree:
        if not by_parameter(form):
            return values
        return structure.unflatten([piece(values, i) for i in range(structure.num_leaves)])

    return jax.tree.map(move, separate, shared, is_leaf=by_parameter)


def _is_whole(state: Any) -> bool:
    """Most states hold all of a module's variables as `params`, and some only that collection."""
    return "params" in state.params
