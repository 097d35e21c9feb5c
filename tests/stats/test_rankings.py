"""A report ranks only what is comparable, and says beside each estimate what it lacks."""

import numpy as np
import pandas as pd
import pytest

from primacy import stats
from primacy.errors import InputError
from primacy.studies import read_scores


def table(*cells):
    """From (agent, task, seeds, level)."""
    rows = [(a, t, s, level + n / 100) for a, t, seeds, level in cells for n, s in enumerate(seeds)]
    return pd.DataFrame(rows, columns=["agent", "task", "seed", "return"])


def missing(scores):
    found = stats.summarize(scores).incomplete
    return found.groupby("agent")["seed"].agg("".join).to_dict()


def test_seeds_that_only_another_agent_has_are_named_beside_each_estimate(primacy, tmp_path):
    cells = [(a, t, range(first, 6), 5) for a, first in [("a", 0), ("b", 2)] for t in "tu"]
    table(*cells).to_csv(tmp_path / "s.csv", index=False)
    done, note = (
        primacy("report", tmp_path / "s.csv", "--out", tmp_path / "out"),
        "missing seeds 0, 1 on t, u",
    )
    lines = [line.split() for line in done.out.splitlines() if note in line]
    assert [line[0] for line in lines] == ["b"] * 4
    assert (tmp_path / "out/report.html").read_text().count(note) == 2
    for name in "aggregates", "profiles":
        found = pd.read_csv(tmp_path / f"out/{name}.csv")
        assert found.groupby("agent")["missing"].max().to_dict() == {"a": 0, "b": 4}
    assert pd.read_csv(tmp_path / "out/improvement.csv")["note"].item() == f"b: {note}"


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ("0124", "0134", {"a": "3", "b": "2"}),
        ("012", "789", {}),
        ("0123", "89", {"b": "??"}),
        ("0123", "1", {"b": "023"}),
    ],
)
def test_missing_seeds_are_named_only_where_agents_share_their_seeds(ours, theirs, expected):
    assert missing(table(("a", "t", ours, 1), ("b", "t", theirs, 1))) == expected


def test_tasks_of_tenfold_scales_are_not_pooled(primacy, tmp_path):
    levels = {"a": (1000, 1, 1), "b": (900, 9, 9)}
    scores = table(*((a, t, "012", x) for a in "ab" for t, x in zip("tuv", levels[a], strict=True)))
    scores.to_csv(tmp_path / "s.csv", index=False)
    done = primacy("report", tmp_path / "s.csv", "--out", tmp_path / "out")
    assert "so the tasks are not pooled" in done.err
    found = pd.read_csv(tmp_path / "out/aggregates.csv").query("metric == 'mean'")
    assert found["group"].tolist() == list("ttuuvv")
    assert pd.read_csv(tmp_path / "out/improvement.csv")["agent"].item() == "b"
    assert set(stats.aggregate(scores, pool=True)["group"]) == {"all"}
    for same_scale in (
        scores.rename(columns={"return": "hns"}),
        scores.assign(task="dmc:" + scores["task"], **{"return": scores["return"] / 2}),
        scores.assign(**{"return": scores["return"] / 2000}),
    ):
        assert set(stats.aggregate(same_scale)["group"]) == {"all"}


def test_agents_are_ranked_only_on_tasks_that_they_share():
    scores = table(("a", "hard", "01", 2), ("a", "easy", "01", 9), ("b", "hard", "01", 3))
    found = stats.aggregate(scores).query("metric == 'mean'")
    assert found[["group", "agent"]].to_numpy().tolist() == [
        ["hard", "a"],
        ["hard", "b"],
        ["easy", "a"],
    ]
    np.testing.assert_allclose(found["estimate"], [2.005, 3.005, 9.005])
    assert not found["missing"].any()
    assert "missing seeds 0, 1 on easy" in stats.aggregate(scores, pool=True)["note"].iloc[-1]


def test_the_gap_needs_a_target_unless_the_scores_have_a_known_scale():
    scores = table(("a", "t", "012", 3000))
    gap = stats.aggregate(scores).iloc[-1]
    assert np.isnan(gap["estimate"]) and "give --target" in gap["note"]
    assert stats.aggregate(scores, target=4000)["estimate"].iloc[-1] == pytest.approx(999.99)


@pytest.mark.parametrize("other", ["eval_reward", "train_return", "test/score"])
def test_two_columns_of_scores_are_asked_about(other):
    scores = table(("a", "t", "01", 5)).assign(**{other: 700})
    with pytest.raises(InputError, match=r"could each be the score|--column return=NAME"):
        read_scores(scores)
    assert read_scores(scores, columns={"return": other}).evaluations["return"].max() == 700


def test_a_spread_or_a_setting_is_no_second_score():
    scores = table(("a", "t", "01", 5)).assign(return_std=1, reward_scale=2, reward_type="dense")
    assert read_scores(scores).evaluations["return"].min() == 5
