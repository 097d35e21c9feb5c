"""Taking a batch of images in equal chunks, which stay in a CPU's cache."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp


def mean_over_chunks(function: Callable[..., Any], count: int, arrays: Any, key: jax.Array) -> Any:
    """The mean of `function(*chunk, key)`, where each chunk has a key of its own."""
    if count == 1:
        return function(*arrays, key)
    chunks, compiled = (
        (*_split(arrays, count), jax.random.split(key, count)),
        jax.jit(function, inline=True),
    )
    shapes = jax.eval_shape(compiled, *jax.tree.map(lambda x: x[0], chunks))

    def add(total: Any, chunk: Any) -> tuple[Any, None]:
        return jax.tree.map(lambda a, b: a + b / count, total, compiled(*chunk)), None

    return jax.lax.scan(add, jax.tree.map(jnp.zeros_like, shapes), chunks)[0]


def map_chunks(function: Callable[[jax.Array], jax.Array], count: int, x: jax.Array) -> jax.Array:
    """`function(x)`, which gives a row for each sample."""
    return (
        function(x) if count == 1 else jax.lax.map(function, _split(x, count)).reshape(len(x), -1)
    )


def _split(arrays: Any, count: int) -> Any:
    """Equal chunks of each array, along a new first axis."""
    return jax.tree.map(lambda x: x.reshape(count, -1, *x.shape[1:]), arrays)
