"""Resets for any JAX parameter tree, its targets and its Optax state."""

from collections.abc import Mapping
from typing import Any

import jax
import optax

Tree = Any


def parameter_names(parameters: Tree) -> list[str]:
    return [_name(path) for path, _ in jax.tree.leaves_with_path(parameters)]


def per_parameter(optimizer: optax.GradientTransformation) -> optax.GradientTransformation:
    """Run `optimizer` on each array separately, so that each has its own step count.

    Optax keeps one count for a whole tree, and zeroed Adam moments under an old count get the
    wrong bias correction. With this wrapper any part of the state can truly start afresh.
    """

    def init(parameters: Tree) -> Tree:
        return jax.tree.map(optimizer.init, parameters)

    def update(gradients: Tree, state: Tree, parameters: Tree = None) -> tuple[Tree, Tree]:
        leaves, structure = jax.tree.flatten(gradients)
        weights = [None] * len(leaves) if parameters is None else jax.tree.leaves(parameters)
        steps = map(optimizer.update, leaves, structure.flatten_up_to(state), weights)
        updates, states = zip(*steps, strict=True)
        return structure.unflatten(updates), structure.unflatten(states)

    return optax.GradientTransformation(init, update)  # type: ignore[arg-type]


def blend(old: Tree, fresh: Tree, strengths: Mapping[str, float]) -> Tree:
    """Move each named array of `old` towards its twin in `fresh`; leave the others untouched."""

    def move(path: Any, before: jax.Array, drawn: jax.Array) -> jax.Array:
        strength = strengths.get(_name(path), 0.0)
        if strength in (0.0, 1.0):  # Exact, even where the old weights are not finite.
            return drawn if strength else before
        return (1 - strength) * before + strength * drawn

    return jax.tree.map_with_path(move, old, fresh)


def restart(parameters: Tree, state: Tree, fresh: Tree, names: Mapping[str, float]) -> Tree:
    """A `per_parameter` optimiser's `state`, with that of the named arrays taken from `fresh`."""
    return jax.tree.map_with_path(
        lambda path, _, old, new: new if _name(path) in names else old, parameters, state, fresh
    )


def _name(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator=".")
