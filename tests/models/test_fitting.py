"""Maximum likelihood, its diagnostics and intervals, and the hierarchical fit."""

import math
from dataclasses import replace

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq, differential_evolution
from scipy.stats import norm

from primacy import InputError
from primacy.choice import (
    Bandit,
    Trials,
    fit,
    fit_hierarchical,
    get_model,
    latent_variables,
    profile_intervals,
    read_fits,
    read_trials,
    save_fits,
    simulate,
)
from primacy.choice.inference import maximum
from primacy.choice.inference.fitting import likelihood_of

LOSS = "negative_log_likelihood"


@pytest.mark.slow
def test_the_tournament_reaches_the_reference_optima(data_folder):
    reference = pd.read_csv(data_folder / "tournament/reference_fits.csv").query("model == 'ric'")
    reference.index = reference["set"] + "/" + reference["subject"].astype(str)
    result = fit(read_trials("tournament"), "ric")
    losses = result.table.set_index("participant")[LOSS]
    assert len(losses) == 200
    assert losses.sum() <= 115_105
    assert (losses - reference["nll"]).max() < 0.05
    low, high = result.model.bounds["inverse_temperature"]
    assert low <= 0.01 and high >= 1000 - 1e-9


def test_default_starts_find_a_narrow_optimum_in_two_learning_parameters(data_folder):
    reference = pd.read_csv(data_folder / "tournament/reference_fits.csv")
    best = reference.query("model == 'arbitrary' and set == 'competition' and subject == 35")
    person = read_trials("tournament", where="participant=competition/35")
    assert fit(person, "arbitrary").table[LOSS].item() < best["nll"].item() + 0.05


def test_an_independent_optimiser_finds_nothing_better(cohort, fitted):
    likelihood = likelihood_of(cohort, "ric")
    for person in range(3):
        found = differential_evolution(
            lambda x, person=person: likelihood.loss(np.full(x.shape[1], person), x.T),
            [(0, 1)] * 3,
            rng=0,
            tol=1e-6,
            polish=False,
            vectorized=True,
            updating="deferred",
        )
        assert fitted.table[LOSS][person] <= found.fun + 1e-3


def test_a_result_depends_neither_on_row_order_nor_on_the_others(cohort, fitted):
    rows = cohort.frame[cohort.frame["participant"].isin(["3", "11"])]
    shuffled = rows.sample(frac=1, random_state=0).sort_values("block", kind="stable")
    alone = fit(Trials(shuffled, options=cohort.options), fitted.model, starts=4)
    pd.testing.assert_frame_equal(
        alone.estimates.sort_index(), fitted.estimates.loc[["11", "3"]], check_exact=True
    )


def test_other_code_keeps_its_precision(fitted):
    assert fitted.table[LOSS].dtype == np.float64
    assert jnp.zeros(1).dtype == jnp.float32


def test_default_bounds_follow_the_reward_scale(cohort, fitted):
    scaled = Trials(
        cohort.frame.assign(reward=cohort.frame["reward"] * 1000), options=cohort.options
    )
    result = fit(scaled, "ric", starts=4)
    np.testing.assert_allclose(result.table[LOSS], fitted.table[LOSS], atol=0.01)
    ratio = np.divide(*(each.model.bounds["inverse_temperature"] for each in (fitted, result)))
    np.testing.assert_allclose(ratio, 1000)


def test_choices_are_labels_and_results_keep_the_users_identifiers(cohort, fitted):
    frame = cohort.frame.assign(
        choice=cohort.frame["choice"].map({"safe": 0, "risky": -1}),
        participant="00" + cohort.frame["participant"],
    )
    result = fit(Trials(frame), "ric", starts=4)
    np.testing.assert_allclose(result.table[LOSS], fitted.table[LOSS], atol=0.01)
    assert list(result.estimates.index[:2]) == ["001", "002"]
    assert list(result.estimates) == ["learning_rate", "inverse_temperature", "exploration"]


