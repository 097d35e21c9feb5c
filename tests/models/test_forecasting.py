"""Comparing hierarchical fits by their prediction of later choices."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from models.hand_made import posterior_fit
from scipy.special import expit
from scipy.stats import ttest_rel

from primacy import choice
from primacy.choice.evaluation.forecasting import (
    held_out_scores,
    later_trials,
    ranking,
    rivals_of_best,
)
from primacy.choice.hierarchy.design import Design
from primacy.errors import InputError


@pytest.fixture(scope="module")
def trials():
    """Six people with 8 trials off a drug and then 8 on it. Everyone misses the very last."""
    step = np.tile(np.arange(16), 6)
    columns = {"participant": np.arange(96) // 16, "drug": np.where(step < 8, "off", "on")}
    columns |= {"choice": np.where(step == 15, None, "a"), "reward": 1, "time": step / 2}
    return choice.Trials(pd.DataFrame(columns), options=("a", "b"))


@pytest.mark.parametrize(
    ("formula", "held"), [("1", [12, 13, 14]), ("drug", [6, 7, 14]), ("time", [12, 13, 14])]
)
def test_the_last_choices_of_each_condition_are_held_out(trials, formula, held):
    design = Design.of(trials, ["learning_rate"], [f"learning_rate ~ {formula}"])
    later = later_trials(trials, design, folds=4) & trials.scored
    assert [np.flatnonzero(each).tolist() for each in later.reshape(6, 16)] == [held] * 6


def test_too_many_folds_are_refused(trials):
    with pytest.raises(InputError, match="Lower --folds"):
        later_trials(trials, Design.of(trials, ["learning_rate"]), folds=20)


def test_a_choice_is_scored_by_its_mean_probability(trials):
    values = {"learning_rate": 1, "inverse_temperature": np.array([[0.0], [2.0]])}
    fitted, later = posterior_fit(trials, "q-learning", [], values), np.arange(96) % 16 >= 13
    scores = held_out_scores(trials, fitted.model, fitted.posterior, later)
    np.testing.assert_allclose(scores["held_out"], -2 * np.log((0.5 + expit(2)) / 2))
    assert (scores["held_out_trials"] == 2).all()
    stuck = replace(fitted.posterior, problems=("R-hat is 2.",))
    assert held_out_scores(trials, fitted.model, stuck, later)["held_out"].isna().all()


def test_models_are_ranked_by_paired_differences_if_they_converged():
    losses = {"stuck": [0] * 4, "poor": [9, 19, 30, 39], "good": [1, 11, 21, 31]}
    losses["close"] = [3, 10, 22, 31]
    scores = pd.DataFrame(losses).melt(var_name="model", value_name="held_out", ignore_index=False)
    scores = scores.reset_index(names="participant").assign(held_out_trials=20)
    table = ranking(scores, dict.fromkeys(losses, ()) | {"stuck": ("R-hat is 2.",)})
    assert table["model"].tolist() == ["good", "close", "poor", "stuck"]
    ends = table.loc[2, ["delta_held_out_low", "delta_held_out_high"]].to_numpy(float)
    paired = ttest_rel(losses["poor"], losses["good"]).confidence_interval()
    np.testing.assert_allclose(ends / 4, paired)
    assert table.loc[0, "likelihood_per_trial"] == pytest.approx(np.exp(-64 / 80))
    assert table.iloc[3].dropna().to_dict() == {"model": "stuck", "participants": 4, "converged": 0}
    assert rivals_of_best(table) == ["close"]
    assert not ranking(scores, dict.fromkeys(losses, ("Stuck.",)))["converged"].any()
