"""Which arrays reach each output of a function, read from its trace without running it."""

from collections.abc import Callable, Iterable, Set
from typing import Any

import jax

from primacy.resets.depth import Products
from primacy.resets.jax.trees import Tree, by_name

_PRODUCTS = ("dot_general", "conv_general_dilated")

# Stands among the names for every array that does not come from the tree: the network's input.
_DATA = "<data>"


def flow(function: Callable[[Tree], Any], tree: Tree) -> list[Products]:
    """For each output array, the names in `tree` that reach it, and through how many products.

    A product without data only computes a weight, as under spectral norm, and is not counted.
    """
    traced, arrays = jax.make_jaxpr(function)(tree), by_name(tree)
    vectors = {name for name, array in arrays.items() if len(array.shape) < 2}
    outputs = _follow(traced.jaxpr, [{name: 0} for name in arrays], vectors)
    return [{name: n for name, n in output.items() if name != _DATA} for output in outputs]


def _follow(jaxpr: Any, inputs: list[Products], vectors: Set[str]) -> list[Products]:
    known = dict(zip(map(id, jaxpr.invars), inputs, strict=True))

    def reaching(variable: Any) -> Products:
        return known.get(id(variable)) or (
            {_DATA: 0} if getattr(variable.aval, "shape", ()) else {}
        )

    for equation in jaxpr.eqns:
        results = _results(equation, list(map(reaching, equation.invars)), vectors)
        known.update(zip(map(id, equation.outvars), results, strict=True))
    return list(map(reaching, jaxpr.outvars))


def _results(equation: Any, operands: list[Products], vectors: Set[str]) -> list[Products]:
    name, settings = equation.primitive.name, equation.params
    if name == "cond":
        branches = [_follow(branch.jaxpr, operands[1:], vectors) for branch in settings["branches"]]
        return [_merged([operands[0], *results]) for results in zip(*branches, strict=True)]
    if inner := settings.get("jaxpr") or settings.get("call_jaxpr"):
        return _follow(getattr(inner, "jaxpr", inner), operands, vectors)
    embedding = name == "gather" and _DATA not in operands[0]
    if (name in _PRODUCTS or embedding) and any(_DATA in operand for operand in operands):
        operands = [_multiplied(operand, vectors) for operand in operands]
    return [_merged(operands)] * len(equation.outvars)


def _multiplied(operand: Products, vectors: Set[str]) -> Products:
    """A vector within a computed weight, such as weight norm's scale, counts as its bias does."""
    computed = len(operand) > 1 and _DATA not in operand
    return {name: n + (not (computed and name in vectors)) for name, n in operand.items()}


def _merged(operands: Iterable[Products]) -> Products:
    merged: dict[str, int] = {}
    for operand in operands:
        for name, count in operand.items():
            merged[name] = max(count, merged.get(name, 0))
    return merged
