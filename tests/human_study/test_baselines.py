"""Table 1's baselines against slow implementations that work from the list of past trials."""

import math
import random

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

from primacy.choice import Trials, fit, get_model
from primacy.choice.models.stepping import Layout, Response, Stepper, double_precision
from primacy.errors import InputError

LENGTH, DRAWS = 12, 4000
# Each trial is (option, payoff). The first option has more payoffs than one batch of instances.
PAST = [(1, 2.0), (0, 5.0), (0, -3.0), (1, 2.0), (0, 5.0), (0, 0.5), (1, 2.0), (0, 7.0), (0, -1.0)]


def chances(name, parameters, mean_payoff=0.0):
    """The model's chance of option 0 before each trial of `PAST`, and after the last."""
    model, offered = get_model(name), np.ones(2, bool)
    stepper = Stepper.of(model, Layout(("a", "b"), LENGTH))

    def step(state, trial):
        if model.policy:
            chance = jnp.exp(model.policy(p, state, offered))[0]
        else:
            keys = jax.random.split(jax.random.key(0), DRAWS)
            chance = (jax.vmap(lambda key: model.choose(p, state, offered, key))(keys) == 0).mean()
        return stepper.update(p, state, Response(*trial)), chance

    with double_precision():
        p = {key: jnp.asarray(float(value)) for key, value in parameters.items()}
        trials = tuple(map(np.array, zip(*PAST, (0, 0.0), strict=True)))
        run = jax.jit(lambda: jax.lax.scan(step, stepper.first(p, mean_payoff), trials)[1])
        return np.asarray(run())


def mean_change(past, first, before):
    payoffs = [before, *(payoff for _, payoff in past)]
    return (first + np.abs(np.diff(payoffs)).sum()) / len(payoffs)


def slow_rl(past, start, learning_rate, sensitivity, normalized, inertia=0.0):
    values = [start, start]
    for option, payoff in past:
        values[option] = (1 - learning_rate) * values[option] + learning_rate * payoff
    spread = mean_change(past, sensitivity, start) if normalized else 1
    chance = 1 / (1 + math.exp(-sensitivity * (values[0] - values[1]) / spread))
    return (1 - inertia) * chance + inertia * (past[-1][0] == 0) if past else chance


def slow_sampler(past, luck, beta, w, epsilon, k, delta):
    t = len(past) + 1
    if luck.random() < epsilon ** ((t - 1) / (t + LENGTH**delta)):
        return luck.randrange(2)
    size, sums = luck.randint(1, k), []
    for option in 0, 1:
        seen = [past[0][1], *(payoff for chosen, payoff in past[1:] if chosen == option)]
        sample = [seen[-1], *luck.choices(seen, k=size - 1)]
        pulled = [(1 - w) * x + w * sum(seen) / len(seen) for x in sample]
        variability = (
            1 + sum(abs(b[1] - a[1]) for a, b in zip([(0, 0), *past], past, strict=False))
        ) / t
        sums.append(sum(math.copysign(abs(y) ** (1 + variability) ** -beta, y) for y in pulled))
    return max((0, 1), key=lambda option: (sums[option], luck.random()))


def slow_instances(past, luck, decay, noise, start):
    blends = []
    for option in 0, 1:
        times = {start: [0]}
        for time, (chosen, payoff) in enumerate(past, 1):
            if chosen == option:
                times.setdefault(payoff, []).append(time)
        weights = {}
        for payoff, seen in times.items():
            u = luck.random()
            activation = math.log(sum((len(past) + 1 - time) ** -decay for time in seen))
            weights[payoff] = math.exp(
                (activation + noise * math.log((1 - u) / u)) / noise / 2**0.5
            )
        blends.append(sum(x * weight for x, weight in weights.items()) / sum(weights.values()))
    return max((0, 1), key=lambda option: (round(blends[option], 12), luck.random()))


@pytest.mark.parametrize(
    ("name", "extra"),
    [("basic-rl", {}), ("normalized-rl", {}), ("normalized-rl-inertia", {"inertia": 0.3})],
)
def test_the_rl_baselines_follow_their_equations(name, extra):
    p = {"learning_rate": 0.2, "sensitivity": 1.3, **extra}
    slow = [slow_rl(PAST[:t], 1.5, normalized=name != "basic-rl", **p) for t in range(10)]
    assert chances(name, p, mean_payoff=1.5) == pytest.approx(slow, abs=1e-12)


@pytest.mark.parametrize(
    ("name", "slow", "values"),
    [
        ("explorative-sampler", slow_sampler, (0.6, 0.3, 0.05, 4, 0.55)),
        ("instance-based", slow_instances, (1.5, 0.6, 5.0)),
    ],
)
def test_the_sampling_baselines_choose_as_often_as_slow_ones(name, slow, values):
    luck = random.Random(0)
    expected = [
        1 - sum(slow(PAST[:t], luck, *values) for _ in range(DRAWS)) / DRAWS for t in range(10)
    ]
    found = chances(name, dict(zip(get_model(name).bounds, values, strict=True)))
    assert np.ptp(expected) > 0.4
    assert found == pytest.approx(expected, abs=3 * (0.5 / DRAWS) ** 0.5)


def test_a_start_that_only_a_simulation_knows_cannot_be_fitted():
    trials = Trials(pd.DataFrame({"participant": 1, "choice": [0, 1], "reward": [1, 0]}))
    with pytest.raises(InputError, match="only a simulation knows"):
        fit(trials, "normalized-rl")