def test_a_failed_participant_is_flagged_and_the_rest_finish(caplog):
    table = pd.DataFrame(
        {"participant": ["fine"] * 3 + ["impossible"] * 2 + ["absent"] * 25, "reward": 1}
    ).assign(choice=[*"abb", *"aa"] + [None] * 25)
    result = fit(Trials(table), "ric+exploration=0+inverse_temperature=1+learning_rate=0.5")
    assert list(result.estimates.index) == ["fine"]
    assert list(result.table["failure"].str[:10]) == ["", "the model ", "no choices"]
    assert result.table[LOSS][0] == pytest.approx(math.log(4))
    assert "could not be fitted to 2 of 3" in caplog.text


def test_diagnostics_and_intervals_against_the_binomial(two_armed):
    # Of 20 choices after a win, all stay; of none after a loss, nothing can be known.
    always = fit(two_armed("a" * 21, 1), "win-stay")
    assert always.table.loc[0, ["on_bounds", "unidentified"]].str.contains(
        "stay_after"
    ).tolist() == [True, False]
    stay, shift = profile_intervals(always).itertuples()
    assert (stay.low, stay.high) == pytest.approx((math.exp(-1.9207 / 20), 0.9999), abs=1e-3)
    assert (shift.low, shift.high) == (1e-4, 0.9999)

    mostly = fit(two_armed("aaaaabbbbbaaaaabbbbba", 1), "win-stay")
    stay = profile_intervals(mostly).iloc[0]

    def excess(p):
        return 16 * math.log(0.8 / p) + 4 * math.log(0.2 / (1 - p)) - 1.9207

    expected = 0.8, brentq(excess, 0.1, 0.8), brentq(excess, 0.8, 0.999)
    assert tuple(stay[["estimate", "low", "high"]]) == pytest.approx(expected, abs=2e-3)
    assert mostly.table["starts_agreeing"][0] == 8


def test_profiles_follow_a_ridge_to_every_value_that_a_grid_accepts():
    arms = {"option": [0, 0, 1, 1], "payoff": [1, 0, 1, 0], "probability": [0.7, 0.3, 0.3, 0.7]}
    bandit = Bandit.from_problems(pd.DataFrame(arms), participants=20, trials=25)
    trials = simulate("q-learning", bandit, {"learning_rate": 0.3, "inverse_temperature": 3})
    result, likelihood = fit(trials, "q-learning"), likelihood_of(trials, "q-learning")
    grid = np.indices((48, 48)).reshape(2, -1).T / 47
    losses = likelihood.loss(np.arange(20), np.tile(grid, (20, 1, 1)))
    accepted = losses < result.table[[LOSS]].to_numpy() + 1.9
    intervals = profile_intervals(result)
    for axis, parameter in enumerate(result.model.free):
        ends, values = intervals[axis::2], parameter.value_at(grid[:, axis])
        inside = (values >= 0.99 * ends[["low"]].to_numpy()) & (
            values <= 1.01 * ends[["high"]].to_numpy()
        )
        assert inside[accepted].all()


def test_the_groups_spread_is_not_understated():
    arms = {"option": [0, 0, 1, 1], "payoff": [1, 0, 1, 0], "probability": [0.7, 0.3, 0.3, 0.7]}
    bandit = Bandit.from_problems(pd.DataFrame(arms), participants=100, trials=100)
    model = get_model("q-learning").fix(inverse_temperature=4)
    rates = model.free[0].value_at(norm.cdf(0.7 * norm.ppf(np.arange(0.5, 100) / 100)))
    trials = simulate(model, bandit, pd.DataFrame({"learning_rate": rates}, bandit.participants))
    group = fit_hierarchical(fit(trials, model, starts=2)).group.iloc[0]
    assert group["probit_sd"] == pytest.approx(0.7, abs=0.12)
    assert ((group["low"] < rates) & (rates < group["high"])).mean() >= 0.93


def test_a_flat_direction_is_named(two_armed):
    result = fit(two_armed("ab" * 10, [1, 0] * 10, np.arange(10).repeat(2)), "ric").table.iloc[0]
    doubtful = {*result["unidentified"].split(), *result["on_bounds"].split()}
    assert result["unidentified"] and doubtful >= {"learning_rate", "inverse_temperature"}


