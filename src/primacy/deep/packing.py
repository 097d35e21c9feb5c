"""A tree of many small arrays as a few buffers, which are cheap to pass to a compiled call."""

import math
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any, Self

import jax
import jax.numpy as jnp

# Copying an array of this many numbers costs about as much as passing it as its own argument.
_SMALL = 4096

Buffers = list[jax.Array]
Shapes = tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class Packing:
    """Small arrays lie end to end, in one buffer for each type. Large ones are never copied."""

    structure: Any
    shapes: Shapes
    groups: tuple[tuple[int, ...], ...]  # The leaves of each buffer.

    @classmethod
    def of(cls, tree: Any) -> Self:
        leaves, structure = jax.tree.flatten(tree)
        groups: dict[object, list[int]] = {}
        for index, x in enumerate(leaves):
            groups.setdefault(x.dtype.name if x.size <= _SMALL else index, []).append(index)
        return cls(structure, tuple(x.shape for x in leaves), tuple(map(tuple, groups.values())))

    def pack(self, tree: Any) -> Buffers:
        leaves = jax.tree.leaves(tree)
        groups = [[leaves[index] for index in group] for group in self.groups]
        return [_join(arrays) if len(arrays) > 1 else arrays[0] for arrays in groups]

    def unpack(self, buffers: Buffers) -> Any:
        leaves: dict[int, jax.Array] = {}
        for group, buffer in zip(self.groups, buffers, strict=True):
            shapes = tuple(self.shapes[index] for index in group)
            arrays = _split(buffer, shapes) if len(group) > 1 else [buffer]
            leaves.update(zip(group, arrays, strict=True))
        return self.structure.unflatten(leaves[index] for index in range(len(leaves)))


@jax.jit
def _join(arrays: list[jax.Array]) -> jax.Array:
    return jnp.concatenate([x.ravel() for x in arrays])


@partial(jax.jit, static_argnums=1)
def _split(buffer: jax.Array, shapes: Shapes) -> list[jax.Array]:
    ends = accumulate(map(math.prod, shapes))
    pairs = zip(shapes, ends, strict=True)
    return [buffer[end - math.prod(shape) : end].reshape(shape) for shape, end in pairs]
