"""SPR's update against a slow implementation that takes one sample at a time, in float64.

The slow one builds each noisy matrix, and uses XLA's own convolution. It shares only the draws.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from pixels.drawn_states import assert_same_gradient, doubled, generic_state

from primacy.deep import configure
from primacy.deep.environments.environment import Spaces
from primacy.deep.networks.distributional import project
from primacy.deep.networks.noisy import factors
from primacy.deep.replay.frames import Sequences

ACTIONS, ATOMS, DEPTH, SIZE, SHAPE = 3, 11, 2, 4, (20, 20, 4)
SUPPORT = np.linspace(-10, 10, ATOMS)
TINY = {"channels": 3, "hidden_width": 8, "atoms": ATOMS, "prediction_depth": DEPTH}
KEY = jax.random.key(5)


@pytest.fixture(scope="module")
def agent():
    settings = configure("spr", "atari:Pong", **TINY)
    return settings.hyperparameters.build(settings, Spaces(SHAPE, ACTIONS, True))


@pytest.fixture(scope="module")
def state(agent):
    return generic_state(agent, agent.spaces)


@pytest.fixture(scope="module")
def batch():
    generator = np.random.default_rng(1)
    views = generator.random((DEPTH + 2, SIZE, *SHAPE), np.float32)
    actions = generator.integers(ACTIONS, size=(DEPTH, SIZE), dtype=np.int32)
    return Sequences(
        observation=views[0],
        action=actions[0],
        reward=np.float32([0.3, -1, 9.5, 2]),
        discount=np.float32([0.9, 0, 0.9, 0.5]),
        next_observation=views[1],
        actions=actions,
        futures=views[2:],
        reached=np.array([[True, False, True, True], [True, False, False, True]]),
        weight=np.float32([1, 0.5, 0.7, 0.2]),
        rows=np.arange(SIZE),
    )


def noise_of(networks, key):
    projection_key, head_key = jax.random.split(key)
    layers = networks["projection"], networks["head"].value, networks["head"].advantage
    keys = projection_key, *jax.random.split(head_key)
    return [np.float64(each) for k, x in zip(keys, layers, strict=True) for each in draw(k, x)]


def draw(key, layer):
    return jax.jit(factors, static_argnums=(1, 2))(key, *layer.weight.shape)


def convolved(x, stack, strides):
    for layer, stride in zip(stack.layers, strides, strict=True):
        y = jax.lax.conv(x[None], layer.weight.transpose(3, 2, 0, 1), (stride, stride), "SAME")[0]
        x = jnp.maximum(y + layer.bias[:, None, None], 0)
    return (x - x.min()) / (x.max() - x.min() + 1e-5)


def encoded(networks, view):
    return convolved(view.transpose(2, 0, 1), networks["encoder"], (4, 2, 1))


def flat(latent):
    return latent.transpose(1, 2, 0).ravel()


def projected(networks, latent):
    return flat(latent) @ networks["projection"].weight + networks["projection"].bias


def noisy(layer, x, before, after):
    weight = layer.weight + layer.weight_scale * jnp.outer(before, after)
    return x @ weight + layer.bias + layer.bias_scale * after


def probabilities(networks, latent, noise):
    hidden = jnp.maximum(noisy(networks["projection"], flat(latent), *noise[:2]), 0)
    value = noisy(networks["head"].value, hidden, *noise[2:4])
    advantage = noisy(networks["head"].advantage, hidden, *noise[4:]).reshape(ACTIONS, ATOMS)
    odds = jnp.exp(value + advantage - advantage.mean(axis=0))
    return odds / odds.sum(axis=1, keepdims=True)


def c51(reward, discount, chances):
    """Algorithm 1 of Bellemare et al. (2017)."""
    shared = np.zeros(ATOMS)
    for atom, chance in zip(SUPPORT, chances, strict=True):
        place = (min(max(reward + discount * atom, -10), 10) + 10) / 2
        low = min(math.floor(place), ATOMS - 2)
        shared[low] += chance * (low + 1 - place)
        shared[low + 1] += chance * (place - low)
    return shared


def slow_loss(networks, view, actions, reached, weight, returns, futures, noise):
    latent = encoded(networks, view)
    value_loss = -returns @ jnp.log(probabilities(networks, latent, noise)[actions[0]])
    prediction_loss = 0
    for k in range(DEPTH):
        planes = jnp.zeros((ACTIONS, *latent.shape[1:])).at[actions[k]].set(1)
        latent = convolved(jnp.concatenate([latent, planes]), networks["transition"], (1, 1))
        predictor = networks["predictor"]
        guess = projected(networks, latent) @ predictor.weight + predictor.bias
        cosine = guess @ futures[k] / jnp.linalg.norm(guess) / jnp.linalg.norm(futures[k])
        prediction_loss += reached[k] * (2 - 2 * cosine) / DEPTH
    return weight * (value_loss + 5 * prediction_loss) / SIZE, value_loss


@pytest.fixture(scope="module")
def targets(agent, state, batch):
    return jax.jit(agent.targets)(state, batch, KEY)


def test_the_targets_are_double_distributional_and_free_of_noise_in_the_futures(
    state, batch, targets
):
    choice_noise, value_noise = (noise_of(state.parameters, k) for k in jax.random.split(KEY))
    online, slow, batch = doubled((state.parameters, state.targets, batch))
    disagreements = 0
    with jax.enable_x64():
        f, p = jax.jit(encoded), jax.jit(probabilities)
        for i, view in enumerate(batch.next_observation):
            best = (np.array(p(online, f(online, view), choice_noise)) @ SUPPORT).argmax()
            outcomes = np.array(p(slow, f(slow, view), value_noise))
            disagreements += best != (outcomes @ SUPPORT).argmax()
            returns = c51(batch.reward[i], batch.discount[i], outcomes[best])
            futures = [projected(slow, np.array(f(slow, x))) for x in batch.futures[:, i]]
            np.testing.assert_allclose(np.array(targets[0])[i], returns, atol=1e-5)
            np.testing.assert_allclose(np.array(targets[1])[:, i], futures, atol=1e-5)
    assert disagreements  # Otherwise this would pass without double Q-learning.


@pytest.mark.slow
def test_the_loss_its_gradient_and_the_priorities(agent, state, batch, targets):
    differentiated = jax.jit(jax.value_and_grad(agent.loss, has_aux=True))
    (loss, feedback), gradient = differentiated(state.parameters, batch, *targets, KEY)
    noise = noise_of(state.parameters, KEY)
    online, b, (returns, futures) = doubled((state.parameters, batch, targets))
    samples = b.observation, b.actions.T, b.reached.T, b.weight, returns, futures.swapaxes(0, 1)
    with jax.enable_x64():
        one = jax.jit(jax.value_and_grad(slow_loss, has_aux=True))
        results = [doubled(one(online, *each, noise)) for each in zip(*samples, strict=True)]
    (slow, _), slow_gradient = jax.tree.map(lambda *parts: sum(parts), *results)

    assert float(loss) == pytest.approx(slow, rel=1e-5)
    value_losses = [value_loss for (_, value_loss), _ in results]
    np.testing.assert_allclose(feedback.priorities, np.sqrt(value_losses), rtol=1e-5)
    assert_same_gradient(gradient, slow_gradient)


def test_a_return_between_two_atoms_is_shared_and_one_beyond_them_is_clipped():
    shared = project(np.float32([[0.25, 7]]), np.float32([[0.8, 0.2]]), np.float32([-1, 0, 1]))
    np.testing.assert_allclose(shared, [[0, 0.6, 0.4]], atol=1e-6)


def test_noise_is_drawn_apart_for_inputs_outputs_and_layers(state):
    draws = noise_of(state.parameters, KEY)
    assert len(set(np.concatenate(draws))) == sum(map(len, draws))


def test_noise_explores_in_training_and_is_off_in_evaluation(agent, state):
    images = np.random.default_rng(0).integers(256, size=(1, *SHAPE), dtype=np.uint8)
    act = jax.jit(lambda key, step: agent.act(state, images, key, step))
    keys = [jax.random.key(seed) for seed in range(30)]
    assert len({act(key, None).item() for key in keys}) == 1
    assert len({act(key, np.int32(10_000)).item() for key in keys}) > 1


@pytest.mark.parametrize(
    ("step", "chance"), [(1_999, 1), (2_000, 1), (3_000, 1001 / 2001), (4_001, 0), (None, 0.001)]
)
def test_the_chance_of_a_random_action(agent, step, chance):
    assert float(agent.exploration(step)) == pytest.approx(chance)
