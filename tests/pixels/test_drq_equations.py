"""A whole DrQ update against a slow one in float64, with XLA's own convolution and one batch."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.scipy.stats import norm
from pixels.drawn_states import assert_same_gradient, doubled, generic_state

from primacy.deep import Spaces, configure
from primacy.deep.networks import actor_critic
from primacy.deep.replay.replay import Batch

SIZE, ACTIONS, SIDE = 6, 2, 12
TINY = {
    "image_size": SIDE,
    "channels": 3,
    "encoder_layers": 2,
    "feature_size": 5,
    "hidden_width": 7,
}
CRITIC_SIDE = ("encoder", "critic_bottleneck", "critic_1", "critic_2")


def features(networks, images):
    x = images.transpose(0, 3, 1, 2).astype(float) / 255
    for layer in networks["encoder"].layers:
        x = jnp.pad(x, [(0, 0), (0, 0), (0, 1), (0, 1)])
        x = jax.lax.conv(x, layer.weight.transpose(3, 2, 0, 1), (2, 2), "VALID")
        x = jnp.maximum(x + layer.bias[:, None, None], 0)
    return x.transpose(0, 2, 3, 1).reshape(len(x), -1)


def narrowed(layer, x):
    y = x @ layer.weight + layer.bias
    y = (y - y.mean(1, keepdims=True)) / jnp.sqrt(y.var(1, keepdims=True) + 1e-6)
    return jnp.tanh(y * layer.norm.scale + layer.norm.offset)


def forward(network, x):
    for layer in network.hidden:
        x = jnp.maximum(x @ layer.weight + layer.bias, 0)
    return x @ network.output.weight + network.output.bias


def policy(actor, networks, images, noise):
    head = forward(actor.head, narrowed(actor.bottleneck, features(networks, images)))
    mean, std = head[:, :ACTIONS], jnp.exp(6 * jnp.tanh(head[:, ACTIONS:]) - 4)
    z = mean + std * noise
    return jnp.tanh(z), (norm.logpdf(z, mean, std) + 2 * jnp.log(jnp.cosh(z))).sum(1)


def both_q(networks, images, action):
    x = jnp.hstack([narrowed(networks["critic_bottleneck"], features(networks, images)), action])
    return jnp.hstack([forward(networks[name], x) for name in ("critic_1", "critic_2")])


def critic_loss(critics, before, batch, noise):
    old, then = before.parameters, batch.next_observation
    action, log_density = policy(old["actor"], old, then, noise)
    value = both_q(before.targets, then, action).min(1) - jnp.exp(old["temperature"]) * log_density
    y = batch.reward + batch.discount * value
    return ((both_q(critics, batch.observation, batch.action) - y[:, None]) ** 2).sum(1).mean()


def actor_loss(actor, critics, temperature, images, noise):
    action, log_density = policy(actor, critics, images, noise)
    value = both_q(critics, images, action).min(1)
    return (temperature * log_density - value).mean(), -log_density.mean()


@pytest.fixture(scope="module")
def update():
    """The state before and after, the metrics, and the views and the noise that were drawn."""
    settings = configure("drq", "dmc:finger-spin", learning_rate=0.01, **TINY)
    spaces = Spaces((SIDE, SIDE, 3), ACTIONS)
    agent, generator = settings.hyperparameters.build(settings, spaces), np.random.default_rng(1)
    now, then = generator.integers(256, size=(2, SIZE, SIDE, SIDE, 3), dtype=np.uint8)
    action, reward = generator.random((SIZE, ACTIONS), np.float32), generator.random(SIZE, "f")
    batch = Batch(now, action, reward, np.float32([0.99, 0, 0.9, 0.99, 0.5, 0.99]), then)
    before, key = generic_state(agent, spaces), jax.random.key(2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(actor_critic, "_PIXELS_AT_A_TIME", 2 * SIDE**2)  # Three parts.
        after, feedback = jax.jit(agent.update)(before, batch, key, 0)
    view_key, noise_key, *_ = jax.random.split(key, 4)
    noise = jax.random.normal(noise_key, (2, SIZE, ACTIONS))
    return doubled(
        (before, after, feedback.metrics, jax.jit(agent.augment)(batch, view_key), noise)
    )


def gradient_of(after, name):
    """Adam's first moment, after one step, is a tenth of the gradient."""
    return jax.tree.map(lambda _, s: 10 * s[0].mu, after.parameters[name], after.optimizer[name])


@pytest.mark.slow
def test_the_critics_loss_alone_trains_the_encoder(update):
    before, after, metrics, views, (next_noise, _) = update
    critics = {name: before.parameters[name] for name in CRITIC_SIDE}
    with jax.enable_x64():
        loss, slow = doubled(
            jax.jit(jax.value_and_grad(critic_loss))(critics, before, views, next_noise)
        )
    assert metrics["critic_loss"] == pytest.approx(loss, rel=1e-5)
    assert_same_gradient({name: gradient_of(after, name) for name in CRITIC_SIDE}, slow)
    assert after.optimizer["encoder"].layers[0].weight[0].count == 1


def test_the_actor_and_the_temperature_step_on_the_new_critics_and_the_same_view(update):
    before, after, metrics, views, (_, noise) = update
    actor, temperature = before.parameters["actor"], np.exp(before.parameters["temperature"])
    with jax.enable_x64():
        differentiated = jax.jit(jax.value_and_grad(actor_loss, has_aux=True))
        found = differentiated(actor, after.parameters, temperature, views.observation, noise)
    (loss, entropy), slow = doubled(found)
    assert metrics["actor_loss"] == pytest.approx(loss, rel=1e-5)
    assert_same_gradient(gradient_of(after, "actor"), slow)
    assert_same_gradient(gradient_of(after, "temperature"), temperature * (entropy + ACTIONS))


def test_the_target_has_its_own_averaged_encoder(update):
    before, after, *_ = update
    assert set(after.targets) == set(CRITIC_SIDE)
    new = {name: after.parameters[name] for name in CRITIC_SIDE}
    for old, online, moved in zip(
        *map(jax.tree.leaves, (before.targets, new, after.targets)), strict=True
    ):
        np.testing.assert_allclose(moved, 0.995 * old + 0.005 * online, atol=1e-7)
