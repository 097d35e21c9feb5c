import itertools
import tracemalloc
from collections import defaultdict
from dataclasses import astuple
from statistics import mean

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from primacy.choice.analysis import analyze
from primacy.choice.measures.first_outcome import (
    influence_curve,
    outcome_primacy,
    permutation_test,
    primacy_by,
)
from primacy.choice.measures.intervals import mean_over, share_interval, t_test
from primacy.choice.measures.offers import DesignError, risky_options
from primacy.choice.measures.openings import alternation, choice_rule
from primacy.choice.measures.rarity import rare_events
from primacy.choice.trials import Trials


def slow_contrast(frame, options, number):
    """The definition, spelled out: A_L and A_H for the `number`-th outcome of each option."""
    cells = defaultdict(lambda: defaultdict(list))
    rows = frame.dropna(subset="choice").to_dict("records")
    for option, (problem, person) in itertools.product(
        options, {(row["problem"], row["participant"]) for row in rows}
    ):
        same = [row for row in rows if row["problem"] == problem]
        own = [row for row in same if row["participant"] == person]
        draws = [i for i, row in enumerate(own) if row["choice"] == option]
        if len(draws) >= number and (later := own[draws[number - 1] + 1 :]):
            usual = mean(row["reward"] for row in same if row["choice"] == option)
            side = np.sign(own[draws[number - 1]]["reward"] - usual)
            cells[option, problem][side].append(mean(row["choice"] == option for row in later))
    both = [cell for cell in cells.values() if cell[-1] and cell[1]]
    return [mean(mean(cell[side]) for cell in both) for side in (-1, 1)]


@pytest.mark.parametrize("seed", range(3))
def test_continuous_payoffs_of_three_options_with_misses(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "participant": random.integers(15, size=600),
            "problem": random.integers(3, size=600),  # The problems take turns within a block.
            "choice": random.choice(np.array(["a", "b", "c", None]), 600),
            "reward": random.normal(size=600),
        }
    )
    curve = influence_curve(Trials(frame), outcomes=2)
    for number, row in enumerate(curve.itertuples(), start=1):
        assert [row.after_low, row.after_high] == pytest.approx(slow_contrast(frame, "abc", number))
    named = outcome_primacy(Trials(frame, risky="b"))
    assert [named.after_low, named.after_high] == pytest.approx(slow_contrast(frame, "b", 1))


def test_only_free_offers_of_the_option_count():
    frame = pd.DataFrame(
        {
            "participant": [1] * 5 + [2] * 3,
            "choice": list("rrtrs" + "rsr"),
            "reward": [9, 0, 4, 9, 4, 0, 4, 0],
            "offered_r": [True, True, False, True, True] + [True] * 3,
            "offered_s": [True, True, True, False, True] + [True] * 3,
            "offered_t": [False, False, True, False, False] + [False] * 3,
        }
    )
    assert outcome_primacy(Trials(frame)).after_high == 1 / 2  # Trials 2 and 5.
    with pytest.raises(DesignError, match="on offer change"):
        alternation(Trials(frame))


@settings(max_examples=10)
@given(st.integers(0, 1000), st.floats(0.01, 100), st.floats(-100, 100))
def test_row_order_and_the_reward_scale_do_not_matter(cohort, seed, scale, shift):
    frame = cohort(people=12, problems=2, length=5, seed=seed)
    changed = frame.sample(frac=1, random_state=seed).assign(reward=frame["reward"] * scale + shift)
    one, other = Trials(frame), Trials(changed)
    assert astuple(outcome_primacy(other)) == pytest.approx(
        astuple(outcome_primacy(one)), nan_ok=True
    )
    assert permutation_test(other, permutations=99) == permutation_test(one, permutations=99)


@pytest.mark.parametrize(("problems", "spread"), [(3, 0.0), (12, 0.1)])
def test_clustered_intervals_cover_the_true_effect(cohort, problems, spread):
    frames = (cohort(24, problems, 8, 0.1, spread, seed) for seed in range(80))
    effects = [outcome_primacy(Trials(frame)) for frame in frames]
    assert mean(each.low < 0.1 < each.high for each in effects) >= 0.9
    typical = np.nanmean([each.standard_error for each in effects])
    assert typical == pytest.approx(np.std([each.difference for each in effects]), rel=0.2)


def test_differences_between_a_few_problems_are_no_error():
    units = pd.DataFrame({"participant": range(6), "problem": [0, 1] * 3, "block": range(6)})
    near, far = ([1, 1 + gap, 2, 2 + gap, 4, 4 + gap] for gap in (0, 100))
    errors = [mean_over(units, each, units["problem"]).interval()[0] for each in (near, far)]
    assert errors[0] == pytest.approx(errors[1])


