"""Hidden layers, found by following their units through a function's trace.

Every array that a layer's output reaches carries, entry by entry, the number of its unit. So do
parameters carry the numbers of their own entries. Where the two meet, an entry belongs to a unit,
in whatever layout a library keeps it, and also in an ensemble under `vmap`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Literal

from primacy.resets.jax.layouts import MIXED, Product, carried, compact, is_rearranging, product_of

_CALLS = ("jit", "pjit", "closed_call", "custom_jvp_call", "custom_vjp_call", "checkpoint")


@dataclass(eq=False)
class Units:
    """The outputs of one dense or convolutional layer.

    Attributes:
        incoming: For its weight, its bias and any normalisation's arrays, each entry's unit.
        readers: The same for the weights that read the units.
        scores: Each unit's mean |h| over its layer's, once for each reading.
        escapes: They also go somewhere else, such as into a sum.
    """

    count: int
    incoming: dict[str, np.ndarray] = field(default_factory=dict)
    readers: dict[str, np.ndarray] = field(default_factory=dict)
    scores: list[jax.Array] = field(default_factory=list)
    escapes: bool = False


class _Mark(NamedTuple):
    """`entries` are of parameters that have met no unit yet, and `plain` says only moved about."""

    layer: Units | None = None
    units: Any = None
    entries: Mapping[str, np.ndarray] = {}
    plain: bool = False


def hidden_layers(function: Callable[[list[Any]], Any], arrays: Mapping[str, Any]) -> list[Units]:
    """Run `function` on the values of `arrays`, and find the layers that only others read."""
    values, tracer = list(arrays.values()), _Tracer({n: x.shape for n, x in arrays.items()})
    marks = [
        _Mark(entries={name: np.arange(x.size).reshape(x.shape)}, plain=True)
        for name, x in arrays.items()
    ]
    _escape(tracer.run(jax.make_jaxpr(function)(values), values, marks)[1])
    return [layer for layer in tracer.layers.values() if layer.readers and not layer.escapes]


class _Tracer:
    def __init__(self, shapes: Mapping[str, tuple[int, ...]]) -> None:
        self._shapes = shapes
        self.layers: dict[str, Units] = {}

    def run(self, traced: Any, values: Sequence[Any], marks: Sequence[_Mark]) -> tuple[Any, Any]:
        jaxpr, constants = getattr(traced, "jaxpr", traced), getattr(traced, "consts", ())
        known = {v: (x, _Mark()) for v, x in zip(jaxpr.constvars, constants, strict=True)}
        known |= zip(jaxpr.invars, zip(values, marks, strict=True), strict=True)

        def read(variables: Sequence[Any]) -> tuple[list[Any], list[_Mark]]:
            pairs = [(v.val, _Mark()) if isinstance(v, Literal) else known[v] for v in variables]
            return [value for value, _ in pairs], [mark for _, mark in pairs]

        for equation in jaxpr.eqns:
            results = zip(*self._equation(equation, *read(equation.invars)), strict=True)
            known |= zip(equation.outvars, results, strict=True)
        return read(jaxpr.outvars)

    def _equation(self, equation: Any, values: list[Any], marks: list[_Mark]) -> tuple[Any, Any]:
        primitive, settings = equation.primitive, equation.params
        if primitive.name in _CALLS:
            return self.run(settings.get("jaxpr") or settings["call_jaxpr"], values, marks)
        results = primitive.bind(*values, **settings)
        if primitive.multiple_results:
            return results, [_escape(marks)] * len(results)
        weights = [side for side, mark in enumerate(marks) if mark.plain]
        if len(weights) == 1 and (product := product_of(equation, weights[0])):
            return [results], [self._layer(product, values, marks)]
        return [results], [self._follow(equation, marks)]

    def _layer(self, product: Product, values: list[Any], marks: list[_Mark]) -> _Mark:
        ((name, entries),), read = marks[product.side].entries.items(), marks[1 - product.side]
        if read.layer:
            self._read(read.layer, read.units, product, values[1 - product.side], name, entries)
        in_weight, in_output = product.units()
        layer = self.layers.setdefault(name, Units(int(in_weight.max()) + 1))
        layer.incoming |= (found := self._owners({name: entries}, in_weight))
        layer.escapes |= not found
        return _Mark(layer, in_output)

    def _read(
        self, layer: Units, units: np.ndarray, product: Product, h: Any, name: str, entries: Any
    ) -> None:
        own = compact(units)
        if own.min() == MIXED or any(own.shape[axis] > 1 for axis in product.samples):
            layer.escapes = True
            return
        layer.readers |= (found := self._owners({name: entries}, product.on_weight(units)))
        layer.escapes |= not found
        activity = jnp.abs(h).astype(float).mean(axis=product.samples, keepdims=True)
        scores = activity / (activity.mean(axis=product.summed, keepdims=True) + 1e-9)
        flat = np.broadcast_to(own, scores.shape).ravel()
        with np.errstate(divide="ignore"):  # A unit that is not read gets NaN, and so stays.
            share = 1 / np.bincount(flat, minlength=layer.count)
        layer.scores.append(jnp.bincount(flat, scores.ravel(), length=layer.count) * share)

    def _follow(self, equation: Any, marks: list[_Mark]) -> _Mark:
        """The same units and entries in the result, if this operation keeps them apart."""
        layers = {mark.layer for mark in marks if mark.layer}
        units: list[Any] = [carried(equation, mark.units) for mark in marks if mark.layer]
        entries: dict[str, Any]
        entries = {n: carried(equation, x) for mark in marks for n, x in mark.entries.items()}
        if len(layers) > 1 or any(x is None for x in [*units, *entries.values()]):
            return _escape(marks)
        if not layers:
            return _Mark(entries=entries, plain=is_rearranging(equation) and marks[0].plain)
        (layer,), apart = layers, [x for x in map(compact, units) if x.min() != MIXED]
        if not apart:  # Such as a layer norm's variance, which its scale may have joined.
            return _Mark(layer, units[0], entries)
        if any((x != apart[0]).any() for x in apart):
            return _escape(marks)
        own = np.broadcast_to(apart[0], units[0].shape)
        layer.incoming |= self._owners(entries, own)
        return _Mark(layer, own)

    def _owners(self, entries: Mapping[str, Any], units: np.ndarray) -> dict[str, np.ndarray]:
        """Each entry's unit, for the parameters whose entries have one each."""
        found = {}
        for name, numbers in entries.items():
            places, own = np.broadcast_arrays(compact(numbers), compact(units))
            owners = np.full(self._shapes[name], MIXED)
            owners.put(places, own)
            if min(places.min(), owners.min()) > MIXED and (owners.take(places) == own).all():
                found[name] = compact(owners)
        return found


def _escape(marks: Sequence[_Mark]) -> _Mark:
    for layer in filter(None, (mark.layer for mark in marks)):
        layer.escapes = True
    return _Mark()
