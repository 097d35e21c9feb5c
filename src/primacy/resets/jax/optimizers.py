"""Starting part of an Optax state afresh."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import optax

from primacy.errors import InputError
from primacy.resets.jax.flow import flow
from primacy.resets.jax.trees import Tree, by_name, name_of, parameter_names
from primacy.resets.reset import layers_of

# Fields that keep the run's time, as a learning-rate schedule does. A reset lets them run on.
_CLOCKS: dict[type, tuple[str, ...]] = {
    optax.ScaleByScheduleState: ("count",),
    optax.InjectHyperparamsState: ("count", "hyperparams"),
    optax.InjectStatefulHyperparamsState: ("count", "hyperparams", "hyperparams_states"),
    optax.MultiStepsState: ("mini_step", "gradient_step", "skip_state"),
}

Owners = tuple[str, ...]


def per_parameter(optimizer: optax.GradientTransformation) -> optax.GradientTransformation:
    """Run `optimizer` on each array separately, so that each has its own step count.

    Optax keeps one count for a whole tree, and zeroed Adam moments under an old count get the
    wrong bias correction: their first step is 3.2 times too long. With this wrapper any part of
    the state can truly start afresh. Momentum and RMSProp keep no count, and do not need it.
    A weight-decay mask inside it sees one array at a time, without its name. Whatever looks at
    the whole tree goes outside it:

    >>> optimizer = optax.chain(optax.clip_by_global_norm(10), per_parameter(optax.adam(3e-4)))
    """

    def init(parameters: Tree) -> Tree:
        _require_separable(optimizer)
        return jax.tree.map(optimizer.init, parameters, is_leaf=_is_box)

    def update(gradients: Tree, state: Tree, parameters: Tree = None) -> tuple[Tree, Tree]:
        leaves, structure = jax.tree.leaves(gradients, _is_box), _structure(gradients)
        weights = (
            [None] * len(leaves) if parameters is None else jax.tree.leaves(parameters, _is_box)
        )
        steps = map(optimizer.update, leaves, structure.flatten_up_to(state), weights)
        updates, states = zip(*steps, strict=True)
        return structure.unflatten(updates), structure.unflatten(states)

    return optax.GradientTransformation(init, update)  # type: ignore[arg-type]


def restart(parameters: Tree, state: Tree, fresh: Tree, names: Collection[str]) -> Tree:
    """An optimiser's `state`, with all that belongs to the named arrays taken from `fresh`."""
    old, new = _matching_leaves(state, fresh)
    owners = restarted_owners(parameters, fresh, names)
    leaves = [n if who else o for o, n, who in zip(old, new, owners, strict=True)]
    return jax.tree.unflatten(jax.tree.structure(state), leaves)


def restart_entries(parameters: Tree, state: Tree, fresh: Tree, masks: Mapping[str, Any]) -> Tree:
    """As `restart`, for the masked entries of the named arrays. Step counts go on."""
    shapes = {name: jnp.shape(array) for name, array in by_name(parameters).items()}

    def renewed(old: Any, new: Any, who: Owners) -> Any:
        moment = len(who) == 1 and who[0] in masks and jnp.shape(old) == shapes[who[0]]
        return jnp.where(masks[who[0]], new, old) if moment else old

    leaves = map(renewed, *_matching_leaves(state, fresh), _owners(fresh, parameters, ()))
    return jax.tree.unflatten(jax.tree.structure(state), leaves)


def restarted_owners(parameters: Tree, state: Tree, names: Collection[str]) -> list[Owners]:
    """For each array of `state`, the parameters that it serves if it must restart, or else ()."""
    if _only_tuples(parameters) and type(parameters) is tuple:
        raise InputError(
            "Nested tuples of arrays cannot be told from Optax's own state. "
            "Keep the parameters in a list or a dictionary."
        )
    owners = [who if set(who) & set(names) else () for who in _owners(state, parameters, ())]
    for who in owners:
        if kept := [name for name in who if name not in names]:
            raise InputError(
                f"This optimiser shares its step count with {', '.join(layers_of(kept))}, which "
                "the reset keeps, so the new weights would get the wrong bias correction. Wrap "
                "it from the start, as in per_parameter(optax.adam(3e-4))."
            )
    return owners


def _matching_leaves(state: Tree, fresh: Tree) -> tuple[list[Any], list[Any]]:
    old, new = jax.tree.leaves(state), jax.tree.leaves(fresh)
    if list(map(jnp.shape, old)) != list(map(jnp.shape, new)):
        raise InputError(
            "The optimiser state is not what this optimiser makes for these parameters. "
            "Pass the optimiser whose `init` made it, and the tree that it was given. If it saw "
            "only part of the tree, pick that part with `trained`."
        )
    return old, new


def _owners(node: Tree, parameters: Tree, owner: Owners) -> Iterator[Owners]:
    if not owner and (pieces := _pieces(node, parameters)):
        for name, piece in pieces.items():
            yield from _owners(piece, parameters, (name,))
    elif _is_array(node):
        yield owner
    else:
        children = _children(node)
        served = owner or _with_moments(list(children.values()), parameters)
        for field, child in children.items():
            if field in _CLOCKS.get(type(node), ()):
                yield from [()] * len(jax.tree.leaves(child))
            else:
                yield from [served] if _is_array(child) else _owners(child, parameters, owner)


def _with_moments(children: list[Tree], parameters: Tree) -> Owners:
    """A lone array beside trees of moments, such as Adam's count, serves all of their arrays."""
    pieces = [item for child in children for item in _pieces(child, parameters).items()]
    return tuple(dict.fromkeys(name for name, piece in pieces if _is_array(piece)))


def _pieces(node: Tree, parameters: Tree) -> dict[str, Tree]:
    """What `node` holds for each parameter, if it has the form of the parameters."""
    try:
        pieces = _structure(parameters).flatten_up_to(node)
    except (TypeError, ValueError):
        return {}
    return dict(zip(parameter_names(parameters), pieces, strict=True))


def _structure(tree: Tree) -> Any:
    return jax.tree.structure(tree, _is_box)


def _children(node: Tree) -> dict[str, Tree]:
    below = jax.tree.leaves_with_path(node, is_leaf=lambda other: other is not node)
    return {name_of(path): child for path, child in below}


def _is_array(node: Any) -> bool:
    return _is_box(node) or jax.tree_util.all_leaves([node])


def _is_box(node: Any) -> bool:
    """A variable of Flax NNX holds one array, and cannot hold an optimiser's state instead."""
    return hasattr(type(node), "get_value")


def _only_tuples(node: Tree) -> bool:
    return _is_array(node) or (type(node) is tuple and all(map(_only_tuples, node)))


def _require_separable(optimizer: optax.GradientTransformation) -> None:
    pair = dict.fromkeys("ab", jax.ShapeDtypeStruct((2, 2), jnp.float32))
    to_a, _ = flow(lambda tree: optimizer.update(tree, optimizer.init(tree), tree)[0], pair)
    if "b" in to_a:
        raise InputError(
            "This optimiser mixes arrays, as clipping by the global norm does, and per_parameter "
            "would change what it computes. Put that step outside, as in "
            "optax.chain(optax.clip_by_global_norm(10), per_parameter(optax.adam(3e-4)))."
        )
