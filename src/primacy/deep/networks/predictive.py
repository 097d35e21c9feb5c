"""SPR's networks: encoder f, transition model h, projection g, predictor q and the value head."""

import math
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp

from primacy.deep.environments.environment import Spaces
from primacy.deep.networks.dense import Dense
from primacy.deep.networks.distributional import DuelingHead
from primacy.deep.networks.encoders import Residual, Stack
from primacy.deep.networks.noisy import NoisyDense

if TYPE_CHECKING:
    from primacy.deep.agents.spr import Spr

Networks = dict[str, Any]

# The (size, stride) of each convolution.
_KERNELS = {"nature": [(8, 4), (4, 2), (3, 1)], "coarse": [(4, 4), (4, 4)]}


def draw_networks(key: jax.Array, h: "Spr", spaces: Spaces) -> Networks:
    keys = jax.random.split(key, 5)
    encoder = _draw_encoder(keys[0], h, spaces.observation_shape[-1])
    one = jax.ShapeDtypeStruct((1, *spaces.observation_shape), jnp.float32)
    latent = jax.eval_shape(lambda f, x: f(x), encoder, one).shape
    networks = {
        "encoder": encoder,
        "projection": NoisyDense.draw(keys[1], math.prod(latent), h.hidden_width, h.weight_noise),
        "head": DuelingHead.draw(keys[2], h.hidden_width, spaces.actions, h.atoms, h.weight_noise),
    }
    if not h.prediction_depth:
        return networks
    widths = [latent[-1] + spaces.actions, latent[-1], latent[-1]]
    if h.encoder == "dense":
        transition = Stack.dense(keys[3], widths)
    else:
        transition = Stack.convolutional(keys[3], widths, [(3, 1), (3, 1)])
    square = jax.nn.initializers.lecun_normal()(keys[4], (h.hidden_width,) * 2, jnp.float32)
    return networks | {"transition": transition, "predictor": Dense.of(square)}


def encode(networks: Networks, views: jax.Array) -> jax.Array:
    """f(s), flattened."""
    return rescale(networks["encoder"](views)).reshape(len(views), -1)


def roll_out(networks: Networks, views: jax.Array, actions: jax.Array, choices: int) -> jax.Array:
    """ẑ_0 = f(s) and ẑ_k = h(ẑ_{k-1}, a_{k-1}), flattened, as (K + 1, batch, features)."""
    latents = [rescale(networks["encoder"](views))]
    for action in jax.nn.one_hot(actions, choices, dtype=jnp.float32):
        latent = latents[-1]
        planes = jnp.expand_dims(action, range(1, latent.ndim - 1))
        planes = jnp.broadcast_to(planes, (*latent.shape[:-1], choices))
        latents.append(rescale(networks["transition"](jnp.concatenate([latent, planes], axis=-1))))
    return jnp.stack([latent.reshape(len(views), -1) for latent in latents])


def log_returns(
    networks: Networks,
    features: jax.Array,
    key: jax.Array | None = None,
    projected: jax.Array | None = None,
) -> jax.Array:
    """Log probabilities, (batch, actions, atoms). Each layer has its own noise, if there is a key.

    `projected` is g(features) without noise, where the caller has it already.
    """
    projection_key, head_key = (None, None) if key is None else jax.random.split(key)
    projection = networks["projection"]
    mean = projection(features) if projected is None else projected
    hidden = jax.nn.relu(mean + projection.disturbance(features, projection_key))
    return networks["head"](hidden, head_key)


def rescale(x: jax.Array) -> jax.Array:
    """(x - min) / (max - min + 1e-5) over the whole of each sample."""
    flat = x.reshape(len(x), -1)
    low, high = flat.min(axis=1, keepdims=True), flat.max(axis=1, keepdims=True)
    scaled = (flat - low) * (1 / (high - low + 1e-5))
    return jax.lax.optimization_barrier(scaled).reshape(x.shape)  # Computed once, for all readers.


def _draw_encoder(key: jax.Array, h: "Spr", inputs: int) -> Stack | Residual:
    widths = [inputs, h.channels, 2 * h.channels, 2 * h.channels]
    if h.encoder == "residual":
        return Residual.draw(key, widths)
    if h.encoder == "dense":
        return Stack.dense(key, widths[:2])
    kernels = _KERNELS[h.encoder]
    return Stack.convolutional(key, widths[: len(kernels) + 1], kernels)
