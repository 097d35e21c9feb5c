import numpy as np
import pandas as pd
import pytest

from primacy import InputError
from primacy.choice.trials import Trials


def table(**changes):
    columns = {"participant": [7, 8, 7], "trial": [9, 1, 4], "choice": [2.0, np.nan, 1.0]}
    return pd.DataFrame(columns | {"reward": [-0.0, 5, 3]} | changes, index=list("abc"))


def test_rows_are_put_in_playing_order_and_keep_their_index():
    trials = Trials(table())
    assert list(trials.frame.index) == ["c", "a", "b"]
    assert list(trials.frame["trial"]) == [1, 2, 1]
    assert (trials.participants, trials.options) == (("7", "8"), ("1", "2"))
    assert list(trials.block_codes) == [0, 0, 1]
    assert list(trials.choice_codes) == [0, 1, -1]
    assert list(map(str, trials.frame["reward"])) == ["3.0", "0.0", "nan"]


def test_a_selection_keeps_the_options_and_counts_trials_afresh():
    trials = Trials(table(), risky=1)
    later = trials.select(trials.frame["trial"] == 2)
    assert (later.options, later.risky, list(later.frame["trial"])) == (("1", "2"), "1", [1])


def test_the_given_frame_is_neither_changed_nor_shared():
    given = table()
    trials = Trials(given)
    pd.testing.assert_frame_equal(given, table())
    given.loc["c", "reward"] = 99
    assert trials.frame.loc["c", "reward"] == 3


def test_contexts_forced_trials_and_choices_without_feedback():
    trials = Trials(table(context=[10, 2, 2], forced=[True, False, False], reward=np.nan))
    assert (trials.contexts, list(trials.context_codes)) == (("2", "10"), [0, 1, 0])
    assert list(trials.scored) == [True, False, False]
    plain = Trials(table())
    assert (plain.contexts, list(plain.context_codes)) == ((), [0, 0, 0])


def test_two_stages():
    stages = {"state": ["B", None, "A"], "second_choice": [None, None, 2]}
    trials = Trials(table(**stages, reward=[None, None, 1]))
    assert (trials.states, list(trials.state_codes)) == (("A", "B"), [0, 1, -1])
    assert (trials.second_options, list(trials.second_choice_codes)) == (("2",), [0, -1, -1])


def test_covariates_follow_the_participants():
    trials = Trials(table(), covariates=pd.DataFrame({"age": [30, 20, 40]}, index=[8, 7, 9]))
    assert trials.covariates["age"].to_dict() == {"7": 20, "8": 30}
    assert list(trials.select(trials.frame["trial"] == 2).covariates.index) == ["7"]


@pytest.mark.parametrize(
    ("frame", "keywords", "message"),
    [
        (table().drop(columns="reward"), {}, "need a column 'reward'"),
        (table().iloc[:0], {}, "no trials"),
        (table(trial=1), {}, "index c repeats"),
        (table(reward=[np.inf, 1, 1]), {}, "index a has an infinite reward"),
        (table(reward="much"), {}, "must hold numbers"),
        (table(participant=[7, None, 7]), {}, "index b has no participant"),
        (table(choice=None), {}, "No trial has a choice"),
        (table(offered_2=False), {}, "index a chooses '2', which was not offered"),
        (table(offered_2="yes"), {}, "True or False"),
        (table(), {"options": ["1"]}, "Unknown option '2'"),
        (table(), {"options": [1, 2, 2]}, "repeat a label"),
        (table(context=["x", None, "y"]), {}, "index b has no context"),
        (table(forced=[1, 0, 0]), {}, "True or False"),
        (table(better=[1, 3, None]), {}, "Unknown option '3'"),
        (table(probability_1=[0, 80, 1]), {}, "index b has a probability_1 outside"),
        (table(second_choice=1), {}, "need a column 'state'"),
        (table(state=[1, None, 1], second_choice=None), {}, "a reward but no second choice"),
        (table(), {"covariates": pd.DataFrame({"age": {7: 20}})}, "no row for participant '8'"),
        (table(), {"risky": "3"}, "Unknown option '3'"),
    ],
)
def test_faults_are_named(frame, keywords, message):
    with pytest.raises(InputError, match=message):
        Trials(frame, **keywords)
