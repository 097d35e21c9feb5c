"""Tracing a function that was written for NumPy, such as a wrapper's `np.clip(x, -10, 10)`."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from numpy.lib.mixins import NDArrayOperatorsMixin


class _Redirecting(NDArrayOperatorsMixin):
    """A JAX array on which NumPy's functions call their namesakes in JAX."""

    def __init__(self, array: jax.Array) -> None:
        self.array = array

    def __getattr__(self, name: str) -> Any:
        return getattr(self.array, name)

    def __array_function__(self, function: Any, _: Any, given: Any, named: Any) -> Any:
        given, named = jax.tree.map(_bare, (given, named))
        return _Redirecting(getattr(jnp, function.__name__)(*given, **named))

    def __array_ufunc__(self, function: Any, method: str, *given: Any, **named: Any) -> Any:
        plain = method == "__call__"
        return self.__array_function__(function, (), given, named) if plain else NotImplemented


def traced(function: Callable[[Any], Any], x: jax.Array) -> jax.Array:
    """It raises an AttributeError or a TypeError where JAX cannot follow the function."""
    return _bare(function(_Redirecting(x)))


def _bare(x: Any) -> Any:
    return x.array if isinstance(x, _Redirecting) else x
