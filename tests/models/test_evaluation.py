"""Comparison, behaviour, recovery and power."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp
from scipy.stats import norm, t

from primacy import InputError, reports
from primacy.choice import (
    Bandit,
    Trials,
    calibration,
    check_behaviour,
    compare,
    fit,
    get_model,
    get_task,
    held_out_likelihood,
    outcome_primacy,
    power,
    profile_intervals,
    rare_events,
    reliability,
    residuals,
    robustness,
    simulate,
    task_of,
)
from primacy.choice.evaluation.behaviour import behaviour_table
from primacy.choice.evaluation.folds import deal, halves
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
    stay = result.model.free[0]
    positions = np.linspace(0, 1, 10_001)
    chances, prior = stay.value_at(positions), norm.pdf(norm.ppf(0.001 + 0.998 * positions))
    mode = chances[(chances**3 * (1 - chances) * prior).argmax()]
    predicted = (5 * mode + 0.5) / 6
    expected = -2 * np.log(0.5 * (1 - predicted) ** 3 * predicted)
    assert held_out["held_out"] == pytest.approx(expected, abs=0.02)
    assert held_out["held_out_unit"] == "blocks"


def test_one_slip_in_a_single_block_does_not_explode_the_held_out_loss(two_armed):
    result = fit(two_armed("a" * 20 + "baaaa", [1] * 20 + [0] + [1] * 4), "q-learning")
    held_out = held_out_likelihood(result, folds=5).iloc[0]
    assert held_out["held_out_unit"] == "stretches of trials"
    assert 3 < held_out["held_out"] < 25 * np.log(2) / 2


def blocks_of(**labels):
    table = pd.DataFrame(labels).rename_axis("block").reset_index()
    rows = table.loc[table.index.repeat(4)].reset_index(drop=True)
    return Trials(rows.assign(participant=1, choice="a", reward=1))


@pytest.mark.parametrize("column", ["condition", "problem", "valence"])
@pytest.mark.parametrize("labels", ["glgl", "gllg", "ggll", "glnglnglngln"])
def test_halves_and_folds_balance_whatever_blocks_share(column, labels):
    trials = blocks_of(**{column: list(labels)})
    for fold in halves(trials), deal(trials, 2)[0]:
        assert pd.crosstab(trials.frame[column], fold).nunique(axis=1).eq(1).all()


def test_a_block_without_a_peer_is_cut():
    assert list(halves(blocks_of(condition=list("glg")))) == [0] * 4 + [0, 0, 1, 1] + [1] * 4
    fold, by_block = deal(blocks_of(condition=list("gl")), 4)
    assert list(fold) == [0, 1, 2, 3] * 2 and not by_block.any()


def test_conditions_that_alternate_do_not_become_the_halves(bandit):
    stay = np.linspace(0.05, 0.95, 20)
    played = []
    for seed, (name, own) in enumerate({"gain": stay, "loss": 1 - stay}.items()):
        values = pd.DataFrame({"stay_after_win": own, "shift_after_loss": 0.5}, bandit.participants)
        frame = simulate("win-stay", bandit, values, seed=seed).frame.assign(condition=name)
        played.append(frame[frame["block"].astype(int) % 2 == seed])
    frame = pd.concat(played).sort_index()
    row = reliability(fit(Trials(frame, options=bandit.options), "win-stay", starts=4)).iloc[0]
    assert row["correlation"] > -0.4 and row["within_conditions"] > 0.7


def test_holm_corrects_for_the_number_of_measures():
    rows = [("m", "x", *[0] * 6, p) for p in (0.04, 0.001, 0.03, 0.5)]
    table = behaviour_table(rows)
    assert list(table["p"]) == pytest.approx([0.09, 0.004, 0.09, 0.5])
    assert list(table["passes"]) == [True, False, True, True]


def test_a_check_never_replays_the_numbers_that_made_the_data(bandit, truth, cohort, fitted):
    def first_choices(trials):
        return trials.choice_codes[trials.frame["trial"] == 1]

    # An optimist's first choice is a coin toss, which only a shared stream could repeat.
    for replay in simulate(fitted, bandit), simulate("ric", task_of(cohort), truth):
        assert (first_choices(replay) == first_choices(cohort)).mean() < 0.65
    row = check_behaviour(cohort, "ric", truth, bandit=bandit, simulations=2).iloc[-1]
    half_gap = (row["simulated_high"] - row["simulated"]) / t.ppf(0.975, 1) / 3**0.5
    assert abs(row["people"] - row["simulated"]) != pytest.approx(half_gap)


def test_behaviour_is_skipped_with_the_reason_where_the_task_is_in_doubt(cohort, tmp_path):
    few = cohort.select(cohort.frame["participant"].isin(cohort.participants[:3]))
    task = replace(task_of(few), doubt="Name the schedule.", models=("chance", "win-stay"))
    result = compare(few, folds=2, starts=1, bandit=task)
    assert list(result.fits) == ["chance", "win-stay"]
    assert result.behaviour.empty and "not checked. Name the schedule." in result.warnings[0]
    reports.report(result, tmp_path)
    assert "Name the schedule." in (tmp_path / "report.html").read_text()
    with pytest.raises(InputError, match="Name the schedule"):
        check_behaviour(few, "chance", bandit=task)


@pytest.mark.slow
def test_a_model_free_learner_misses_the_transition_effect():
    task = get_task("two-step", participants=30)
    values = {p.name: float(p.value_at(np.array(0.5))) for p in get_model("hybrid").free}
    values |= {name: 6 for name in values if "inverse_temperature" in name}
    values |= {name: 0 for name in values if "persever" in name or "stick" in name}
    weight = next(name for name in values if "model_based" in name)
    people = simulate("hybrid", task, values | {weight: 1})
    for own, passes in (1, True), (0, False):
        table = check_behaviour(people, "hybrid", values | {weight: own}, simulations=5)
        row = table.set_index("measure").loc["transition_effect"]
        assert row["people"] > 0.05 and row["passes"] == passes


@pytest.mark.slow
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