def test_standard_errors_agree_with_statsmodels():
    import statsmodels.api as sm

    random = np.random.default_rng(0)
    people, problems = (each.ravel() for each in np.indices((15, 12)))
    values = random.normal(size=15)[people] + random.normal(size=12)[problems]
    units = pd.DataFrame({"participant": people, "problem": problems, "block": range(180)})
    groups = {"groups": np.column_stack([people, problems])}
    fitted = sm.OLS(values, np.ones(180)).fit(cov_type="cluster", cov_kwds=groups)
    assert mean_over(units, values).interval().standard_error == pytest.approx(fitted.bse[0])


def test_the_t_and_binomial_tests_agree_with_scipy(cohort):
    ours, theirs = t_test([1, 5, 7, 2], [0, 3, 1]), stats.ttest_ind([1, 5, 7, 2], [0, 3, 1])
    assert ours[:5] == pytest.approx(
        (theirs.statistic, theirs.df, theirs.pvalue, *theirs.confidence_interval())
    )
    for row in alternation(Trials(cohort())).to_dict("records"):
        assert row["p"] == pytest.approx(stats.binomtest(row["count"], row["total"]).pvalue)


def test_the_permutation_test_approaches_the_exact_one():
    choices = ["rrrr", "rrrs", "rrss", "rrss", "rsss"]
    frame = pd.DataFrame({"participant": np.repeat(range(5), 4), "choice": list("".join(choices))})
    frame["reward"] = np.where(frame.index.isin([0, 4]), 9, 0)
    # Of the ten ways to call two blocks high, only the true one gives so wide a gap.
    assert permutation_test(Trials(frame.assign(problem=1), risky="r")) == pytest.approx(
        0.1, abs=0.01
    )


def test_problems_are_never_pooled(cohort):
    frame = cohort(people=100, chances=[0.1, 0.9])
    with pytest.raises(DesignError, match="--problem"):
        outcome_primacy(Trials(frame.drop(columns="problem")))
    with pytest.raises(DesignError, match="p_high differs"):
        outcome_primacy(Trials(frame.assign(problem=1, p_high=frame["problem"] / 3)))
    with pytest.raises(DesignError, match="predict its later ones"):
        outcome_primacy(Trials(frame.assign(problem=1)))
    assert analyze(Trials(frame)).warnings == ()
    alone = analyze(Trials(frame[frame["problem"] == 1].drop(columns="problem")))
    assert alone.outcome_primacy.problems == 1
    assert "all blocks count as the same" in alone.warnings[0]


def test_conditions_are_measured_one_by_one(cohort):
    parts = {"none": cohort(100), "strong": cohort(100, effect=0.4), "tiny": cohort(1)}
    frame = pd.concat(
        part.assign(condition=name, participant=name + part["participant"].astype(str))
        for name, part in parts.items()
    )
    table = primacy_by(Trials(frame)).set_index("level")
    assert list(table["difference"][:2]) == pytest.approx([0, 0.4], abs=0.06)
    assert "several blocks" in table["unsupported"]["tiny"]


def test_conditions_that_take_turns_share_the_first_outcome():
    frame = pd.DataFrame(
        {
            "participant": [1] * 4 + [2] * 4,
            "condition": list("xyxy" * 2),
            "choice": list("rrsr" + "rrrs"),
            "reward": [9, 0, 4, 0, 0, 9, 9, 4],
        }
    )
    assert primacy_by(Trials(frame))[["after_low", "after_high"]].values.tolist() == [
        [1, 0],
        [0.5, 1],
    ]


def test_switching_where_each_block_has_its_own_pair():
    frame = pd.DataFrame({"participant": 1, "block": [1, 1, 2, 2], "choice": list("abdc")})
    offered = {f"offered_{label}": (frame["block"] == 1) == (label < "c") for label in "abcd"}
    switches = alternation(Trials(frame.assign(reward=0, **offered)))
    assert switches[["count", "total", "p"]].values.tolist() == [[2, 2, 0.5]]


def test_sizes_are_bounded(cohort, monkeypatch):
    monkeypatch.setattr("primacy.choice.measures.openings.LAST_CURVE_TRIAL", 5)
    monkeypatch.setattr("primacy.choice.measures.first_outcome.LAST_CURVE_TRIAL", 6)
    found = analyze(Trials(cohort()))
    assert found.alternation["trial"].max() == 5
    assert found.primacy_curve["trial"].max() == 6


