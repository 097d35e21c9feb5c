"""A `Reset` for any tree of JAX arrays."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import optax

from primacy.errors import InputError
from primacy.resets.depth import Shapes, depths_by_flow, depths_in_sequence
from primacy.resets.jax.flow import flow
from primacy.resets.jax.optimizers import restart, restarted_owners
from primacy.resets.jax.statistics import placed, statistics_of, trained_names, with_statistics
from primacy.resets.jax.trees import Tree, blend, by_name, checksum, is_float, name_of, when
from primacy.resets.preview import preview_table
from primacy.resets.reset import Reset, require_reset

if TYPE_CHECKING:
    import pandas as pd


class _Plan(NamedTuple):
    shapes: Shapes
    strengths: dict[str, float]
    # The arrays whose optimiser state restarts, each with its name in the optimiser's own tree.
    restarted: dict[str, str]


@dataclass(frozen=True, eq=False)
class Resetter:
    """Pure functions, so they work under `jit` and `vmap`. A faulty selection is refused here.

    Targets may be left out, or be part of the tree. Learning-rate schedules run on through a reset,
    and so do random streams. Let `forward` run in evaluation mode where you can.

    With Flax linen, `init` is `lambda key: model.init(key, x)`. For an Equinox `(model, state)`
    pair, `trained` is `lambda pair: pair[0]`. With Flax NNX, pass the whole state:

    ```python
    graphdef = nnx.graphdef(model)  # And optimizer = nnx.Optimizer(model, tx, wrt=nnx.Param).
    resetter = Resetter(
        Reset(every=200_000, last_layers=2),
        lambda key: nnx.state(Model(nnx.Rngs(key))),
        tx,
        forward=lambda state: nnx.merge(graphdef, state)(x),
        trained=lambda state: nnx.filter_state(state, nnx.Param),
    )
    state, optimizer.opt_state, _ = resetter.step(step, key, nnx.state(model), optimizer.opt_state)
    nnx.update(model, state)
    ```

    Attributes:
        init: Draws new parameters from a key, with any running statistics.
        optimizer: The one that trains them. A partial reset needs `per_parameter` around Adam.
        forward: `forward(parameters)` runs the networks on any input. It shows which layers are
            last, and is needed for `last_layers` unless they lie in one list.
        trained: Picks the part of the tree that the optimiser sees, as `lambda v: v["params"]`
            does. The other arrays are then statistics, and are reset with their layer. Without
            it, leaves other than float arrays are left alone.

    >>> resetter = Resetter(Reset(last_layers=1), lambda key: eqx.nn.MLP(3, 1, 8, 2, key=key))
    >>> resetter.preview().parameter.tolist()
    ['layers.2.weight', 'layers.2.bias']
    """

    reset: Reset
    init: Callable[[jax.Array], Tree]
    optimizer: optax.GradientTransformation | None = None
    _: KW_ONLY
    forward: Callable[[Tree], Any] | None = None
    trained: Callable[[Tree], Tree] | None = None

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
        """`apply` if a reset falls at `now`. Give `since` if the count moves by more than one.

        The draw depends on `key`, `now` and the old weights, so twin critics may share a key.
        """
        trees = parameters, optimizer_state, targets
        due = self.reset.is_due(now, since)

        def applied() -> tuple[Tree, Tree, Tree]:
            own = jax.random.fold_in(key, checksum(self._trained(parameters)))
            return self.apply(jax.random.fold_in(own, now), *trees)

        return when(due, applied, trees)

    def apply(
        self, key: jax.Array, parameters: Tree, optimizer_state: Tree = None, targets: Tree = None
    ) -> tuple[Tree, Tree, Tree]:
        """New parameters from `init(key)`, with their optimiser state and same-named targets."""
        state, (_, strengths, restarted) = optimizer_state, self._plan
        if lacking := sorted(strengths.keys() - self._checked(parameters, "parameters")):
            raise InputError(f"The parameters lack {lacking[0]}, which `init` makes.")
        self._checked(targets, "targets")
        if (state is None) != (self.optimizer is None):
            raise InputError("Give the Resetter an optimiser and pass its state, or do neither.")
        old, drawn = by_name(parameters), by_name(self.init(key))
        fresh = {name: jnp.asarray(drawn[name], old[name].dtype) for name in strengths}
        parameters = blend(parameters, fresh, strengths)
        if self.optimizer and restarted:
            arrays = self._trained(parameters)
            state = restart(arrays, state, self.optimizer.init(arrays), set(restarted.values()))
        # A copy, since one array cannot be donated twice.
        return parameters, state, blend(targets, jax.tree.map(jnp.copy, fresh), strengths)

    @cached_property
    def _plan(self) -> _Plan:
        model = eqx.filter_eval_shape(self.init, jax.random.key(0))
        arrays, inner = by_name(model), trained_names(model, self.trained)
        statistics = statistics_of(model, inner) if self.trained else []
        shapes = {n: x.shape for n, x in arrays.items() if n in inner or n in statistics}
        chosen = self.reset.select_by_depth(shapes, lambda: self._depths(model, shapes, statistics))
        strengths = {  # A counter cannot go part of the way.
            name: strength if is_float(arrays[name]) else float(strength == 1)
            for name, strength in with_statistics(chosen, inner, statistics).items()
        }
        if self.optimizer is None or self.reset.keep_optimizer:
            return _Plan(shapes, strengths, {})
        seen, selected = self._trained(model), {inner[name] for name in strengths if name in inner}
        owners = restarted_owners(seen, jax.eval_shape(self.optimizer.init, seen), selected)
        restarted = {name for who in owners for name in who}
        return _Plan(shapes, strengths, {n: inner[n] for n in inner if inner[n] in restarted})

    def _trained(self, tree: Tree) -> Tree:
        return eqx.filter(self.trained(tree) if self.trained else tree, is_float)

    def _depths(self, model: Tree, shapes: Shapes, statistics: list[str]) -> dict[str, int]:
        weights = {name: shape for name, shape in shapes.items() if name not in statistics}
        if (forward := self.forward) is None:
            return placed(depths_in_sequence(weights), weights, statistics)
        chosen = jax.tree.map_with_path(lambda path, _: name_of(path) in shapes, model)

        def run(arrays: Tree) -> Any:
            others = eqx.filter(self.init(jax.random.key(0)), chosen, inverse=True)
            return forward(eqx.combine(arrays, others))

        depths = depths_by_flow(shapes, flow(run, eqx.filter(model, chosen)))
        return placed(depths, weights, statistics)

    def _checked(self, tree: Tree, role: str) -> set[str]:
        """The names in `tree`. One that `init` does not make would silently miss every reset."""
        shapes, arrays = self._plan.shapes, by_name(tree)
        arrays = {name: x for name, x in arrays.items() if is_float(x) or name in shapes}
        for name, array in arrays.items():
            if shapes.get(name) != array.shape:
                raise InputError(
                    f"The {role} have {name} of shape {array.shape}, and `init` makes no such "
                    f"array. Nest them as `init` does, which starts with {next(iter(shapes))}."
                )
        return set(arrays)
