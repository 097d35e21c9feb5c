"""The test of whether the first outcome weighs more than the second."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime

from primacy.choice import DesignError, Trials, first_outcome_test
from primacy.choice.measures.order.episodes import episodes
from primacy.choice.measures.order.mixed_logit import Choices, MixedLogit
from primacy.choice.measures.order.predictors import predictors


def learners(rate, seed=0, people=30, options=2, start=0.0, habit=0.0):
    """Softmax learners whose `rate(n)` applies to an option's n-th outcome, in four blocks."""
    random, blocks, trials = np.random.default_rng(seed), 4, 25
    values, counts, trace = np.zeros((3, people * blocks, options))
    values += start
    gain, rows = random.lognormal(1.5, 0.5, people).repeat(blocks)[:, None], []
    for _ in range(trials):
        choice = (gain * values + habit * trace + random.gumbel(size=values.shape)).argmax(axis=1)
        lapse = random.random(len(choice)) < 0.15
        choice = np.where(lapse, random.integers(options, size=len(choice)), choice)
        reward = np.where(choice > 0, random.integers(2, size=len(choice)), 0.5)
        chosen = np.eye(options)[choice]
        counts += chosen
        values += chosen * rate(counts.clip(1)) * (reward[:, None] - values)
        trace += 0.2 * (chosen - trace)
        person, block = np.divmod(np.arange(len(choice)), blocks)
        columns = {"participant": person, "block": block, "choice": choice, "reward": reward}
        rows.append(pd.DataFrame(columns))
    return pd.concat(rows, ignore_index=True).assign(problem=1)


def first_counts_most(n):
    return np.where(n == 1, 1, 0.1)


@pytest.mark.parametrize("options", [2, 4])
def test_a_first_outcome_that_sets_the_value_is_special(options):
    test = first_outcome_test(Trials(learners(first_counts_most, options=options)))
    assert test.special and 0 < test.low < test.difference < test.high and test.p < 0.001


@pytest.mark.parametrize(
    "learner",
    [
        {"rate": lambda n: 1 / n},
        {"rate": lambda n: 1 / n, "habit": 3, "options": 3},
        {"rate": lambda n: 0.1, "start": -1},
    ],
)
def test_learners_without_primacy_give_statistics_around_zero(learner):
    tests = [first_outcome_test(Trials(learners(seed=seed, **learner))) for seed in range(12)]
    t = np.array([each.difference / each.standard_error for each in tests])
    assert t.mean() < 0.6 and 0.4 < t.std() < 1.5


def test_a_high_constant_rate_favours_the_second_outcome():
    assert first_outcome_test(Trials(learners(lambda n: 0.6, people=60, start=0.5))).high < 0


def test_the_result_ignores_units_labels_and_row_order():
    frame = learners(first_counts_most, people=12)
    frame["trial"] = frame.groupby(["participant", "block"]).cumcount()
    changed = frame.sample(frac=1, random_state=0)
    changed = changed.assign(reward=changed["reward"] * 370 - 9, choice=1 - changed["choice"])
    one, other = (first_outcome_test(Trials(each)) for each in (frame, changed))
    assert (other.difference, other.low) == pytest.approx((one.difference, one.low), abs=1e-5)


def test_contexts_and_second_stages_are_learned_apart():
    frame = learners(first_counts_most, people=12)
    interleaved = frame.assign(context=frame["block"], block=1)
    staged = interleaved.rename(columns={"context": "state", "choice": "second_choice"})
    expected = first_outcome_test(Trials(frame.assign(problem=frame["block"]))).difference
    for each in (interleaved, staged.assign(choice=np.arange(len(frame)) % 2)):
        assert first_outcome_test(Trials(each)).difference == pytest.approx(expected, abs=1e-5)


def test_predictors_are_blind_to_the_order_of_the_first_two_outcomes():
    frame = pd.DataFrame({"participant": np.repeat([1, 2], 6), "choice": list("rsrrsr" * 2)})
    frame["reward"] = [9, 4, 0, 9, 4, 0] + [0, 4, 9, 9, 4, 0]  # noqa: RUF005
    before = predictors(episodes(Trials(frame)))
    assert before.blind[:, 3:6] == pytest.approx(before.blind[:, 9:])
    assert before.order[0].tolist() == [0, 0, 0, 1, 1, 1, 0, 0, 0, -1, -1, -1]
    assert before.seen[0, :6].tolist() == [0, 1, 1, 2, 3, 3]


def test_a_fixed_list_of_payoffs_cannot_tell():
    frame = learners(first_counts_most)
    draws = frame.groupby(["participant", "block", "choice"]).cumcount()
    with pytest.raises(DesignError, match="The data have 0 and 0"):
        first_outcome_test(Trials(frame.assign(reward=(draws + frame["choice"]) % 2)))


def test_one_participant_is_tested_over_blocks():
    frame = learners(first_counts_most, people=15)
    alone = frame.assign(block=4 * frame["participant"] + frame["block"], participant=1)
    assert first_outcome_test(Trials(alone)).clusters == "blocks"


def test_large_data_keep_everyones_first_blocks(monkeypatch):
    monkeypatch.setattr("primacy.choice.measures.order.episodes.MOST_CELLS", 3000)
    kept = episodes(Trials(learners(first_counts_most)))
    assert kept.shortened and set(kept.units["block"] % 4) == {0, 1} and len(kept.units) == 1500


def test_the_score_is_the_gradient_and_the_remainder_ignores_a_predictor():
    random = np.random.default_rng(0)
    blind, offered = random.normal(size=(3, 130, 2)), np.ones((3, 130), bool)
    offered[2, ::3] = False
    choices = Choices.of(blind, offered, random.integers(2, size=130), np.arange(130) // 70)
    weights = random.normal(size=(2, 3))
    gradient = approx_fprime(
        weights.ravel(), lambda w: choices.loss(choices.policy(w.reshape(2, 3))).sum()
    )
    score, _ = choices.score_and_information(choices.policy(weights))
    assert score.ravel() == pytest.approx(-gradient, abs=1e-4)

    # Without lapses, the log probabilities move with a predictor itself.
    sharp = MixedLogit(choices, np.array([[0.5, -1, -30]] * 2), np.eye(3))
    probabilities, _, remainder = sharp.residuals_and_remainder(blind[..., 0])
    centred = remainder - (probabilities * remainder).sum(axis=0)
    assert (probabilities * centred**2).sum() < 0.01


def test_the_terminal_the_report_and_the_summary_lead_with_it(primacy, tmp_path):
    learners(lambda n: 1 / n, people=60).to_csv(tmp_path / "mean.csv", index=False)
    finished = primacy("analyze", tmp_path / "mean.csv", "--out", tmp_path / "out")
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    assert summary["first_outcome_special"] is False
    assert summary["outcome_primacy"]["permutation_p"] < 0.01
    assert finished.out.startswith("No evidence that the first outcome is special")
    assert finished.out.splitlines()[0] in (tmp_path / "out" / "report.html").read_text("utf-8")
