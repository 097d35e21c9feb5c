"""Resets and diagnostics in a compiled loop with Flax and Optax. Its data are simulated."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax

from primacy.resets import Reset
from primacy.resets.jax import Resetter, diagnose, per_parameter

key, fresh_key = jax.random.split(jax.random.key(0))
inputs = jax.random.normal(key, (256, 4))
critic = nn.Sequential([nn.Dense(32), nn.relu, nn.Dense(1)])
init = jax.jit(lambda key: critic.init(key, inputs))

optimizer = optax.chain(optax.clip_by_global_norm(10), per_parameter(optax.adam(3e-3)))
reset = Reset(every=100, last_layers=1)
resetter = Resetter(reset, init, optimizer, forward=lambda params: critic.apply(params, inputs))


def loss(params, target):
    wanted = jnp.sin(inputs[:, :1]) + 0.5 * critic.apply(target, -inputs)
    return jnp.mean((critic.apply(params, inputs) - wanted) ** 2)


@jax.jit
def update(step, params, state, target):
    updates, state = optimizer.update(jax.grad(loss)(params, target), state)
    params = optax.apply_updates(params, updates)
    target = optax.incremental_update(params, target, 0.05)
    return resetter.step(step, key, params, state, target)


def activations(params, batch):
    _, seen = critic.apply(params, batch, capture_intermediates=True)
    return {"hidden": nn.relu(seen["intermediates"]["layers_0"]["__call__"][0])}


params = target = init(key)
state = optimizer.init(params)
print(resetter.preview(target))
for step in range(1, 251):
    params, state, target = update(step, params, state, target)

print(diagnose(params, init(fresh_key), inputs, critic.apply, activations).advice())
