"""Plasticity diagnostics for any tree of JAX arrays."""

import math
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax

from primacy.resets import measures
from primacy.resets.diagnostics import Diagnostics, Readings, side_by_side
from primacy.resets.jax.statistics import trained_names
from primacy.resets.jax.trees import Tree, name_of

Values = Callable[[Tree, Any], jax.Array]
Activations = Callable[[Tree, Any], Mapping[str, jax.Array]]


def diagnose(
    parameters: Tree,
    fresh: Tree,
    batch: Any,
    values: Values,
    activations: Activations | None = None,
    *,
    gradients: Tree = None,
    trained: Callable[[Tree], Tree] | None = None,
    seed: int = 0,
) -> Diagnostics:
    """Compare trained parameters with freshly drawn ones. Reuse the functions: they are compiled.

    Args:
        batch: A tree of arrays with samples along the first axis; about a thousand.
        values: `values(parameters, batch)` gives the predictions that the probe trains.
        activations: `activations(parameters, batch)` gives each hidden layer's output, with units
            on the last axis. The last entry is the one whose rank is measured.
        gradients: Those of your latest update, for their norm.
        trained: As for `Resetter`. It keeps running statistics out of the probe and the norm.
        seed: Decides the probe's random targets.
    """
    names = trained_names(parameters, trained)
    now, new = (
        _read(tree, names, batch, values, activations, seed) for tree in (parameters, fresh)
    )
    return side_by_side(now, new, measures.norm(jax.tree.leaves(gradients)))


@dataclass(frozen=True)
class _Layout:
    """How a tree lies in one vector. The probe's many small steps are cheapest on that."""

    structure: Any
    leaves: tuple[Any, ...]

    def tree(self, vector: jax.Array, others: list[jax.Array]) -> Tree:
        leaves, start, rest = [], 0, iter(others)
        for leaf in self.leaves:
            if isinstance(leaf, jax.ShapeDtypeStruct):
                part = vector[start : (start := start + leaf.size)]
                leaves.append(part.reshape(leaf.shape).astype(leaf.dtype))
            else:
                leaves.append(next(rest) if leaf is None else leaf)
        return self.structure.unflatten(leaves)


def _flatten(tree: Tree, names: Container[str]) -> tuple[_Layout, np.ndarray, list[jax.Array]]:
    """The layout, the named arrays as one vector, and any other arrays."""
    leaves = [(name_of(path) in names, x) for path, x in jax.tree.leaves_with_path(tree)]
    floats = [np.asarray(x, np.float32).ravel() for named, x in leaves if named]
    others = [x for named, x in leaves if eqx.is_array(x) and not named]
    layout = _Layout(jax.tree.structure(tree), tuple(_outline(*leaf) for leaf in leaves))
    return layout, np.concatenate(floats), others


def _outline(named: bool, leaf: Any) -> Any:
    if named:
        return jax.ShapeDtypeStruct(leaf.shape, leaf.dtype)
    return None if eqx.is_array(leaf) else leaf


def _read(
    parameters: Tree,
    names: Container[str],
    batch: Any,
    values: Values,
    activations: Activations | None,
    seed: int,
) -> Readings:
    layout, vector, others = _flatten(parameters, names)
    dormant = rank = math.nan
    if activations:
        activities, features = jax.device_get(_activity(activations, layout, vector, others, batch))
        dormant, rank = measures.dormant_share(activities), measures.feature_rank(features)
    few = jax.device_put(jax.tree.map(lambda x: measures.probe_samples(np.asarray(x)), batch))
    shape = jax.eval_shape(lambda: values(parameters, few)).shape
    noise = measures.probe_noise(shape, seed)
    loss = _probe(partial(_probe_step, values, layout, others, few), vector, noise)
    return Readings(dormant, rank, measures.norm([vector]), loss)


@partial(jax.jit, static_argnums=(0, 1))
def _activity(
    activations: Activations, layout: _Layout, vector: jax.Array, others: Any, batch: Any
) -> tuple[list[jax.Array], jax.Array]:
    outputs = list(activations(layout.tree(vector, others), batch).values())
    return list(map(mean_activity, outputs)), outputs[-1].reshape(-1, outputs[-1].shape[-1])


def mean_activity(output: jax.Array) -> jax.Array:
    """Each unit's mean |h|, over samples and over a channel's positions."""
    return jnp.abs(output).reshape(-1, output.shape[-1]).mean(axis=0)


def _probe(step: Callable[..., Any], vector: np.ndarray, noise: np.ndarray) -> float:
    """A loop in Python, because convolutions are slow inside a compiled loop on a CPU."""
    zeros = np.zeros_like(vector)
    state = jax.device_put((vector, optax.ScaleByAdamState(np.int32(0), zeros, zeros)))  # type: ignore[arg-type]
    _, start = step(state, jax.device_put(noise))
    targets = jax.device_put(np.asarray(start) + noise)
    for _ in range(measures.PROBE_STEPS + 1):
        state, predictions = step(state, targets)
    return float(np.mean((np.asarray(predictions) - np.asarray(targets)) ** 2))


@partial(jax.jit, static_argnums=(0, 1))
def _probe_step(
    values: Values, layout: _Layout, others: Any, batch: Any, state: Any, targets: jax.Array
) -> tuple[Any, jax.Array]:
    """One step of Adam, and the predictions before it."""

    def loss(vector: jax.Array) -> tuple[jax.Array, jax.Array]:
        predictions = values(layout.tree(vector, others), batch).astype(jnp.float32)
        return jnp.mean((predictions - targets) ** 2), predictions

    vector, moments = state
    gradient, predictions = jax.grad(loss, has_aux=True)(vector)
    direction, moments = optax.scale_by_adam().update(gradient, moments)
    return (vector - measures.PROBE_RATE * direction, moments), predictions  # type: ignore[operator]
