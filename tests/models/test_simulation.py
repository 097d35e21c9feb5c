"""Bandits, and models playing them."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from primacy import InputError
from primacy.choice import (
    Bandit,
    Model,
    Parameter,
    Trials,
    check_model,
    draw_problems,
    fit,
    get_model,
    latent_variables,
    log_softmax,
    read_fits,
    read_problems,
    replicate,
    simulate,
)
from primacy.choice.tasks.payoffs import Payoffs

RIC = {"learning_rate": 0.5, "inverse_temperature": 2, "exploration": 0.1}


def test_simulated_choices_follow_the_likelihoods_probabilities(bandit):
    model = get_model("ric").fix(**RIC)
    latents = latent_variables(fit(simulate(model, bandit), model))
    risky = (latents["choice"] == "risky") - latents["probability_risky"]
    for _, errors in risky.groupby((latents["probability_risky"] * 3).astype(int)):
        assert abs(errors.mean()) < 3.5 * errors.sem()


def test_nothing_carries_over_between_blocks_or_runs(bandit):
    # Without exploration, ric tries both options first, unless it remembers them.
    for play in replicate("ric", bandit, RIC | {"exploration": 0}, simulations=3):
        blocks = play.choices.reshape(-1, 25)
        assert (blocks[:, 0] != blocks[:, 1]).all()


def test_a_participants_run_depends_on_the_seed_and_not_on_the_others(bandit, truth, cohort):
    backwards = bandit.recast(bandit.participants[::-1])
    same = simulate("ric", backwards, truth).frame.sort_index()
    pd.testing.assert_frame_equal(same, cohort.frame)
    first, second = replicate("ric", bandit, truth, simulations=2)
    assert (first.choices == cohort.choice_codes).all()
    assert (first.choices != second.choices).any()
    assert (simulate("ric", bandit, truth, seed=1).choice_codes != first.choices).any()


def test_a_ragged_design_is_repeated_with_its_offers_misses_and_feedback(messy):
    played = simulate("ric", Bandit.from_trials(messy), RIC).frame
    design = ["participant", "block", "trial", "offered_x", "offered_y", "offered_z"]
    pd.testing.assert_frame_equal(played[design], messy.frame[design])
    assert (played["choice"].isna() == messy.frame["choice"].isna()).all()
    assert played["forgone_x"].notna().any()
    assert played["forgone_x"][messy.frame["forgone_x"].isna()].isna().all()


def test_payoffs_follow_the_table(bandit):
    table = draw_problems(8, seed=1).set_index("problem").loc[bandit.design["problem"]]
    plays = list(replicate("ric", bandit, RIC, simulations=5))
    safe, risky = np.array([play.payoffs for play in plays]).transpose(2, 0, 1)
    assert (safe == table["medium"].to_numpy()).all()
    high = risky == table["high"].to_numpy()
    assert (high | (risky == table["low"].to_numpy())).all()
    shares = table.assign(share=high.mean(axis=0)).groupby("problem").mean()
    np.testing.assert_allclose(shares["share"], shares["p_high"], atol=0.03)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8).filter(lambda x: sum(x) > 0.01))
def test_alias_slots_keep_every_probability(weights):
    chances, count = np.array(weights) / sum(weights), len(weights)
    slots = Payoffs.of([(np.arange(count), chances, np.zeros(count))])
    kept = np.bincount(slots.main, slots.share) + np.bincount(slots.alias, 1 - slots.share, count)
    np.testing.assert_allclose(kept / count, chances, atol=1e-12)


def test_a_file_of_outcomes_gives_noise_and_offers(tmp_path):
    lines = ["Problem;Option;Payoff;SD", "01;a;1,5;2", "01;b;0;0", "02;b;3;0", "02;c;4;0"]
    (tmp_path / "problems.csv").write_text("\n".join(lines))
    bandit = Bandit.from_problems(
        read_problems(tmp_path / "problems.csv"), participants=1, trials=1
    )
    assert list(bandit.design["problem"]) == ["01", "02"]
    assert bandit.offered.tolist() == [[True, True, False], [False, True, True]]
    noisy = bandit.payoffs.main[: bandit.payoffs.count[0]]
    assert (noisy.mean(), noisy.std()) == pytest.approx((1.5, 2))


@pytest.mark.parametrize(
    ("means", "method"),
    [
        (np.zeros(400), "in any block."),
        (np.arange(400) // 50 * 3.0, "in the same block."),
        (np.arange(400) % 50 / 2, "in any block on the nearest trial (they drift)."),
    ],
)
def test_observed_payoffs_are_pooled_only_where_they_are_alike(means, method):
    random = np.random.default_rng(0)
    table = {"block": np.arange(400) // 50, "choice": random.integers(2, size=400)}
    table |= {"participant": 1, "reward": random.normal(means)}
    bandit = Bandit.from_trials(Trials(pd.DataFrame(table)))
    assert bandit.payoff_description.endswith(method)
    assert np.abs(bandit.payoffs.means[bandit.distribution] - means[:, None]).mean() < 0.7


def test_drawn_problems_follow_the_recipe():
    problems = draw_problems(3000)
    kinds = pd.cut(problems["p_high"], [0, 0.095, 0.905, 1]).value_counts(normalize=True)
    np.testing.assert_allclose(kinds, 1 / 3, atol=0.03)
    assert (problems["high"][:1000] <= 0).all() and (problems["low"][2000:] >= 0).all()
    mean = problems.eval("p_high * high + (1 - p_high) * low")
    assert abs((problems["medium"] - mean).mean()) < 0.06


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda b: Bandit.from_problems(draw_problems(2).assign(p_high=1.2)), "Row 1 .* 0 to 1"),
        (lambda b: Bandit.from_problems(draw_problems(2).assign(problem="x")), "two rows"),
        (
            lambda b: Bandit.from_problems(
                pd.DataFrame({"option": [1], "payoff": 1, "probability": 0.5})
            ),
            "add up",
        ),
        (lambda b: Bandit.from_problems(draw_problems(60), participants=10**6), "the limit"),
        (lambda b: simulate("ric", b, {"learning_rate": 0.1}), "needs a value"),
        (lambda b: simulate("ric", b, RIC | {"learning_rate": 3}), "from 0 to 1"),
        (lambda b: simulate("ric", b, pd.DataFrame(RIC, index=[1])), "19 participants"),
    ],
)
def test_bad_designs_and_parameters_are_refused(bandit, make, message):
    with pytest.raises(InputError, match=message):
        make(bandit)


def test_headings_match_however_they_are_spelled_and_totals_are_refused(bandit, tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("Participant,MODEL,Stay after win,Shift after loss\n1,win-stay,1,0\n")
    played = simulate("win-stay", bandit.recast(["1"]), read_fits(path, model="win-stay")).frame
    assert (played.groupby("block")["choice"].nunique() == 1).all()
    path.write_text("problem,high,p_high,low,medium\n1,4,0.8,0,3\nTotal,4,0.8,0,3\n")
    with pytest.raises(InputError, match=r"line 3.*row of totals"):
        read_problems(path)


OWN = {
    "name": "own",
    "parameters": [Parameter("weight", 0.1, 1000, scale="log")],
    "start": lambda p, block: {"values": jnp.zeros(block.options)},
    "learn": lambda p, state, outcome: {"values": state["values"] + outcome.payoffs},
    "policy": lambda p, state, offered: log_softmax(p["weight"] * state["values"], offered),
}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"learn": lambda p, state, outcome: {"values": outcome.reward}}, "Keep names, shapes"),
        ({"learn": lambda p, state, outcome: state if outcome.reward > 0 else {}}, "jnp.where"),
        ({"policy": lambda p, state, offered: jax.nn.log_softmax(state["values"])}, "not offered"),
        ({"policy": None, "choose": lambda p, state, offered, key: 0}, "not offered"),
        ({"parameters": [*OWN["parameters"], Parameter("idle", 0, 1)]}, "idle changes nothing"),
    ],
)
def test_check_model_names_the_fault(change, message):
    with pytest.raises(InputError, match=message):
        check_model(Model(**OWN | change))


def test_a_sampling_model_gets_fresh_keys_and_the_mean_payoff():
    coin = Model(
        "coin",
        [],
        start=lambda p, block: {"bias": block.mean_payoff},
        learn=lambda p, state, outcome: state,
        choose=lambda p, state, offered, key: jax.random.bernoulli(key, state["bias"]).astype(int),
    )
    problems = pd.DataFrame(
        {"problem": [1, 1, 2, 2], "option": [0, 1] * 2, "payoff": [0, 0.4, 1, 0.8]}
    )
    frame = simulate(coin, Bandit.from_problems(problems, participants=10, trials=200)).frame
    assert list((frame["choice"] == "1").groupby(frame["problem"]).mean()) == pytest.approx(
        [0.2, 0.9], abs=0.03
    )