def test_pooling_beats_individual_fits_on_a_homogeneous_group(bandit):
    true = {"learning_rate": 0.4, "inverse_temperature": 1.0, "exploration": 0.1}
    alone = fit(simulate("ric", bandit, true, seed=5), "ric", starts=4)
    pooled = fit_hierarchical(alone)
    for name, value in true.items():
        errors = [np.abs(each.estimates[name] - value).mean() for each in (pooled, alone)]
        assert errors[0] < 0.8 * errors[1]
        assert pooled.group.set_index("parameter")["median"][name] == pytest.approx(value, rel=0.5)
    assert pooled.table[LOSS].sum() > alone.table[LOSS].sum()
    with pytest.raises(InputError, match="at least 5"):
        fit_hierarchical(replace(alone, table=alone.table[:2]))


def test_latents_align_with_the_input_and_give_the_likelihood(messy):
    given = messy.frame.sample(frac=1, random_state=0).reset_index(drop=True)
    model = get_model("ric").fix(learning_rate=0.3, inverse_temperature=2, exploration=0.1)
    result = fit(Trials(given, options=messy.options), model)
    latents = latent_variables(result)
    pd.testing.assert_series_equal(latents["choice"], given["choice"])
    assert -np.log(latents["choice_probability"]).sum() == pytest.approx(result.table[LOSS].sum())
    np.testing.assert_allclose(latents.filter(regex="^probability_").sum(axis=1), 1)
    assert (latents["probability_x"][~given["offered_x"]] == 0).all()


def test_finished_batches_are_reused_only_for_the_same_problem(
    cohort, fitted, tmp_path, monkeypatch
):
    fit(cohort, "ric", starts=4, checkpoints=tmp_path)
    monkeypatch.setattr(maximum, "search", lambda *_: 1 / 0)
    again = fit(cohort, "ric", starts=4, checkpoints=tmp_path)
    pd.testing.assert_frame_equal(again.table, fitted.table)
    with pytest.raises(ZeroDivisionError):
        fit(
            cohort.select(cohort.frame["block"] != "2"),
            fitted.model,
            starts=4,
            checkpoints=tmp_path,
        )
    next(tmp_path.iterdir()).write_bytes(b"PK\x03\x04 damaged")
    with pytest.raises(ZeroDivisionError):
        fit(cohort, "ric", starts=4, checkpoints=tmp_path)


def test_fits_read_back_and_a_newer_format_is_refused(fitted, tmp_path):
    names = ["007", "=1+1", "NA", *fitted.table["participant"][3:]]
    renamed = replace(fitted, table=fitted.table.assign(participant=names))
    save_fits([renamed], tmp_path)
    with pytest.raises(InputError, match="already exists"):
        save_fits([fitted], tmp_path)
    path = tmp_path / "fits.csv"
    back = read_fits(tmp_path, model="ric")
    pd.testing.assert_frame_equal(back[list(renamed.table)], renamed.table, check_dtype=False)
    path.write_text(path.read_text().replace("likelihood,1\n", "likelihood,2\n"))
    with pytest.raises(InputError, match="Upgrade"):
        read_fits(path)


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("ric", {"starts": 0}, "starts must be"),
        ("ric", {"seed": -1}, "seed must be"),
        ("instance-based", {}, "can only be simulated"),
        ("ric+exploration=0.4", {}, "from 0 to 0.333"),
    ],
)
def test_impossible_settings_are_refused(messy, model, settings, message):
    with pytest.raises(InputError, match=message):
        fit(messy, model, **settings)


def test_exploration_is_capped_by_the_options_on_offer_not_by_all():
    pairs = {"problem": [1, 1, 2, 2], "option": list("abcd"), "payoff": [0, 1, 0, 1]}
    bandit = Bandit.from_problems(pd.DataFrame(pairs), participants=1, trials=1000)
    trials = simulate("epsilon-greedy", bandit, {"learning_rate": 0.5, "exploration": 0.4})
    result = fit(trials, "epsilon-greedy+learning_rate=0.5", starts=2)
    assert result.model.bounds["exploration"][1] == 0.5
    assert result.table["exploration"].item() == pytest.approx(0.4, abs=0.03)
