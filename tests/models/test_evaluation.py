"""Comparison, behaviour, recovery and power."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

from primacy import InputError
from primacy.choice import (
    Bandit,
    Trials,
    calibration,
    check_behaviour,
    compare,
    fit,
    held_out_likelihood,
    outcome_primacy,
    power,
    profile_intervals,
    rare_events,
    reliability,
    residuals,
    robustness,
    simulate,
)
from primacy.choice.evaluation.selection import exceedance, random_effects


def test_exceedance_matches_sampling():
    counts = np.array([6.0, 4.5, 1.2])
    winners = np.random.default_rng(0).dirichlet(counts, 200_000).argmax(axis=1)
    np.testing.assert_allclose(exceedance(counts), np.bincount(winners) / 200_000, atol=0.004)


def test_decisive_evidence_gives_the_exact_omnibus_risk():
    evidence = np.array([[0, -50.0]] * 8 + [[-50, 0]] * 2)
    columns, risk = random_effects(evidence)
    share = (np.arange(10_000) + 0.5) / 10_000
    mixed = logsumexp(evidence[:, :, None], b=np.array([share, 1 - share]), axis=1)
    if_free = np.exp(mixed.sum(axis=0)).mean()
    assert risk == pytest.approx(0.5**10 / (0.5**10 + if_free), rel=1e-4)
    np.testing.assert_allclose(columns["frequency"], [9 / 12, 3 / 12])
    protected = (1 - risk) * (1 - 67 / 2048) + risk / 2
    assert columns["protected_exceedance"][0] == pytest.approx(protected, abs=1e-3)


def test_one_outlier_does_not_carry_the_group():
    evidence = np.array([[0, -3.0]] * 19 + [[-500, 0]])
    assert evidence.sum(axis=0).argmax() == 1
    assert random_effects(evidence)[0]["protected_exceedance"][0] > 0.99


def test_held_out_blocks_are_named_and_really_refitted(two_armed):
    # After a win, block 1 stays 3 times in 4, and block 2 once in 4.
    result = fit(two_armed("aaaab" + "aabab", 1, [1] * 5 + [2] * 5), "win-stay")
    held_out = held_out_likelihood(result, folds=2).iloc[0]
    expected = -2 * np.log(0.5 * 0.25**3 * 0.75)
    assert held_out["held_out"] == pytest.approx(expected, abs=0.05)
    assert held_out["held_out_unit"] == "blocks"


def test_a_single_block_is_cut_into_stretches():
    table = pd.DataFrame({"participant": 1, "choice": list("a" * 20 + "babab"), "reward": 1})
    result = fit(Trials(table), "win-stay")
    held_out = held_out_likelihood(result, folds=5).iloc[0]
    assert held_out["held_out_unit"] == "stretches of trials"
    assert held_out["held_out"] > 5 * -np.log(1e-4)


def test_the_true_model_wins_by_likelihood_and_by_behaviour(cohort):
    result = compare(cohort, ["chance", "win-stay", "ric"], folds=2, simulations=5, starts=4)
    table = result.table.set_index("model")
    assert list(table.index) == ["ric", "win-stay", "chance"]
    assert table["held_out"].idxmin() == table["best_held_out_for"].idxmax() == "ric"
    assert table.loc["ric", "protected_exceedance"] > 0.99
    assert table.loc["chance", "bic"] == pytest.approx(2 * 4000 * np.log(2))
    assert table.loc["chance", "likelihood_per_trial"] == pytest.approx(result.chance)
    assert "switch" not in table.loc["ric", "fails"] and "switch" in table.loc["chance", "fails"]


def test_a_best_model_that_behaves_wrongly_is_warned_of(cohort):
    result = compare(cohort, ["chance", "win-stay"], folds=2, simulations=5, starts=4)
    assert "win-stay fits best" in result.warnings[0]
    assert "switching on the second trial" in result.warnings[0]
    assert "With only" not in " ".join(result.warnings)


def test_a_comparison_of_few_people_says_that_its_checks_are_weak(cohort):
    few = cohort.select(cohort.frame["participant"].isin(cohort.participants[:3]))
    result = compare(few, ["chance", "win-stay"], folds=2, simulations=2, starts=1)
    assert "With only 3 participant(s)" in " ".join(result.warnings)


def test_the_people_are_measured_as_in_the_analysis(cohort, fitted):
    people = check_behaviour(cohort, fitted, simulations=2).set_index("measure")
    for name, effect in (
        ("outcome_primacy", outcome_primacy(cohort)),
        ("rare_events", rare_events(cohort)),
    ):
        found = people.loc[name, ["people", "people_low", "people_high"]]
        assert list(found) == pytest.approx([effect.difference, effect.low, effect.high])


def test_the_true_model_is_calibrated_with_flat_residuals(fitted):
    bins = calibration(fitted)
    assert bins["offers"].sum() == 8000
    assert np.average(np.abs(bins["observed"] - bins["predicted"]), weights=bins["offers"]) < 0.02
    by_trial = residuals(fitted)
    assert list(by_trial["trial"]) == list(range(2, 26))
    assert by_trial["residual"].abs().max() < 0.1 and by_trial["observed"][0] < 0.2


def test_reliability_tells_real_differences_from_noise(bandit):
    stay = np.linspace(0.05, 0.95, 20)
    values = pd.DataFrame({"stay_after_win": stay, "shift_after_loss": 0.5}, bandit.participants)
    result = fit(simulate("win-stay", bandit, values), "win-stay", starts=4)
    varied, constant = reliability(result)["correlation"]
    assert varied > 0.85 and constant < 0.5


def test_robustness_refits_under_other_bounds_and_priors(fitted):
    table = robustness(fitted).query("parameter == 'inverse_temperature'").set_index("variant")
    assert len(table) == 5
    assert table["upper_bound"]["wider bounds"] == pytest.approx(
        10 * table["upper_bound"]["as fitted"]
    )
    losses = table["negative_log_likelihood"]
    assert losses["as fitted"] < losses["hierarchical, prior weight 5"]


@pytest.mark.parametrize("refit", [held_out_likelihood, reliability, robustness, profile_intervals])
def test_what_refits_by_maximum_likelihood_refuses_a_hierarchical_fit(fitted, refit):
    with pytest.raises(InputError, match="not a hierarchical one"):
        refit(replace(fitted, group=pd.DataFrame()))


def test_power_is_high_for_a_special_first_outcome_and_low_for_a_plain_mean(tmp_path):
    even = pd.DataFrame({"high": [10, 6], "p_high": 0.5, "low": 0, "medium": [5, 3]})
    bandit = Bandit.from_problems(even, participants=60, trials=20)
    rule = {"inverse_temperature": 1, "exploration": 0.1}
    planned = partial(power, simulations=10, checkpoints=tmp_path)
    special = planned("ric", bandit, rule | {"learning_rate": 0.1})
    assert special["power"].item() >= 0.9 and len(list(tmp_path.iterdir())) == 10
    assert special.equals(planned("ric", bandit, rule | {"learning_rate": 0.1}))
    assert planned("running-mean", bandit, rule)["power"].item() <= 0.1


def test_power_is_missing_where_nothing_can_be_measured(bandit):
    alone = power("chance", bandit, sample_sizes=[1], simulations=2)
    assert alone["power"].isna().all() and alone["measurable"].item() == 0


def test_a_comparison_needs_two_likelihoods(cohort):
    with pytest.raises(InputError, match="at least two"):
        compare(cohort, ["ric", "instance-based"])
    with pytest.raises(InputError, match="Fix decay"):
        compare(cohort, ["ric", "chance", "instance-based"])
