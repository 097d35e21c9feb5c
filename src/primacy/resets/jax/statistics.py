"""Arrays that no optimiser trains, such as running statistics, and the layers that they go with."""

from collections.abc import Callable, Collection, Mapping

import jax

from primacy.errors import InputError
from primacy.resets.jax.trees import Tree, by_name, is_float, name_of
from primacy.resets.reset import layer_of

# Flax linen files one layer's arrays under several of these.
_COLLECTIONS = ("params", "batch_stats")


def trained_names(tree: Tree, trained: Callable[[Tree], Tree] | None) -> dict[str, str]:
    """The float arrays that `trained` picks, each with its name within that part."""
    leaves = by_name(tree)
    names = jax.tree.map_with_path(lambda path, _: name_of(path), tree)
    picked = by_name(trained(names) if trained else names)
    return {name: inner for inner, name in picked.items() if is_float(leaves[name])}


def statistics_of(tree: Tree, trained: Collection[str]) -> list[str]:
    """Every other array, except a random stream's key and count."""
    arrays = {name: x for name, x in by_name(tree).items() if hasattr(x, "dtype")}
    keys = [n for n, x in arrays.items() if jax.dtypes.issubdtype(x.dtype, jax.dtypes.prng_key)]
    streams = {*keys, *(f"{layer_of(name)}.count" for name in keys)}
    return [name for name in arrays if name not in trained and name not in streams]


def with_statistics(
    strengths: Mapping[str, float], trained: Collection[str], statistics: Collection[str]
) -> dict[str, float]:
    """Add the statistics of each layer whose trained arrays are all selected."""
    added = {}
    for statistic in statistics:
        own = [name for name in trained if _layer(name) == _layer(statistic)]
        if own and all(name in strengths for name in own):
            added[statistic] = max(strengths[name] for name in own)
    return {**strengths, **added}


def placed(
    depths: Mapping[str, int], trained: Collection[str], statistics: Collection[str]
) -> dict[str, int]:
    """Add depths for the statistics that no output depends on, as in training mode."""
    by_layer = {_layer(name): depth for name, depth in depths.items()}
    known = by_layer.keys() | set(map(_layer, trained))
    if lost := [name for name in statistics if _layer(name) not in known]:
        raise InputError(
            f"Nothing shows which layer {lost[0]} belongs to. Pass a `forward` that reads it, as "
            "evaluation mode does, or select with Reset(parameters=...)."
        )
    return {n: by_layer[_layer(n)] for n in statistics if _layer(n) in by_layer} | dict(depths)


def _layer(name: str) -> tuple[str, ...]:
    return tuple(word for word in layer_of(name).split(".") if word not in _COLLECTIONS)
