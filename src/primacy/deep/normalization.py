"""Standardising observations by the mean and variance of all that training has seen."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

_CLIP = 10.0
_OBSERVATIONS = ("observation", "next_observation", "futures")


class Moments(NamedTuple):
    samples: jax.Array
    mean: jax.Array
    variance: jax.Array

    @classmethod
    def none_yet(cls, shape: tuple[int, ...]) -> "Moments":
        return cls(jnp.int32(0), jnp.zeros(shape, jnp.float32), jnp.ones(shape, jnp.float32))

    def add(self, x: jax.Array) -> "Moments":
        """Welford's update."""
        samples, gap = self.samples + 1, x - self.mean
        mean = self.mean + gap / samples
        return Moments(samples, mean, self.variance + (gap * (x - mean) - self.variance) / samples)

    def standardize(self, x: jax.Array) -> jax.Array:
        return jnp.clip((x - self.mean) * jax.lax.rsqrt(self.variance + 1e-8), -_CLIP, _CLIP)

    def standardize_batch(self, batch: Any) -> Any:
        names = [name for name in batch._fields if name in _OBSERVATIONS]
        return batch._replace(**{name: self.standardize(getattr(batch, name)) for name in names})
