"""Likelihoods against hand calculations and a slow implementation in plain Python."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from primacy import InputError
from primacy.choice import Parameter, Part, compose, fit, get_model, latent_variables
from primacy.choice.inference.fitting import likelihood_of
from primacy.choice.models.catalogue import SETS, get_models
from primacy.choice.models.lanes import across_lanes

VALUES = {
    "learning_rate": 0.3,
    "positive_learning_rate": 0.6,
    "negative_learning_rate": 0.2,
    "first_learning_rate": 0.8,
    "rate_exponent": 0.7,
    "forgetting_rate": 0.25,
    "initial_value": 1.5,
    "inverse_temperature": 1.7,
    "exploration": 0.05,
    "trace_rate": 0.4,
    "trace_weight": 1.2,
}


def loss(trials, name, **values):
    return fit(trials, get_model(name).fix(**values)).table["negative_log_likelihood"].sum()


def slow_loss(trials, parts, p):
    total, start = 0.0, p.get("initial_value", 0)
    for row in trials.frame.to_dict("records"):
        if row["trial"] == 1:
            q, n, trace = (dict.fromkeys(trials.options, x) for x in (start, 0, 0))
        choice = row["choice"]
        if not isinstance(choice, str):
            continue
        offered = [k for k in q if row[f"offered_{k}"]]
        among = [k for k in offered if "optimistic" in parts and not n[k]] or offered
        if "epsilon-greedy" in parts:
            weights = {k: float(q[k] == max(q[j] for j in among)) for k in among}
        else:
            beta, habit = p["inverse_temperature"], p.get("trace_weight", 0)
            weights = {k: math.exp(beta * q[k] + habit * trace[k]) for k in among}
        epsilon, share = p.get("exploration", 0), weights.get(choice, 0) / sum(weights.values())
        total -= math.log((1 - len(offered) * epsilon) * share + epsilon)
        for k in q:
            trace[k] += p.get("trace_rate", 0) * ((k == choice) - trace[k])
            payoff = row["reward"] if k == choice else row[f"forgone_{k}"]
            if math.isnan(payoff):
                q[k] += p.get("forgetting_rate", 0) * (start - q[k])
            else:
                n[k] += 1
                q[k] += slow_rate(parts, p, n[k], payoff > q[k]) * (payoff - q[k])
    return total


def slow_rate(parts, p, number, better):
    if number == 1 and ("first-outcome" in parts or "free-first-rate" in parts):
        return p.get("first_learning_rate", 1)
    if "asymmetric" in parts:
        return p["positive_learning_rate" if better else "negative_learning_rate"]
    return p.get("learning_rate") or number ** -p.get("rate_exponent", 1)


@pytest.mark.parametrize(
    "name",
    [
        "optimistic+first-outcome+trace",
        "free-start+free-first-rate+asymmetric+forgetting+softmax",
        "optimistic+power-law-rate+epsilon-greedy",
        "running-mean",
    ],
)
def test_parts_match_a_slow_implementation_on_ragged_data(messy, name):
    values = {key: VALUES[key] for key in get_model(name).bounds}
    expected = slow_loss(messy, name.split("+"), values)
    assert loss(messy, name, **values) == pytest.approx(expected, rel=1e-12)


RIC = {"learning_rate": 0.5, "inverse_temperature": 1, "exploration": 0.1}


def test_ric_by_hand(two_armed):
    # A toss; the untried option; values (4, 2); values (2, 2).
    chances = [0.5, 0.9, 0.8 / (1 + math.exp(-2)) + 0.1, 0.5]
    found = loss(two_armed("abaa", [4, 2, 0, 1]), "ric", **RIC)
    assert found == pytest.approx(-np.log(chances).sum())


def test_a_miss_keeps_its_row_and_changes_nothing(two_armed):
    with_miss = two_armed(["a", None, "b", "a"], [4, None, 2, 0])
    assert with_miss.frame["trial"].iloc[3] == 4
    assert loss(with_miss, "ric", **RIC) == loss(two_armed("aba", [4, 2, 0]), "ric", **RIC)


def test_the_block_column_alone_restarts_the_state_and_parameters_are_shared(two_armed):
    once = loss(two_armed("abaa", [4, 2, 0, 1]), "ric", **RIC)
    often = two_armed("abaa" * 40, [4, 2, 0, 1] * 40, np.arange(40).repeat(4))
    assert loss(often, "ric", **RIC) == pytest.approx(40 * once)


def test_first_trials_one_trial_blocks_and_unchosen_options(two_armed):
    assert loss(two_armed("aaa", [0, 0, 0], [1, 2, 3]), "ric", **RIC) == pytest.approx(math.log(8))
    assert loss(two_armed("aaa", [0, 0, 0]), "ric", **RIC) == pytest.approx(-math.log(0.005))


@given(st.floats(1, 1e6), st.floats(1, 1e6))
def test_extreme_preferences_stay_exact_in_log_space(two_armed, beta, reward):
    trials, values = two_armed("abb", [reward, 0, 0]), RIC | {"inverse_temperature": beta}
    expected = math.log(2) + np.logaddexp(0, beta * reward)
    assert loss(trials, "ric", **values | {"exploration": 0}) == pytest.approx(expected)
    assert loss(trials, "ric", **values) <= -math.log(0.5 * 0.9 * 0.1) + 1e-12


@pytest.mark.parametrize("low", [0, -1])
def test_win_stay_by_hand_whatever_the_coding_of_a_loss(two_armed, low):
    trials = two_armed("aaabb", [1, 1, low, low, 1])
    found = loss(trials, "win-stay", stay_after_win=0.9, shift_after_loss=0.7)
    assert found == pytest.approx(-np.log([0.5, 0.9, 0.9, 0.7, 0.3]).sum())


def test_a_start_sees_the_last_block(two_armed):
    def carry(p, state, block):
        return {} if block.previous is None else {"values": block.previous["values"] / 2}

    model = compose("carrying", Part("half of the last values", start=carry)).fix(**RIC)
    latents = latent_variables(fit(two_armed("aab", [8, 0, 0], [1, 2, 3]), model))
    assert list(latents["value_a"][:3]) == [0, 2, 0.5]
    assert list(latents["prediction_error"][:3]) == [8, -2, 0]


def test_gradients_match_finite_differences(cohort):
    likelihood, people = likelihood_of(cohort, "ric"), np.arange(20)
    points = np.random.default_rng(0).uniform(0.1, 0.6, (20, 3))
    slopes = [
        (likelihood.loss(people, points + step) - likelihood.loss(people, points - step)) / 2e-6
        for step in 1e-6 * np.eye(3)
    ]
    found = likelihood.surface(people, points).gradient
    np.testing.assert_allclose(found, np.transpose(slopes), rtol=1e-5, atol=1e-5)


def test_lanes_agree_with_vmap():
    def function(x, i):
        outer = jnp.where(x[:, None] > x, x, 1.0).sum(0) + jax.nn.log_softmax(x)[i]
        return x.at[i].add(2) * outer, jax.lax.cond(i > 0, jnp.sin, jnp.cos, x), jnp.ones(2)

    x, i = np.random.default_rng(0).normal(size=(3, 5)).astype("float32"), np.int32([0, 1, 2, 1, 0])
    found = jax.jit(across_lanes(function))(x, i)
    for ours, theirs in zip(found, jax.jit(jax.vmap(function, -1, -1))(x, i), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-5)


@given(st.sampled_from(["linear", "log", "logit"]), st.floats(0.01, 0.99))
def test_scales_invert_and_have_the_right_slope(scale, position):
    parameter, at = Parameter("x", 0.5, 40, scale=scale), np.array([position])
    assert parameter.position_of(parameter.value_at(at)) == pytest.approx(position)
    slope = (parameter.value_at(at + 1e-6) - parameter.value_at(at - 1e-6)) / 2e-6
    assert parameter.slope_at(at) == pytest.approx(slope, rel=1e-5)
    assert list(parameter.value_at(np.array([0.0, 1.0]))) == [0.5, 40]


def test_names_compose_and_carry_settings():
    model = get_model("arbitrary+softmax+initial_value=0:30+learning_rate=0.4")
    assert [each.name for each in model.free] == ["inverse_temperature", "initial_value"]
    assert (model.bounds["initial_value"], model.fixed) == ((0, 30), {"learning_rate": 0.4})
    for name, members in SETS.items():
        assert tuple(each.name for each in get_models(name)) == members


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("rik", "Did you mean ric"),
        ("chance+trace", "not made of parts"),
        ("ric+learning_rat=1", "Did you mean learning_rate"),
        ("ric+learning_rate=2", "from 0 to 1"),
        ("ric+learning_rate=1:0", "the lower first"),
        ("ric+learning_rate=nan", "finite bounds"),
        ("ric+learning_rate=0,5", "decimal points"),
    ],
)
def test_bad_names_are_refused(name, message):
    with pytest.raises(InputError, match=message):
        get_model(name)
