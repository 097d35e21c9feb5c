"""ReDo (Sokar et al. 2023) for any tree of JAX arrays: recycling the units that fall dormant."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import optax

from primacy.errors import InputError
from primacy.resets.jax.optimizers import restart_entries
from primacy.resets.jax.statistics import trained_names
from primacy.resets.jax.tracing import Units, hidden_layers
from primacy.resets.jax.trees import Tree, by_name, checksum, is_float, name_of, when
from primacy.resets.measures import DORMANT_SCORE
from primacy.resets.reset import Reset, require_threshold

Masks = dict[str, jax.Array]


@dataclass(frozen=True, eq=False)
class ReDo:
    """A dormant unit gets new incoming weights and zero outgoing ones, so outputs barely change.

    As published, the optimiser's moments for those weights start afresh, and its step counts and
    the targets stay. Units that feed a sum or a concatenation are left alone. The methods are pure,
    so they work under `jit` and `vmap`.

    Attributes:
        init: As for `Resetter`, and so are `optimizer` and `trained`.
        forward: `forward(parameters, batch)` runs the networks, and returns their outputs.
        every: The period, in whatever `step` is given.
        threshold: A unit is dormant if its mean |h| is at most this share of its layer's.

    >>> def init(key):
    ...     return eqx.nn.MLP(3, 1, 8, 1, key=key)
    >>> redo = ReDo(init, forward=lambda model, x: jax.vmap(model)(x))
    >>> dead = eqx.tree_at(lambda m: m.layers[0].bias, init(jax.random.key(0)), jnp.full(8, -99.0))
    >>> model, _, units = redo.step(1_000, jax.random.key(1), dead, jnp.ones((4, 3)))
    >>> int(units)
    8
    """

    init: Callable[[jax.Array], Tree]
    optimizer: optax.GradientTransformation | None = None
    _: KW_ONLY
    forward: Callable[[Tree, Any], Any]
    every: int = 1_000
    threshold: float = DORMANT_SCORE
    trained: Callable[[Tree], Tree] | None = None

    def __post_init__(self) -> None:
        require_threshold(self.threshold)
        Reset(every=self.every)

    def step(
        self,
        now: Any,
        key: jax.Array,
        parameters: Tree,
        batch: Any,
        optimizer_state: Tree = None,
        *,
        since: Any = None,
    ) -> tuple[Tree, Tree, jax.Array]:
        """`apply` if a period ends at `now`. Give `since` if the count moves by more than one."""
        due = Reset(every=self.every).is_due(now, since)
        unchanged = parameters, optimizer_state, jnp.int32(0)

        def applied() -> tuple[Tree, Tree, jax.Array]:
            own = jax.random.fold_in(key, checksum(self._trained(parameters)))
            return self.apply(jax.random.fold_in(own, now), parameters, batch, optimizer_state)

        return when(due, applied, unchanged)

    @eqx.filter_jit
    def apply(
        self, key: jax.Array, parameters: Tree, batch: Any, optimizer_state: Tree = None
    ) -> tuple[Tree, Tree, jax.Array]:
        """Recycle now, judging by `batch`: new parameters, their state, and the units' count."""
        if (optimizer_state is None) != (self.optimizer is None):
            raise InputError("Give ReDo an optimiser and pass its state, or do neither.")
        new, masks, count = recycled(
            self.forward, parameters, self.init(key), batch, self.threshold
        )
        if self.optimizer:
            inner, arrays = trained_names(new, self.trained), self._trained(new)
            own = {inner[name]: mask for name, mask in masks.items() if name in inner}
            fresh = self.optimizer.init(arrays)
            optimizer_state = restart_entries(arrays, optimizer_state, fresh, own)
        return new, optimizer_state, count

    def _trained(self, tree: Tree) -> Tree:
        return eqx.filter(self.trained(tree) if self.trained else tree, is_float)


def recycled(
    forward: Callable[[Tree, Any], Any], parameters: Tree, fresh: Tree, batch: Any, threshold: float
) -> tuple[Tree, Masks, jax.Array]:
    """The new parameters, the entries that changed, and how many units were dormant."""
    arrays, drawn = {n: x for n, x in by_name(parameters).items() if is_float(x)}, by_name(fresh)
    if unlike := [n for n, x in arrays.items() if n not in drawn or drawn[n].shape != x.shape]:
        raise InputError(f"`init` makes no {unlike[0]} like that of the parameters.")
    dormant = {
        layer: jnp.stack(layer.scores).mean(axis=0) <= threshold
        for layer in _hidden_layers(forward, parameters, arrays, batch)
    }
    changes = [(n, d[own], drawn[n]) for u, d in dormant.items() for n, own in u.incoming.items()]
    # Last, or the next layer's new weights would undo it.
    changes += [(n, d[own], 0) for u, d in dormant.items() for n, own in u.readers.items()]
    masks: Masks = {}
    for name, mask, values in changes:
        arrays[name] = jnp.where(mask, jnp.asarray(values, arrays[name].dtype), arrays[name])
        masks[name] = masks.get(name, False) | mask
    count = sum((mask.sum(dtype=jnp.int32) for mask in dormant.values()), jnp.int32(0))
    return _with(parameters, arrays), masks, count


def _hidden_layers(
    forward: Callable[[Tree, Any], Any], parameters: Tree, arrays: Mapping[str, Any], batch: Any
) -> list[Units]:
    def run(values: list[Any]) -> Any:
        outputs = forward(_with(parameters, dict(zip(arrays, values, strict=True))), batch)
        return eqx.filter(outputs, eqx.is_array)

    if found := hidden_layers(run, arrays):
        return found
    raise InputError(
        "ReDo found no hidden layer in `forward`. It needs a dense or convolutional layer whose "
        "units only other such layers read."
    )


def _with(tree: Tree, arrays: Mapping[str, Any]) -> Tree:
    return jax.tree.map_with_path(lambda path, leaf: arrays.get(name_of(path), leaf), tree)
