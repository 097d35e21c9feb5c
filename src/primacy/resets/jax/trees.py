"""The arrays of a tree, by their dotted names."""

from collections.abc import Callable, Mapping
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp

Tree = Any


def parameter_names(parameters: Tree) -> list[str]:
    return list(by_name(parameters))


def by_name(tree: Tree) -> dict[str, Any]:
    return {name_of(path): leaf for path, leaf in jax.tree.leaves_with_path(tree)}


def name_of(path: Any) -> str:
    """Flax keeps an array in a box whose `.value` is no part of the name."""
    boxed = len(path) > 1 and path[-1] == jax.tree_util.GetAttrKey("value")
    return jax.tree_util.keystr(path[:-1] if boxed else path, simple=True, separator=".")


def is_float(leaf: Any) -> bool:
    return hasattr(leaf, "dtype") and jnp.issubdtype(leaf.dtype, jnp.floating)


def blend(old: Tree, fresh: Tree, strengths: Mapping[str, float]) -> Tree:
    """Move each named array of `old` towards its namesake in `fresh`; leave the others alone."""
    drawn = by_name(fresh)

    def move(path: Any, before: jax.Array) -> jax.Array:
        name = name_of(path)
        strength = strengths.get(name, 0.0)
        if strength in (0.0, 1.0):  # Exact, even where the old weights are not finite.
            return drawn[name] if strength else before
        return (1 - strength) * before + strength * drawn[name]

    return jax.tree.map_with_path(move, old)


def when(due: Any, changed: Callable[[], Tree], unchanged: Tree) -> Tree:
    """`changed()` if `due`, which may be traced. The trees may hold leaves that are no arrays."""
    if not isinstance(due, jax.core.Tracer):
        return changed() if due else unchanged
    arrays, rest = eqx.partition(unchanged, eqx.is_array)
    chosen = jax.lax.cond(due, lambda: eqx.filter(changed(), eqx.is_array), lambda: arrays)
    return eqx.combine(chosen, rest)


def checksum(tree: Tree) -> jax.Array:
    """Of the matrices alone: replicas do not always keep a lone temperature in step."""
    matrices = [jnp.asarray(x, jnp.float32) for x in jax.tree.leaves(tree) if x.ndim > 1]
    return sum((x.view(jnp.uint32).sum(dtype=jnp.uint32) for x in matrices), jnp.uint32(0))
