"""A `Reset` for any tree of JAX arrays."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import equinox as eqx
import jax
import jax.numpy as jnp
import optax

from primacy.errors import InputError
from primacy.resets.depth import Shapes, depths_by_flow, depths_in_sequence
from primacy.resets.jax.flow import flow
from primacy.resets.jax.optimizers import restart, restarted_owners
from primacy.resets.jax.trees import Tree, blend, by_name
from primacy.resets.preview import preview_table
from primacy.resets.reset import Reset, require_reset

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Resetter:
    """Pure functions, so they work under `jit` and `vmap`. A faulty selection is refused here.

    Attributes:
        init: Draws new parameters from a key. Leaves other than float arrays are left alone.
        optimizer: The one that trains them. A partial reset needs `per_parameter` around Adam.
        forward: `forward(parameters)` runs the networks on any input. It shows which layers are
            last, and is needed for `last_layers` unless they lie in one list.

    >>> resetter = Resetter(Reset(last_layers=1), lambda key: eqx.nn.MLP(3, 1, 8, 2, key=key))
    >>> resetter.preview().parameter.tolist()
    ['layers.2.weight', 'layers.2.bias']
    """

    reset: Reset
    init: Callable[[jax.Array], Tree]
    optimizer: optax.GradientTransformation | None = None
    _: KW_ONLY
    forward: Callable[[Tree], Any] | None = None

    def __post_init__(self) -> None:
        require_reset(self.reset)
        self._plan  # noqa: B018

    def preview(self, targets: Tree = None) -> pd.DataFrame:
        """One row for each array that would change."""
        shapes, strengths, restarted = self._plan
        return preview_table(strengths, shapes, self._checked(targets, "targets"), restarted)

    def step(
        self,
        now: Any,
        key: jax.Array,
        parameters: Tree,
        optimizer_state: Tree = None,
        targets: Tree = None,
        *,
        since: Any = None,
    ) -> tuple[Tree, Tree, Tree]:
        """`apply` if a reset falls at `now`. Give `since` if the count moves by more than one."""
        trees = parameters, optimizer_state, targets
        due = self.reset.is_due(now, since)

        def applied() -> tuple[Tree, Tree, Tree]:
            return self.apply(jax.random.fold_in(key, now), *trees)

        if not isinstance(due, jax.core.Tracer):
            return applied() if due else trees
        arrays, rest = eqx.partition(trees, eqx.is_array)
        chosen = jax.lax.cond(due, lambda: eqx.filter(applied(), eqx.is_array), lambda: arrays)
        return eqx.combine(chosen, rest)

    def apply(
        self, key: jax.Array, parameters: Tree, optimizer_state: Tree = None, targets: Tree = None
    ) -> tuple[Tree, Tree, Tree]:
        """New parameters, optimiser state and targets. A target has its parameter's name."""
        state, (_, strengths, restarted) = optimizer_state, self._plan
        for name in strengths.keys() - self._checked(parameters, "parameters"):
            raise InputError(f"The parameters lack {name}, which `init` makes.")
        self._checked(targets, "targets")
        if (state is None) != (self.optimizer is None):
            raise InputError("Give the Resetter an optimiser and pass its state, or do neither.")
        types = {name: x.dtype for name, x in by_name(_floats(parameters)).items()}
        fresh = {
            n: x.astype(types[n]) for n, x in by_name(self.init(key)).items() if n in strengths
        }
        parameters = blend(parameters, fresh, strengths)
        if self.optimizer and restarted:
            arrays = _floats(parameters)
            state = restart(arrays, state, self.optimizer.init(arrays), restarted)
        # A copy, since one array cannot be donated twice.
        return parameters, state, blend(targets, jax.tree.map(jnp.copy, fresh), strengths)

    @cached_property
    def _plan(self) -> tuple[Shapes, dict[str, float], set[str]]:
        """Every array's shape, the selection, and the names whose optimiser state restarts."""
        model = eqx.filter_eval_shape(self.init, jax.random.key(0))
        arrays = _floats(model)
        shapes = {name: array.shape for name, array in by_name(arrays).items()}
        strengths = self.reset.select_by_depth(shapes, lambda: self._depths(arrays, shapes))
        if self.optimizer is None or self.reset.keep_optimizer:
            return shapes, strengths, set()
        owners = restarted_owners(arrays, jax.eval_shape(self.optimizer.init, arrays), strengths)
        return shapes, strengths, {name for who in owners for name in who}

    def _depths(self, arrays: Tree, shapes: Shapes) -> dict[str, int]:
        if (forward := self.forward) is None:
            return depths_in_sequence(shapes)

        def run(arrays: Tree) -> Any:
            others = eqx.filter(self.init(jax.random.key(0)), _is_float, inverse=True)
            return forward(eqx.combine(arrays, others))

        return depths_by_flow(shapes, flow(run, arrays))

    def _checked(self, tree: Tree, role: str) -> set[str]:
        """The names in `tree`. One that `init` does not make would silently miss every reset."""
        shapes, arrays = self._plan[0], by_name(_floats(tree))
        for name, array in arrays.items():
            if shapes.get(name) != array.shape:
                raise InputError(
                    f"The {role} have {name} of shape {array.shape}, and `init` makes no such "
                    f"array. Nest them as `init` does, which starts with {next(iter(shapes))}."
                )
        return set(arrays)


def _is_float(leaf: Any) -> bool:
    return hasattr(leaf, "dtype") and jnp.issubdtype(leaf.dtype, jnp.floating)


def _floats(tree: Tree) -> Tree:
    return eqx.filter(tree, _is_float)
