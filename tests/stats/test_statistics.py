"""The statistics against hand calculations, plain loops and published numbers."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import trim_mean

from primacy import stats
from primacy.errors import InputError
from primacy.stats.bootstrap import Percentile
from primacy.stats.sources import as_scores


def table(**agents):
    """From `agent={task: scores}`."""
    rows = [
        (agent, task, seed, score)
        for agent, tasks in agents.items()
        for task, scores in tasks.items()
        for seed, score in enumerate(scores)
    ]
    return pd.DataFrame(rows, columns=["agent", "task", "seed", "return"])


def slow_metrics(tasks, target=1):
    pooled, means = np.concatenate(tasks), [np.mean(task) for task in tasks]
    gap = np.mean([max(0, target - score) for score in pooled])
    return [trim_mean(pooled, 0.25), np.mean(means), np.median(means), gap]


def slow_improvement(ours, theirs):
    pairs = zip(ours, theirs, strict=True)
    return np.mean([np.mean([(x > y) + (x == y) / 2 for x in a for y in b]) for a, b in pairs])


UNEQUAL = {"a": [0.0, 0.2, 1.0], "b": [0.5, 0.7], "c": [3.0, 0.1, 0.4, 0.9]}
runs_by_task = st.lists(
    st.lists(st.integers(-3, 3), min_size=1, max_size=5), min_size=3, max_size=3
)


def test_aggregates_by_hand():
    found = stats.aggregate(table(x=UNEQUAL), resamples=10).set_index("metric")["estimate"]
    by_hand = {"iqm": 2.7 / 5, "mean": 2.1 / 3, "median": 0.6, "optimality_gap": 1 - 4.8 / 9}
    assert found.to_dict() == pytest.approx(by_hand)


@settings(max_examples=15)
@given(runs_by_task, runs_by_task)
def test_estimates_agree_with_plain_loops(ours, theirs):
    scores = as_scores(table(x=dict(enumerate(ours)), y=dict(enumerate(theirs))))
    found = stats.aggregate(scores, target=2, pool=True)["estimate"][:4]
    np.testing.assert_allclose(found, slow_metrics(ours, 2), atol=1e-12)
    chance = stats.probability_of_improvement(scores, pairs=[("x", "y")])
    assert chance["estimate"].item() == pytest.approx(slow_improvement(ours, theirs))
    profile = stats.performance_profile(scores, thresholds=[-1, 0, 2.5], pool=True)
    shares = [np.mean(np.concatenate(ours) > level) for level in (-1, 0, 2.5)]
    np.testing.assert_allclose(profile["estimate"][:3], shares, atol=1e-12)


def test_percentile_intervals_agree_with_a_plain_bootstrap():
    generator = np.random.default_rng(1)
    ours, theirs = ([generator.normal(n / 9, 0.3, n) for n in (5, 9, 7)] for _ in range(2))
    slow = []
    for _ in range(1_500):
        x, y = ([generator.choice(task, len(task)) for task in side] for side in (ours, theirs))
        slow.append([*slow_metrics(x), slow_improvement(x, y)])
    scores = table(x=dict(enumerate(ours)), y=dict(enumerate(theirs)))
    chance = stats.probability_of_improvement(
        scores, pairs=[("x", "y")], interval="percentile", resamples=20_000
    )
    found = pd.concat([stats.aggregate(scores, interval="percentile")[:4], chance])[["low", "high"]]
    np.testing.assert_allclose(found, np.quantile(slow, [0.025, 0.975], axis=0).T, atol=0.015)


def test_runs_are_drawn_evenly_and_only_within_their_task():
    drawn = np.concatenate(list(Percentile(30_000).positions(np.array([2, 1, 3]))))
    assert [set(column) for column in drawn.T] == [{0, 1}] * 2 + [{2}] + [{3, 4, 5}] * 3
    np.testing.assert_allclose(np.bincount(drawn.ravel()) / 30_000, 1, atol=0.02)


@pytest.mark.parametrize("interval", ["student", "percentile"])
def test_a_result_does_not_depend_on_row_order_or_other_agents(interval):
    def of_x(scores, **options):
        found = stats.aggregate(scores, interval=interval, resamples=99, **options)
        return found.query("agent == 'x'")[["estimate", "low", "high"]].to_numpy().tolist()

    crowd = table(a={task: [1, 2] for task in UNEQUAL}, x=UNEQUAL).sample(frac=1, random_state=0)
    assert of_x(crowd) == of_x(table(x=UNEQUAL))
    assert (of_x(crowd, seed=1) == of_x(crowd)) == (interval == "student")


def test_one_run_a_task_has_no_interval():
    found = stats.aggregate(table(x={"a": [1], "b": [3]}))
    assert found["estimate"][0] == 2
    assert found[["low", "high"]].isna().all(axis=None)


CURVES = pd.DataFrame(
    [(0, 10, 1.0), (0, 20, 3.0), (0, 30, 5.0), (1, 10, 2.0), (1, 15, 7.0)],
    columns=["seed", "env_step", "return"],
).assign(agent="x", task="a")


def test_a_run_counts_with_its_latest_evaluation():
    assert stats.final_scores(CURVES)["return"].tolist() == [5, 7]
    assert stats.final_scores(CURVES, at=14)["return"].tolist() == [1, 2]
    by_task = stats.learning_curves(CURVES, interval="percentile")
    for curve in by_task, stats.sample_efficiency(CURVES, metric="mean", interval="percentile"):
        assert curve[["env_step", "estimate", "low", "high", "runs"]].to_numpy().tolist() == [
            [10, 1.5, 1, 2, 2],
            [15, 4, 1, 7, 2],
            [20, 5, 3, 7, 1],
            [30, 6, 5, 7, 1],
        ]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: stats.aggregate(CURVES, at=5), "No run was evaluated by step 5"),
        (lambda: stats.aggregate(CURVES, resamples=0), "resamples must be"),
        (lambda: stats.aggregate(CURVES, interval="percentil"), "Did you mean percentile"),
        (lambda: stats.aggregate(CURVES, floor=np.nan), "floor must be a finite"),
        (lambda: stats.aggregate(CURVES, confidence=95), "such as 0.95"),
        (lambda: stats.sample_efficiency(CURVES, metric="iqn"), "Did you mean iqm"),
        (lambda: stats.sample_efficiency(CURVES, steps=[5]), "no evaluation by step 5"),
        (lambda: stats.probability_of_improvement(CURVES, pairs=[("x", "z")]), "Unknown agent"),
    ],
)
def test_impossible_requests_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize(
    ("file", "at", "digits", "published"),
    [
        (
            "primacy_sac",
            1_000_000,
            1,
            {"sac_rr1": [501.0, 484.4, 504.8], "sac+resets_rr32": [651.5, 600.6, 673.6]},
        ),
        (
            "primacy_drq",
            None,
            1,
            {"drq": [569.6, 535.3, 632.9], "drq+resets": [757.5, 673.7, 794.5]},
        ),
        (
            "primacy_spr",
            None,
            3,
            {"SPR": [0.382, 0.583, 0.457], "SPR+resets": [0.478, 0.911, 0.514]},
        ),
        ("atari100k_baselines", None, 3, {"DER": [0.183, 0.350, 0.189]}),
    ],
)
def test_the_authors_scores_give_their_aggregates(data_folder, file, at, digits, published):
    found = stats.aggregate(data_folder / "scores" / f"{file}.csv.gz", at, resamples=10)
    for agent, iqm_mean_median in published.items():
        assert (
            found[found["agent"] == agent]["estimate"][:3].round(digits).tolist() == iqm_mean_median
        )
