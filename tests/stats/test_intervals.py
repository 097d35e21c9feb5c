"""The default intervals: against SciPy, by hand, and by how often they hold the truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats as scipy_stats

from primacy import stats
from primacy.stats.intervals import Student
from primacy.stats.metrics import METRICS, metric_of
from primacy.stats.samples import Sample
from primacy.stats.sources import as_scores


def table(runs, agent="x", task="task"):
    """From an array by task and seed."""
    rows = [(agent, f"{task}{t}", s, x) for (t, s), x in np.ndenumerate(np.atleast_2d(runs))]
    return pd.DataFrame(rows, columns=["agent", "task", "seed", "return"])


def bounds(runs, metric="mean", **options):
    found = stats.aggregate(table(runs), **options).set_index("metric")
    return found.loc[metric, ["low", "high"]].tolist()


def draw(generator, shape, failing):
    sound = generator.normal(800, 50, shape)
    return np.where(generator.random(shape) < failing, generator.normal(100, 20, shape), sound)


def sample_of(runs):
    repeats, tasks, seeds = runs.shape
    return Sample(runs.reshape(repeats, -1), np.full(tasks, seeds), np.zeros(tasks))


def covered(interval, truth):
    return np.mean((interval[1] <= truth) & (truth <= interval[2]), axis=0).min()


@pytest.mark.parametrize("seeds", [3, 5, 10])
@pytest.mark.parametrize("tasks", [1, 5])
@pytest.mark.parametrize(("failing", "least"), [(0, 0.93), (0.2, 0.9)])
def test_intervals_hold_the_truth(seeds, tasks, failing, least):
    generator, student = np.random.default_rng(0), Student()
    every = draw(generator, tasks * 20_000, failing)
    ours, theirs = (draw(generator, (3_000, tasks, seeds), share) for share in (failing, 0))
    for name in METRICS:
        truth = metric_of(name, every, np.full(tasks, 20_000), 850)
        sample = sample_of(ours[:300] if name == "median" and tasks > 1 else ours)
        assert covered(student.metric(name, sample, 850), truth) >= least, name
    levels = np.quantile(every, [0.1, 0.5, 0.8])
    assert covered(student.share_above(sample_of(ours), levels), np.array([0.9, 0.5, 0.2])) >= least
    assert covered(student.difference(sample_of(ours), sample_of(theirs)), -700 * failing) >= least
    pairs = zip(np.sort(ours[:400]), np.sort(theirs[:400]), strict=True)
    chances = np.stack([student.chance_of_winning(x, y) for x, y in pairs], axis=1)
    assert covered(chances, (1 - failing) / 2) >= least


def test_enough_runs_without_a_failure_give_plain_t_intervals():
    runs = np.random.default_rng(0).normal(800, 50, (2, 14))
    plain = scipy_stats.ttest_1samp(runs[0], 0).confidence_interval()
    assert bounds(runs[0]) == pytest.approx(plain)
    welch = scipy_stats.ttest_ind(runs[0], -runs[1], equal_var=False).confidence_interval(0.9)
    assert bounds(runs, confidence=0.9) == pytest.approx(np.divide(welch, 2))


def test_few_runs_allow_for_a_fifth_that_fail():
    margin = 4.302653 * 10 / np.sqrt(3)
    low = 0.8 * 800 - 0.8**3 * margin
    assert bounds([790, 800, 810]) == pytest.approx([low, 800 + margin])
    assert bounds([790, 800, 810], floor=500)[0] == pytest.approx(low + 100)
    assert bounds([790, 800, 810], "optimality_gap", target=1000)[1] == pytest.approx(1000 - low)


def test_costs_take_their_floor_from_the_curve_or_from_the_user():
    finals = table([-150, -160, -170]).assign(env_step=9)
    blind = stats.aggregate(finals).set_index("metric")
    assert np.isnan(blind.at["mean", "low"]) and "give --floor" in blind.at["mean", "note"]
    assert blind.at["iqm", "low"] < -170
    curve = pd.concat([finals, finals.assign(env_step=1, **{"return": -1200})])
    low = stats.aggregate(curve)["low"][1]
    assert low == stats.aggregate(finals, floor=-1200)["low"][1] < -160 - 0.2 * 1040
    assert stats.learning_curves(curve)["low"].iloc[-1] == pytest.approx(low)


def test_a_success_rate_fails_at_zero_whatever_the_floor_of_the_returns():
    scores = as_scores(table([-3, -4, -5]).assign(env_step=9))
    scores = replace(scores, evaluations=scores.evaluations.assign(success_rate=[0.79, 0.8, 0.81]))
    found = stats.summarize(scores, floor=-180).success.loc[0, ["low", "high"]]
    assert found.tolist() == pytest.approx([0.627, 0.825], abs=1e-3)  # As for 790, 800 and 810.


@pytest.mark.parametrize(
    ("runs", "why"), [([0.1, 0.1, 0.1], "the runs do not vary"), ([[1], [2]], "one run on task0")]
)
def test_too_little_gives_no_interval_and_says_why(runs, why):
    both = pd.concat([table(runs), table(runs, "y")])
    for found in stats.aggregate(both), stats.mean_difference(both):
        assert found[["low", "high"]].isna().all(axis=None)
        assert found["note"].str.contains(f"no interval: {why}").all()


def test_three_wins_of_three_are_no_proof_and_five_of_five_are():
    for seeds, proof in (3, False), (5, True):
        both = pd.concat([table(np.arange(seeds)), table(np.arange(seeds) + 9, "y")])
        assert (stats.probability_of_improvement(both)["low"].item() > 0.5) == proof


def test_a_profile_on_one_task_has_the_exact_binomial_interval():
    found = stats.performance_profile(table([1, 2, 3, 4, 5]), thresholds=[0, 3.5, 9])
    exact = [scipy_stats.binomtest(above, 5).proportion_ci() for above in (5, 2, 0)]
    np.testing.assert_allclose(found[["low", "high"]], exact)


def test_a_difference_pairs_runs_by_seed():
    runs = np.random.default_rng(0).normal(800, [[50], [1]], (2, 15))
    both = pd.concat([table(runs[0]), table(runs.sum(axis=0)[:14] - 790, "y")])
    found = stats.mean_difference(both.sample(frac=1, random_state=0)).iloc[0]
    plain = scipy_stats.ttest_1samp(runs[1, :14] - 790, 0).confidence_interval()
    assert found[["low", "high", "better", "pairs"]].tolist() == pytest.approx([*plain, 14, 14])
    assert found["note"] == "y: missing seed 14 on task0"


def test_control_suite_intervals_stay_within_its_returns():
    found = stats.aggregate(table([10, 500, 990]).assign(task="dmc:walker-run"))
    assert found[["low", "high"]].to_numpy().tolist() == [[0, 1000]] * 4


@settings(max_examples=30, derandomize=True)
@given(st.lists(st.integers(-3, 9), min_size=12, max_size=12), st.sampled_from([1, 2, 3, 4, 6]))
def test_an_interval_holds_its_estimate_and_follows_the_unit(scores, tasks):
    runs = np.array(scores, float).reshape(tasks, -1)
    for name in METRICS:
        small, large = (
            Student().metric(
                name,
                Sample(unit * runs.ravel(), np.full(tasks, 12 // tasks), np.full(tasks, -3 * unit)),
                5 * unit,
            )
            for unit in (1, 64)
        )
        assert np.isnan(small[1]) or small[1] <= small[0] <= small[2]
        np.testing.assert_allclose(64 * small, large, atol=1e-9)
