"""Random changes to images that leave their meaning alone (Kostrikov et al. 2021)."""

import jax
import jax.numpy as jnp


def shift(images: jax.Array, key: jax.Array, most: int) -> jax.Array:
    """Move each image by up to `most` pixels along each axis, repeating its edge.

    `images` is (batch, height, width, frames), and the frames of one image move together.
    """
    padded = jnp.pad(images, [(0, 0), (most, most), (most, most), (0, 0)], mode="edge")
    corners = jax.random.randint(key, (len(images), 2), 0, 2 * most + 1)

    def crop(image: jax.Array, corner: jax.Array) -> jax.Array:
        return jax.lax.dynamic_slice(image, (*corner, 0), images.shape[1:])

    return jax.vmap(crop)(padded, corners)


def dim_or_brighten(images: jax.Array, key: jax.Array, scale: float) -> jax.Array:
    """Multiply each image by 1 + scale clip(N(0, 1), -2, 2)."""
    normal = jax.random.normal(key, (len(images), 1, 1, 1), jnp.float32)
    return images * jax.lax.optimization_barrier(1 + scale * jnp.clip(normal, -2, 2))


def to_unit_range(images: jax.Array) -> jax.Array:
    return images.astype(jnp.float32) * (1 / 255)
