"""The likelihood summed over trials in constant memory, as a search needs it.

Like `log_likelihoods`, these loops only add up what `follow` gives for each trial.
"""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from primacy.choice.inference.history import Rows, follow
from primacy.choice.models.lanes import across_lanes
from primacy.choice.models.stepping import Stepper


@partial(jax.jit, static_argnums=0)
def sum_for_one(stepper: Stepper, p: Any, rows: Rows, scored: Any, first: Any, length: Any) -> Any:
    """One participant's loss in each lane. Lanes that share their trials run thrice as fast."""

    def step(t: Any, carried: Any) -> Any:
        row, counts = jax.tree.map(lambda a: a[first + t], (rows, scored))

        def advance(p: Any, state: Any, loss: Any) -> Any:
            step = follow(stepper, p, state, row)
            return step.after, loss - jnp.where(counts, step.log_likelihood, 0)

        return across_lanes(advance)(p, *carried)

    begun = across_lanes(lambda p: (stepper.first(p), jnp.zeros(())))(p)
    return jax.lax.fori_loop(0, length, step, begun)[1]


@partial(jax.jit, static_argnums=(0, 1))
def sum_over_trials(
    stepper: Stepper,
    free: tuple[str, ...],
    p: Any,
    rows: Rows,
    scored: Any,
    first: Any,
    length: Any,
) -> Any:
    """Each lane's loss and, with respect to the `free` parameters, its gradient and curvature.

    Derivatives are carried forward with the state, so memory does not grow with the trials, and
    the loop stops with the longest lane.
    """

    def begin(p: Any, _: Any) -> Any:
        state, tangents = _with_tangents(lambda p, _: stepper.first(p), free, p, (), ())
        shapes = [(), (len(free),), (len(free),) * 2] if free else [()]
        return state, tangents, [jnp.zeros(shape) for shape in shapes]

    def advance(p: Any, carried: Any, row: Rows, counts: Any) -> Any:
        def trial(p: Any, state: Any) -> Any:
            step = follow(stepper, p, state, row)
            return step.after, jnp.where(counts, -step.log_likelihood, 0)

        state, tangents, sums = carried
        (state, loss), (tangents, score) = _with_tangents(trial, free, p, state, tangents)
        terms = [loss, score, score[:, None] * score] if free else [loss]
        return state, tangents, [a + b for a, b in zip(sums, terms, strict=True)]

    def step(t: Any, carried: Any) -> Any:
        row, counts = jax.tree.map(lambda a: a.at[first + t].get(mode="clip").T, (rows, scored))
        return across_lanes(advance)(p, carried, row, counts & (t < length))

    return jax.lax.fori_loop(0, length.max(), step, across_lanes(begin)(p, first))[2]


def _with_tangents(function: Any, free: tuple[str, ...], p: Any, state: Any, tangents: Any) -> Any:
    """`function(p, state)`, and its derivatives by each free parameter along a leading axis."""
    if not free:
        result = function(p, state)
        return result, jax.tree.map(lambda _: None, result)
    result, linear = jax.linearize(
        lambda x, state: function(p | x, state), {name: p[name] for name in free}, state
    )

    def along(direction: Any, moved: Any) -> Any:
        # Flags and whole numbers have no tangents to carry.
        filled = jax.tree.map(_tangent_of, state, moved)
        return jax.tree.map(_if_real, linear(direction, filled))

    directions = dict(zip(free, np.eye(len(free)), strict=True))
    return result, jax.vmap(along)(directions, tangents)


def _tangent_of(primal: Any, tangent: Any) -> Any:
    return np.zeros(primal.shape, jax.dtypes.float0) if tangent is None else tangent


def _if_real(tangent: Any) -> Any:
    return None if tangent.dtype == jax.dtypes.float0 else tangent
