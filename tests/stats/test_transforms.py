"""Normalising scores, and averaging the last few."""

import pandas as pd
import pytest

from primacy import stats
from primacy.errors import InputError

SCORES = pd.DataFrame(
    [
        (agent, task, seed, step, unit * (step + seed + 10 * (agent == "b")))
        for agent in "ab"
        for task, unit in [("PongNoFrameskip-v4", 1), ("ALE/MsPacman-v5", 100)]
        for seed in (0, 2)
        for step in (3, 1, 2)
    ],
    columns=["agent", "task", "seed", "step", "return"],
)
ENDS = pd.DataFrame({"game": ["ms_pacman", "pong"], "random": [100, 1], "human": [1100, 11]})


def means(scores, at=None):
    return stats.aggregate(scores, at).query("metric == 'mean'")["estimate"].tolist()


def test_normalised_tasks_are_pooled():
    assert len(means(SCORES)) == 4
    assert means(stats.normalize(SCORES)) == pytest.approx([3 / 14, 13 / 14])
    assert means(stats.normalize(SCORES, ENDS)) == pytest.approx([0.3, 1.3])


def test_the_last_evaluations_are_those_up_to_the_step():
    scores = stats.normalize(stats.average_last(SCORES, 2), ENDS)
    assert means(scores) == pytest.approx([0.25, 1.25])
    assert means(scores, at=2) == pytest.approx([0.15, 1.15])
    assert stats.average_last(SCORES, 4).notices[-1].startswith("8 run(s) have fewer than 4")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: stats.normalize(SCORES, ENDS[:1]), "0 rows for the task 'PongNoFrameskip-v4'"),
        (lambda: stats.normalize(SCORES, ENDS.assign(human=1)), "must be above"),
        (lambda: stats.normalize(SCORES, ENDS[["game"]]), "needs the columns task, low and high"),
        (lambda: stats.normalize(stats.normalize(SCORES), ENDS), "normalised already"),
        (lambda: stats.average_last(SCORES, 0), "at least 1"),
    ],
)
def test_impossible_requests_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_raw_atari_scores_give_the_published_normalised_ones(data_folder):
    table = pd.read_csv(data_folder / "scores/atari100k_baselines.csv.gz").query("agent == 'DER'")
    ours = stats.normalize(
        table.drop(columns="hns"), data_folder / "scores/atari100k_human_random.csv"
    )
    assert ours.evaluations["return"].tolist() == pytest.approx(table["hns"].tolist(), abs=1e-5)