def test_memory_follows_the_trials_and_not_the_options():
    random, peaks = np.random.default_rng(0), []
    for options in (4, 100):
        frame = pd.DataFrame({"participant": np.arange(20_000) // 400, "problem": 1})
        choices, rewards = random.integers(options, size=20_000), random.integers(2, size=20_000)
        trials = Trials(frame.assign(choice=choices, reward=rewards))
        tracemalloc.start()
        outcome_primacy(trials)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 2 * peaks[0]


def test_forced_choices_give_outcomes_and_choices_without_feedback_give_none():
    frame = pd.DataFrame(
        {
            "participant": [1] * 5 + [2] * 4,
            "choice": list("rrrsr" + "rrsr"),
            "reward": [9, 0, 0, 4, None, None, 0, 4, 9],
            "forced": [True, True, False, False, False, False, False, False, True],
        }
    )
    effect = outcome_primacy(Trials(frame))
    assert (effect.after_high, effect.after_low) == (2 / 3, 0)


def test_each_context_has_its_own_first_outcome(cohort):
    frame = cohort(effect=0.2)
    taking_turns = frame.assign(context=frame["problem"], block=1, problem=1)
    taking_turns["trial"] = 4 * frame["trial"] + frame["problem"]
    apart, together = (outcome_primacy(Trials(each)) for each in (frame, taking_turns))
    assert (together.after_low, together.after_high) == pytest.approx(
        (apart.after_low, apart.after_high)
    )


def test_two_people_get_no_interval(cohort):
    effects = [analyze(Trials(cohort(2, 2, seed=seed))).outcome_primacy for seed in range(8)]
    assert {np.isnan(each.low) for each in effects if each} == {True}


def test_a_share_of_none_keeps_an_interval():
    units = pd.DataFrame({"participant": range(20), "problem": 0, "block": range(20)})
    _, low, high = share_interval(units, np.zeros(20, bool))
    assert low == 0 and stats.binomtest(0, 20).proportion_ci().high < high < 0.2


def test_a_stray_payoff_does_not_make_the_sure_option_risky(cohort):
    frame = cohort()
    frame.loc[frame.index[frame["choice"] == "sure"][:2], "reward"] = 0
    assert risky_options(Trials(frame)) == ("gamble",)


def test_the_choice_rule_bins_the_gap_between_the_first_two_payoffs():
    blocks = [("rsr", [9, 4, 9]), ("srs", [4, 1, 4]), ("rrr", [9, 1, 9]), ("r-s", [9, 0, 4])] * 20
    rows = [(i, c, r) for i, block in enumerate(blocks) for c, r in zip(*block, strict=True)]
    frame = pd.DataFrame(rows, columns=["participant", "choice", "reward"]).replace("-", None)
    rule = choice_rule(Trials(frame, risky="r"))
    assert rule[["payoff_gap", "share", "total"]].values.tolist() == [[-3, 0, 20], [5, 1, 20]]


def test_the_anova_agrees_with_statsmodels(cohort):
    from statsmodels.formula.api import ols
    from statsmodels.stats.anova import anova_lm

    trials = Trials(cohort(effect=0.2, chances=[0.02, 0.05, 0.1, 0.08, 0.5, 0.9, 0.93, 0.99]))
    found = analyze(trials)
    cells = found.primacy_cells.merge(found.rare_events.problems[["problem", "kind"]])
    model = ols("rate ~ C(first_outcome, Sum) * C(kind, Sum)", cells[cells["kind"] != "middle"])
    expected = anova_lm(model.fit(), typ=3)["F"].iloc[1:4]
    assert list(rare_events(trials).anova["F"]) == pytest.approx(list(expected))


@pytest.mark.filterwarnings("error")
@settings(max_examples=20)
@given(
    st.lists(
        st.tuples(
            st.integers(1, 3),
            st.integers(1, 2),
            st.sampled_from(["a", "a", "b", None]),
            st.sampled_from([0, 1]),
        ),
        max_size=25,
    ),
    st.sampled_from([None, "a", "b"]),
)
def test_any_small_data_set_gets_a_result_or_a_reason(rows, risky):
    frame = pd.DataFrame(
        [(1, 1, "a", 0), *rows], columns=["participant", "problem", "choice", "reward"]
    )
    found = analyze(Trials(frame, options=("a", "b"), risky=risky))
    for name in ("outcome_primacy", "primacy_curve", "influence_curve", "rare_events"):
        assert (getattr(found, name) is None) == (name in found.unsupported)
