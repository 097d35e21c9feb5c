"""Which arrays reach each output of a function, read from its trace without running it."""

from collections.abc import Callable, Iterable
from typing import Any

import jax

from primacy.resets.depth import Products
from primacy.resets.jax.trees import Tree, parameter_names

_PRODUCTS = ("dot_general", "conv_general_dilated")


def flow(function: Callable[[Tree], Any], tree: Tree) -> list[Products]:
    """For each output array, the names in `tree` that reach it, and through how many products."""
    traced = jax.make_jaxpr(function)(tree)
    return _follow(traced.jaxpr, [{name: 0} for name in parameter_names(tree)])


def _follow(jaxpr: Any, inputs: list[Products]) -> list[Products]:
    known = dict(zip(map(id, jaxpr.invars), inputs, strict=True))
    for equation in jaxpr.eqns:
        results = _results(equation, [known.get(id(each), {}) for each in equation.invars])
        known.update(zip(map(id, equation.outvars), results, strict=True))
    return [known.get(id(each), {}) for each in jaxpr.outvars]


def _results(equation: Any, operands: list[Products]) -> list[Products]:
    name, settings = equation.primitive.name, equation.params
    if name == "cond":
        branches = [_follow(branch.jaxpr, operands[1:]) for branch in settings["branches"]]
        return [_merged([operands[0], *results]) for results in zip(*branches, strict=True)]
    if inner := settings.get("jaxpr") or settings.get("call_jaxpr"):
        return _follow(getattr(inner, "jaxpr", inner), operands)
    embedding = name == "gather" and list(operands[0].values()) == [0]
    return [_merged(operands, added=name in _PRODUCTS or embedding)] * len(equation.outvars)


def _merged(operands: Iterable[Products], added: int = 0) -> Products:
    merged: dict[str, int] = {}
    for operand in operands:
        for name, count in operand.items():
            merged[name] = max(count + added, merged.get(name, 0))
    return merged
