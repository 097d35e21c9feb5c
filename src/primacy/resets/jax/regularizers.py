"""Gentle interventions as Optax transformations. Chain them last, and pass `update` the weights."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax

from primacy.errors import InputError
from primacy.resets.jax.trees import Tree, by_name, name_of
from primacy.resets.reset import Parameters, Reset, require_rate


class StartState(NamedTuple):
    """What each array began as. A reset starts it anew, from the new weights."""

    start: Tree


def l2_init(rate: float, parameters: Parameters | None = None) -> optax.GradientTransformation:
    """L2 towards the start (Kumar et al. 2023): after each step, θ ← θ + rate (θ₀ - θ).

    It is decoupled from the loss as in AdamW, so the paper's coefficients do not carry over.
    `parameters` selects as for `Reset`; by default, every array of more than one entry.

    >>> optimizer = optax.chain(optax.adam(3e-4), l2_init(1e-4))
    """
    require_rate(rate)
    return _after_step(parameters, jnp.copy, lambda new, start: new + rate * (start - new))


def projection(parameters: Parameters) -> optax.GradientTransformation:
    """Normalise and project (Lyle et al. 2024): after each step, W ← W ‖W₀‖ / ‖W‖.

    Select the weights that a normalisation follows. An array of stacked critics has one norm.

    >>> optimizer = optax.chain(optax.adam(3e-4), projection("params.Dense_[01].kernel"))
    """

    def project(new: jax.Array, start: jax.Array) -> jax.Array:
        # An array that starts at zero would be held there for good, so it is left free.
        return jnp.where(start > 0, new * start / jnp.linalg.vector_norm(new), new)

    return _after_step(parameters, jnp.linalg.vector_norm, project)


def _after_step(
    parameters: Parameters | None,
    measure: Callable[[jax.Array], jax.Array],
    change: Callable[[jax.Array, jax.Array], jax.Array],
) -> optax.GradientTransformation:
    def selected(tree: Tree) -> set[str]:
        if parameters is None:
            return {name for name, array in by_name(tree).items() if array.size > 1}
        return set(Reset(parameters=parameters).select(by_name(tree)))

    def init(weights: Tree) -> StartState:
        selected(weights)  # A pattern that matches nothing is refused now.
        return StartState(jax.tree.map(measure, weights))

    def update(steps: Tree, state: StartState, weights: Tree = None) -> tuple[Tree, StartState]:
        if weights is None:
            raise InputError("Pass the weights too: optimizer.update(gradients, state, weights).")
        names, old, starts = selected(weights), by_name(weights), by_name(state.start)

        def changed(path: Tree, step: jax.Array) -> jax.Array:
            name = name_of(path)
            return change(old[name] + step, starts[name]) - old[name] if name in names else step

        return jax.tree.map_with_path(changed, steps), state

    return optax.GradientTransformation(init, update)  # type: ignore[arg-type]
