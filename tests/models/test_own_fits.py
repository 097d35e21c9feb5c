"""A participant's default fit depends neither on other people nor on the unit of reward."""

from dataclasses import replace

import jax
import numpy as np
import pandas as pd
import pytest
from models.test_task_models import MODELS, session

from primacy.choice import Trials, fit, get_model
from primacy.choice.inference.fitting import likelihood_of
from primacy.choice.inference.likelihood import SCREEN, log_likelihoods
from primacy.choice.models.stepping import double_precision

LOSS = "negative_log_likelihood"
BANDIT_MODELS = [
    "win-stay",
    "ric+trace",
    "arbitrary+forgetting+asymmetric",
    "power-law+lasting-first",
    "recent-mean+epsilon-greedy",
    "anchored-habit",
]
# These have no equation that another lacks.
NESTED = {"go-no-go", "go-bias", "pavlovian", "model-free", "model-based", "hybrid", "ewa"}
EVERY_MODEL = [*BANDIT_MODELS, *(name for name in MODELS if name not in NESTED)]


def in_unit(trials, unit):
    money = trials.frame.filter(regex="^reward$|^forgone_") / unit
    return replace(trials, frame=trials.frame.assign(**money))


def with_outlier(trials):
    """One more person, whose rewards are far larger and whose block is longer."""
    other = pd.concat([in_unit(trials, 1 / 31).frame] * 2).assign(participant="outlier", block=1)
    other["trial"] = np.arange(len(other))
    return Trials(pd.concat([trials.frame, other], ignore_index=True), options=trials.options)


@pytest.mark.slow
@pytest.mark.parametrize("name", EVERY_MODEL)
def test_every_model_has_a_likelihood_of_its_own_with_finite_gradients(name, messy):
    trials = session(MODELS[name][0])[0] if name in MODELS else messy
    likelihood, people = likelihood_of(trials, name), np.arange(len(trials.participants))
    positions = np.random.default_rng(0).uniform(
        0.2, 0.6, (len(people), len(likelihood.model.free))
    )
    by_trial, values = likelihood.by_trial(positions), likelihood.values_at(positions)

    other = likelihood_of(in_unit(trials, 3.7), name)
    np.testing.assert_allclose(other.by_trial(positions), by_trial, atol=1e-6)

    crowded = likelihood_of(with_outlier(trials), name)
    for parameter, value in crowded.values_at(positions, people).items():
        assert list(value) == list(values[parameter])
    with double_precision():
        gradient = jax.grad(lambda p: log_likelihoods(likelihood.history, p).sum())(values)
    assert np.isfinite(jax.tree.leaves(gradient)).all()


def test_every_way_of_summing_gives_the_same_likelihood_and_gradient(messy):
    likelihood, people = likelihood_of(messy, "arbitrary"), np.arange(3)
    points = np.random.default_rng(0).random((3, SCREEN, 4))
    positions, screened = points[:, 0], likelihood.loss(people, points)
    summed = -likelihood.history.sum_by_participant(likelihood.by_trial(positions))
    forward = likelihood.surface(people, positions)
    np.testing.assert_allclose([forward.loss, screened[:, 0]], [summed] * 2)
    np.testing.assert_allclose(likelihood.loss(people, points[:, -5:]), screened[:, -5:])
    with double_precision():
        total = jax.jit(jax.grad(lambda p: -log_likelihoods(likelihood.history, p).sum()))
        reverse = jax.device_get(total(likelihood.values_at(positions)))
    for axis, each in enumerate(likelihood.model.free):
        slope = likelihood.ranges[each.name].slope_at(positions[:, axis])
        np.testing.assert_allclose(reverse[each.name] * slope, forward.gradient[:, axis], atol=1e-8)


def test_fits_stay_when_others_join_or_the_unit_changes(cohort):
    few = cohort.select(cohort.frame["participant"].isin(cohort.participants[:6]))
    alone = fit(few, "arbitrary")
    crowded = fit(with_outlier(few), "arbitrary")
    pd.testing.assert_frame_equal(crowded.table[:6], alone.table, check_exact=True)
    divided = fit(in_unit(few, 3.7), "arbitrary")
    np.testing.assert_allclose(divided.table[LOSS], alone.table[LOSS], atol=0.05)


def test_each_participant_has_the_bounds_of_what_they_saw():
    table = pd.DataFrame(
        {"participant": list("ppqq"), "choice": list("abca"), "reward": [0.5, -2, 0, 70]}
    ).assign(offered_c=[False, False, True, True])
    likelihood = likelihood_of(Trials(table), "arbitrary")
    assert list(likelihood.ranges["initial_value"].high) == [4, 140]
    assert list(likelihood.ranges["exploration"].high) == [1 / 2, 1 / 3]
    assert likelihood.model.bounds["initial_value"] == (-140, 140)
    again = likelihood_of(Trials(table), likelihood.model.fix(learning_rate=0.5))
    assert list(again.ranges["initial_value"].high) == [4, 140]
    pinned = likelihood_of(Trials(table), likelihood.model.bound(initial_value=(0, 9)))
    assert list(pinned.ranges["initial_value"].high) == [9, 9]


def test_forced_trials_teach_and_are_not_counted():
    table = pd.DataFrame({"participant": 1, "choice": list("aba"), "reward": [1, 0, 1]})
    model = get_model("q-learning").fix(learning_rate=1).bound(inverse_temperature=(1, 2))
    row = fit(Trials(table.assign(forced=[True, True, False])), model).table.iloc[0]
    assert (row["trials"], row[LOSS]) == (1, pytest.approx(np.log(1 + np.exp(-2))))
    assert row["bic"] == pytest.approx(2 * row[LOSS])
