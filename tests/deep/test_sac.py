import math

import jax
import numpy as np
import pytest
from deep.slow_sac import SlowSac

from primacy.deep import Sac, Spaces, configure
from primacy.deep.interventions.redrawing import redraw
from primacy.deep.networks.gaussian import squashed_gaussian
from primacy.deep.replay.replay import Batch
from primacy.resets import Reset
from primacy.resets.jax.trees import parameter_names

SPACES = Spaces((3,), 2)
AGENT = Sac(hidden_width=6, learning_rate=1e-2, l2=0.01).build(None, SPACES)
init, update = jax.jit(lambda key: AGENT.init(key, SPACES)), jax.jit(AGENT.update)


def by_name(tree):
    return dict(zip(parameter_names(tree), map(np.asarray, jax.tree.leaves(tree)), strict=True))


def batch_of(seed):
    shapes = [(8, 3), (8, 2), 8, 8, (8, 3)]
    random = np.random.default_rng(seed)
    batch = Batch(*(random.uniform(-1, 1, shape).astype(np.float32) for shape in shapes))
    return batch._replace(discount=np.float32(0.99) * (batch.discount > -0.5))


def trained(updates):
    state = init(jax.random.key(0))
    for count in range(updates):
        state, _ = update(state, batch_of(count), jax.random.key(count), count)
    return state


def test_updates_match_a_slow_independent_sac():
    state = trained(0)
    # Biases off zero keep the finite differences away from the ReLU's kink.
    lifted = jax.tree.map(lambda x: x + 0.05 * (x.ndim == 1), state.parameters)
    state = state._replace(parameters=lifted, targets={n: lifted[n] for n in state.targets})
    slow = SlowSac(by_name(state.parameters), learning_rate=1e-2, l2=0.01)
    for count in range(3):
        key, batch = jax.random.key(count), batch_of(count)
        state, feedback = update(state, batch, key, count)
        expected = slow.update(batch, *np.asarray(jax.random.normal(key, (2, 8, 2)), float))
        for name, value in expected.items():
            assert feedback.metrics[name] == pytest.approx(value, rel=1e-4)
    moments = by_name(state.optimizer)
    for name, weight in by_name(state.parameters).items():
        np.testing.assert_allclose(moments[f"{name}.0.mu"], slow.first[name], rtol=2e-3, atol=1e-5)
        np.testing.assert_allclose(weight, slow.weights[name], atol=2e-5)
    for name, weight in by_name(state.targets).items():
        np.testing.assert_allclose(weight, slow.targets[name], atol=1e-6)


def test_initial_weights_are_orthogonal_with_the_published_gains():
    weights = by_name(trained(0).parameters)
    mean, scale = np.split(weights.pop("actor.output.weight"), 2, axis=1)
    matrices = [(x, 2) for name, x in weights.items() if name.endswith("weight")]
    for matrix, squared_gain in [*matrices, (mean, 2), (scale, 1)]:
        np.testing.assert_allclose(np.linalg.svd(matrix)[1] ** 2, squared_gain, rtol=1e-4)
    assert not any(x.any() for name, x in weights.items() if not name.endswith("weight"))
    assert not np.array_equal(weights["critic_1.output.weight"], weights["critic_2.output.weight"])


def test_the_paper_preset_has_the_published_settings():
    published = {
        "hidden_width": 256,
        "hidden_layers": 2,
        "learning_rate": 3e-4,
        "discount": 0.99,
        "target_rate": 0.005,
        "batch_size": 256,
        "buffer_size": 1_000_000,
        "initial_temperature": 1.0,
        "entropy_per_dimension": -0.5,
        "warmup_steps": 10_000,
        "replay_ratio": 1,
        "action_repeat": 1,
        "n_step": 1,
        "eval_every": 5_000,
        "eval_episodes": 10,
        "reset_every": 200_000,
    }
    settings = configure("sac", "gym:Pendulum-v1", reset="periodic").flat()
    assert {name: settings[name] for name in published} == published


def test_the_log_density_by_hand_and_at_saturation():
    action, log_density = squashed_gaussian(np.array([[0.0, 0.0], [50.0, 0.0]]), np.zeros((2, 1)))
    peak = 4 - 0.5 * math.log(2 * math.pi)
    np.testing.assert_allclose(action[:, 0], [0, 1])
    np.testing.assert_allclose(log_density, [peak, peak + 100 - math.log(4)], rtol=1e-6)


def test_evaluation_takes_the_mean_action_and_training_samples():
    state, observations = trained(0), batch_of(0).observation
    mean = np.tanh(state.parameters["actor"](observations)[:, :2])
    np.testing.assert_allclose(AGENT.act(state, observations, jax.random.key(1), None), mean, 1e-5)
    assert not np.allclose(AGENT.act(state, observations, jax.random.key(1), 5), mean)


def test_dropout_and_layer_norm_change_the_loss():
    def critic_loss(**options):
        agent, key = Sac(hidden_width=6, **options).build(None, SPACES), jax.random.key(1)
        state = agent.init(jax.random.key(0), SPACES)
        return float(agent.critic_loss(state.targets, state, batch_of(0), np.zeros((8, 2)), key)[0])

    assert len({critic_loss(), critic_loss(dropout=0.5), critic_loss(layer_norm=True)}) == 3


@pytest.mark.parametrize(
    ("reset", "changed"),
    [
        (Reset(), ("actor", "critic", "temperature")),
        (Reset(last_layers=1), ("actor.o", "critic_1.o", "critic_2.o", "temperature")),
        (Reset(parameters="critic_*"), ("critic",)),
    ],
)
def test_a_reset_changes_weights_targets_and_moments_together_and_nothing_else(reset, changed):
    old, fresh = trained(3), init(jax.random.key(9))
    new = redraw(old, fresh, reset.select(parameter_names(old.parameters), AGENT.networks))
    for trees in zip(old, fresh, new, strict=True):
        before, drawn, after = map(by_name, trees)
        for name, array in after.items():
            np.testing.assert_array_equal(
                array, (drawn if name.startswith(changed) else before)[name]
            )


def test_the_first_step_after_a_partial_reset_is_a_fresh_optimisers():
    old = trained(20)
    reset = redraw(old, init(jax.random.key(9)), {"critic_1.output.bias": 1.0})
    after, _ = update(reset, batch_of(0), jax.random.key(0), 20)
    step = after.parameters["critic_1"].output.bias - reset.parameters["critic_1"].output.bias
    assert abs(step.item()) == pytest.approx(1e-2, rel=1e-4)  # Adam's first step is its rate.
