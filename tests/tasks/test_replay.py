"""Simulating a data set repeats its experiment, or says why it cannot."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from primacy import InputError
from primacy.choice import Bandit, Trials, check_behaviour, get_model, recover, simulate, task_of

Q = {"learning_rate": 0.4, "inverse_temperature": 5}


def means(bandit):
    return bandit.payoffs.means[bandit.distribution]


def chances(frame):
    return frame.filter(like="probability_").to_numpy()


def test_payoff_columns_are_replayed_exactly(reversing, keeping):
    frame = simulate("chance", task_of(keeping(reversing, "payoff_"))).frame
    listed = np.where(frame["choice"] == "A", reversing["payoff_A"], reversing["payoff_B"])
    assert (frame["reward"] == listed).all()
    assert frame["reward"].mean() == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(("column", "error"), [("probability_", 1e-12), ("better", 0.03)])
def test_probabilities_or_the_better_option_give_the_reversals(reversing, keeping, column, error):
    task = task_of(keeping(reversing, column))
    assert (task.name, task.doubt) == ("reversal", None)
    assert "fell for each participant" in task.payoff_description
    np.testing.assert_allclose(means(task), chances(reversing), atol=error)


def test_each_context_keeps_its_own_high_and_low_payoff(reversing, keeping):
    loses = np.arange(len(reversing)) % 2
    frame = reversing.assign(context=loses, reward=reversing["reward"] - loses)
    expected = chances(reversing) - loses[:, None]
    np.testing.assert_allclose(means(task_of(keeping(frame, "probability_"))), expected)


def test_unrecorded_reversals_are_never_simulated_as_fixed_chances(reversing, keeping):
    trials = keeping(reversing)
    task = task_of(trials)
    assert "no estimate of it fits" in task.doubt and "--better" in task.doubt
    for refused in (
        lambda: simulate("chance", task),
        lambda: simulate("chance", Bandit.from_trials(trials).recast(["1"])),
        lambda: check_behaviour(trials, "chance"),
        lambda: recover(trials, "chance"),
    ):
        with pytest.raises(InputError, match="no estimate of it fits"):
            refused()


@pytest.mark.parametrize("kind", ["payoff_", "probability_"])
def test_columns_given_to_the_wrong_options_are_noticed(reversing, keeping, kind):
    swapped = reversing.rename(columns={f"{kind}A": f"{kind}B", f"{kind}B": f"{kind}A"})
    assert "check" in task_of(keeping(swapped, kind)).doubt


@settings(max_examples=20, deadline=None)
@given(seed=st.integers(0, 2**16), people=st.integers(1, 30))
def test_fixed_chances_raise_no_doubt(played, keeping, seed, people):
    fixed = np.broadcast_to([0.7, 0.3], (people, 100, 2))
    assert task_of(keeping(played(fixed, seed))).doubt is None


@pytest.mark.parametrize(
    ("versions", "recorded", "phrase"),
    [(1, False, "in any block on the"), (2, True, "value of 'order'"), (2, False, "of 2 versions")],
)
def test_a_schedule_that_people_share_is_found(played, keeping, versions, recorded, phrase):
    order = np.arange(60) % versions
    chance = np.where((np.arange(120) // 20 + order[:, None]) % 2, 0.2, 0.8)
    frame = played(np.stack([chance, 1 - chance], axis=-1))
    task = task_of(keeping(frame.assign(order=order.repeat(120) * recorded)))
    assert task.doubt is None and phrase in task.payoff_description
    assert np.abs(means(task) - chances(frame)).mean() < 0.12


def test_rewards_that_run_out_are_noticed(played, keeping):
    frame = played(np.full((20, 100, 2), 0.5))
    repeats = frame.groupby((frame["choice"] != frame["choice"].shift()).cumsum()).cumcount()
    frame["reward"] = 1.0 * (np.random.default_rng(0).random(len(frame)) < 0.8 * 0.6**repeats)
    assert "how long an option has been chosen" in task_of(keeping(frame)).doubt


def test_contexts_forced_choices_feedback_and_misses_are_kept():
    table = {
        "participant": "p",
        "context": list("xyxyxyxy"),
        "forced": [True, True, False, False, False, False, False, False],
        "choice": ["b", "a", "a", None, "b", "b", "a", "a"],
        "reward": [7, 3, 1, None, 2, 4, None, None],
        "rt": np.arange(8.0),
    }
    trials = Trials(pd.DataFrame(table))
    frame = simulate("q-learning", task_of(trials), Q).frame
    pd.testing.assert_frame_equal(*(each[["context", "forced"]] for each in (frame, trials.frame)))
    assert frame[["choice", "reward"]][:2].to_numpy().tolist() == [["b", 7], ["a", 3]]
    assert frame[["choice", "reward"]].isna().equals(trials.frame[["choice", "reward"]].isna())
    assert frame["reward"][2] in (1, 2, 7) and "rt" not in frame


def test_a_column_that_foretells_rewards_is_not_replayed_as_if_it_did_not(played, keeping):
    light, noise = np.random.default_rng(0).random((2, 20, 100))
    frame = played(np.stack([light, 1 - light], axis=-1))
    task = task_of(keeping(frame.assign(light=light.ravel(), noise=noise.ravel())))

    def reading(column):
        return task.for_models([replace(get_model("chance"), columns=[column])])

    assert task.doubt is None and "depend on 'light'" in reading("light").doubt
    assert "noise" in simulate("chance", reading("noise")).frame


def test_a_replay_shares_no_numbers_with_what_made_the_data(reversing, keeping):
    first = simulate("chance", task_of(keeping(reversing, "payoff_")))
    second = simulate("chance", task_of(first))
    assert (first.choice_codes == second.choice_codes).mean() == pytest.approx(0.5, abs=0.04)
    alone = simulate("chance", task_of(first.select(first.frame["participant"] == "3")))
    assert alone.frame["choice"].equals(second.frame.query("participant == '3'")["choice"])


def test_trials_of_an_unknown_task_need_that_task(reversing):
    assert "pass that Task" in task_of(Trials(reversing, task="weather")).doubt


@pytest.mark.parametrize("name", ["reversal", "drifting"])
def test_a_task_that_is_said_to_change_is_never_replayed_as_fixed(played, keeping, name):
    frame = played(np.broadcast_to([0.6, 0.4], (3, 50, 2)))
    assert "do not show how" in task_of(keeping(frame, task=name)).doubt
    assert task_of(keeping(frame, "payoff_", task=name)).doubt is None


def test_a_misfit_that_few_trials_cannot_settle_is_stated(reversing, keeping):
    tasks = (task_of(keeping(own)) for _, own in reversing.groupby("participant"))
    unsure = [task for task in tasks if "too few to tell" in task.payoff_description]
    assert unsure and not any(task.doubt for task in unsure)
