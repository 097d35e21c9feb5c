"""Many learners side by side, laid out for the processor's vector instructions."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.extend.core import Literal

# One size means one compilation, and the same arithmetic for a learner whoever is beside it.
_LANES = 64

_Marked = tuple[Any, bool]  # An array, and whether its last axis runs over lanes.
# Operations whose own rule for `vmap` may move the lanes.
_ELEMENTWISE = {"add", "add_any", "sub", "mul", "div", "max", "min", "and", "or", "select_n"}
_ELEMENTWISE |= {"eq", "ne", "lt", "le", "gt", "ge"}


def in_groups(run: Callable[[np.ndarray], Sequence[np.ndarray]], lengths: np.ndarray) -> list[Any]:
    """Call `run(indices)` on full groups of learners of like lengths, using every core.

    `run` returns arrays with a row a learner, which are joined in the order of `lengths`.
    """
    order = np.argsort(lengths, kind="stable")
    results = on_all_cores(
        run, np.pad(order, (0, -len(order) % _LANES), "edge").reshape(-1, _LANES)
    )
    return [np.concatenate(each)[np.argsort(order)] for each in zip(*results, strict=True)]


def on_all_cores(run: Callable[[Any], Any], jobs: Iterable[Any]) -> list[Any]:
    """`run` of each job, in order. The first runs alone, as it may compile."""
    first, *rest = jobs
    return [run(first), *in_threads(run, rest)]


def in_threads(run: Callable[[Any], Any], jobs: Iterable[Any]) -> list[Any]:
    """`run` of each job, in order, with a thread for each core that this process may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if cores == 1:
        return [run(job) for job in jobs]
    pool = ThreadPoolExecutor(cores)
    try:
        return list(pool.map(run, jobs))
    finally:
        pool.shutdown(cancel_futures=True)


def across_lanes(function: Callable[..., Any]) -> Callable[..., Any]:
    """`jax.vmap(function, in_axes=-1, out_axes=-1)`, with the lanes last at every step.

    Inside the function, `vmap` moves the lanes to the front. That leaves a loop over two or three
    options innermost, which cannot be vectorised. Mapping one operation at a time avoids it.
    """

    def mapped(*arguments: Any) -> Any:
        arrays = jax.tree.leaves(arguments)
        lane = jax.tree.map(lambda a: jax.ShapeDtypeStruct(a.shape[:-1], a.dtype), arguments)
        program, result = jax.make_jaxpr(function, return_shape=True)(*lane)
        outputs = _run(program, [(array, True) for array in arrays])
        spread = [
            array if laned else jnp.repeat(jnp.asarray(array)[..., None], arrays[0].shape[-1], -1)
            for array, laned in outputs
        ]
        return jax.tree.unflatten(jax.tree.structure(result), spread)

    return mapped


def _run(program: Any, inputs: Sequence[_Marked]) -> list[_Marked]:
    jaxpr, constants = program.jaxpr, [(constant, False) for constant in program.consts]
    known = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*constants, *inputs], strict=True))

    def read(variable: Any) -> _Marked:
        return (variable.val, False) if isinstance(variable, Literal) else known[variable]

    for equation in jaxpr.eqns:
        outputs = _apply(equation, [read(variable) for variable in equation.invars])
        known.update(zip(equation.outvars, outputs, strict=True))
    return [read(variable) for variable in jaxpr.outvars]


def _apply(equation: Any, inputs: list[_Marked]) -> list[_Marked]:
    name, settings = equation.primitive.name, equation.params
    if name in ("jit", "custom_jvp_call"):
        return _run(settings.get("jaxpr") or settings["call_jaxpr"], inputs)
    operation: Any = partial(equation.primitive.bind, **settings)
    arrays, lanes = [array for array, _ in inputs], [a.shape[-1] for a, laned in inputs if laned]
    if lanes and name == "broadcast_in_dim":
        axes = (*settings["broadcast_dimensions"], len(settings["shape"]))
        return [(lax.broadcast_in_dim(arrays[0], (*settings["shape"], lanes[0]), axes), True)]
    if lanes and name in _ELEMENTWISE:
        shape = (*equation.outvars[0].aval.shape, lanes[0])
        return [
            (operation(*(jnp.broadcast_to(_with_lanes(*each), shape) for each in inputs)), True)
        ]
    if lanes:
        operation = jax.vmap(operation, [-1 if laned else None for _, laned in inputs], -1)
    outputs = operation(*arrays) if equation.primitive.multiple_results else [operation(*arrays)]
    return [(output, bool(lanes)) for output in outputs]


def _with_lanes(array: Any, laned: bool) -> Any:
    return array if laned else jnp.expand_dims(array, -1)
