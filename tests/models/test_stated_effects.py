"""Simulated studies with a stated effect, and their power."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from primacy import choice
from primacy.choice.evaluation.effect_power import power_table
from primacy.choice.simulation.population import Population, two_level_study
from primacy.choice.simulation.stated import StatedEffect, parse_difference
from primacy.errors import InputError

PEOPLE = {
    "typical": {"inverse_temperature": 3},
    "spread": {"learning_rate": 0.15, "inverse_temperature": 1},
}
MODEL = choice.get_model("q-learning")


@pytest.fixture(scope="module")
def task():
    return choice.get_task("reversal", participants=6, trials=40)


def stated_effect(treated=0.45, **others):
    return StatedEffect(parameter="learning_rate", control=0.3, treated=treated, **others)


def drawn(task, effect, size=4000):
    random = np.random.default_rng(0)
    study = two_level_study(task, size, effect.within, random)
    return Population.of(MODEL, task, effect).draw(study, random)


def test_people_have_the_stated_values_in_natural_units(task):
    people = drawn(task, stated_effect(**PEOPLE))
    groups = people.drop(columns="participant").groupby("treatment")
    assert people["participant"].is_unique and groups.size().tolist() == [2000, 2000]
    np.testing.assert_allclose(groups.median(), [[0.3, 3], [0.45, 3]], rtol=0.04)
    np.testing.assert_allclose(groups.std().loc["control"], [0.15, 1], rtol=0.06)


def test_sessions_have_the_stated_correlation(task):
    effect = stated_effect(within=True, correlation=0.5, **PEOPLE)
    rates = drawn(task, effect).pivot(index="participant", columns="treatment")["learning_rate"]
    assert rates.corr().iloc[0, 1] == pytest.approx(0.5, abs=0.04)
    np.testing.assert_allclose(rates.median(), [0.3, 0.45], rtol=0.04)


def test_a_study_within_people_is_counterbalanced(task):
    design = two_level_study(task, 10, True, np.random.default_rng(0)).design
    assert (design.groupby(["participant", "treatment"]).size() == 40).all()
    assert design.groupby("participant")["treatment"].first().value_counts().tolist() == [5, 5]


@pytest.mark.parametrize(
    ("stated", "message"),
    [
        ({}, "Add --typical inverse_temperature=VALUE --spread learning_rate=VALUE inverse_t"),
        (PEOPLE | {"typical": {"inverse_temperature": 0}}, "must lie between its bounds"),
        (PEOPLE | {"typical": {"beta": 3}}, "free parameter of q-learning"),
        (PEOPLE | {"spread": {"learning_rate": 0.6, "inverse_temperature": 1}}, "below 0.4"),
        (PEOPLE | {"spread": {"learning_rate": -1}}, "0 or more"),
        (PEOPLE | {"correlation": 2}, "from 0 to 1"),
    ],
)
def test_a_population_that_cannot_be_is_refused(task, stated, message):
    with pytest.raises(InputError, match=message):
        Population.of(MODEL, task, stated_effect(**stated))


def test_a_formula_is_no_stated_effect():
    with pytest.raises(InputError, match="PARAMETER=CONTROL:TREATED"):
        parse_difference("learning_rate ~ group")


@pytest.mark.parametrize(("treated", "power", "wrong"), [(0.4, 2, 1), (0.2, 1, 2), (0.3, 3, 0)])
def test_power_counts_every_study_and_only_the_right_sign(treated, power, wrong):
    low = pd.Series([0.1, 0.2, -2, -0.5, np.nan])
    studies = pd.DataFrame(
        {"participants": 8, "low": low, "high": low + 1, "converged": low.notna()}
    )
    (row,) = power_table(studies, stated_effect(treated), "m").itertuples()
    assert (row.power, row.wrong_sign, row.unconverged) == (power / 5, wrong / 5, 1 / 5)
    assert (row.low, row.high) == pytest.approx(binomtest(power, 5).proportion_ci())
