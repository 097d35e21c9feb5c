"""Each built-in task follows its rules, is recognised, and is replayed as it was run."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from primacy import InputError
from primacy.choice import Trials, get_task, simulate, task_of
from primacy.choice.models.catalogue import get_models
from primacy.choice.tasks.catalogue import PARADIGMS

Q = {"learning_rate": 0.4, "inverse_temperature": 3}


@cache
def at_random(name):
    return simulate("chance", get_task(name))


@cache
def by_criterion(criterion, window):
    return simulate("q-learning", get_task("reversal", criterion=criterion, window=window), Q)


@pytest.mark.parametrize("name", PARADIGMS)
def test_a_task_is_recognised_without_its_name_and_knows_its_models(name):
    trials = at_random(name)
    task = task_of(Trials(trials.frame, options=trials.options))
    assert (trials.task, task.name, task.doubt) == (name, name, None)
    assert len(get_models(task.models)) == len(task.models) > 1


@pytest.mark.parametrize("name", ["reversal", "pairs", "go-no-go"])
def test_rewards_follow_the_recorded_probabilities(name):
    frame = at_random(name).frame.dropna(subset="reward")
    chance = [row[f"probability_{row['choice']}"] for row in frame.to_dict("records")]
    high = frame["reward"] == frame.groupby(frame.get("context", "block"))["reward"].transform(
        "max"
    )
    shares = high.groupby(chance).mean()
    np.testing.assert_allclose(shares, shares.index, atol=0.06)
    assert ((frame["choice"] == frame["better"]) == (np.array(chance) > 0.5)).all()


@pytest.mark.parametrize("name", ["reversal", "pairs", "go-no-go"])
def test_a_participants_design_does_not_depend_on_the_others(name):
    alone, among = (get_task(name, participants=each).design for each in (["b"], ["a", "b"]))
    pd.testing.assert_frame_equal(alone, among.query("participant == 'b'").reset_index(drop=True))


def test_scheduled_reversals_come_on_time_from_either_side():
    better = at_random("reversal").frame["better"].to_numpy().reshape(20, 160)
    assert set(np.nonzero(better[:, 1:] != better[:, :-1])[1] + 1) == set(range(20, 160, 20))
    assert set(better[:, 0]) == {"A", "B"}


@pytest.mark.parametrize(("criterion", "window"), [(6, 6), (5, 6)])
def test_a_criterion_is_kept_found_and_replayed(criterion, window):
    trials = by_criterion(criterion, window)
    replay = task_of(trials)
    assert replay.payoff_description.startswith(f"The options reverse after {criterion} correct")
    for frame in trials.frame, simulate("chance", replay).frame:
        reversals = 0
        for _, own in frame.groupby("participant"):
            better, recent = own["better"].iloc[0], []
            for choice, recorded in zip(own["choice"], own["better"], strict=True):
                assert recorded == better
                recent.append(choice == better)
                if sum(recent[-window:]) >= criterion:
                    better, recent, reversals = "AB"[better == "A"], [], reversals + 1
        assert reversals > 10
        wins = (frame["reward"] > 0).groupby(frame["choice"] == frame["better"]).mean()
        assert list(wins) == pytest.approx([0.2, 0.8], abs=0.04)


def test_reversals_by_an_unknown_criterion_are_not_replayed_by_the_clock():
    first, second = (by_criterion(*rule).frame for rule in [(6, 6), (5, 6)])
    mixed = pd.concat([first, second.assign(participant=second["participant"] + "b")])
    assert "waited for correct choices" in task_of(Trials(mixed)).doubt


@pytest.mark.parametrize("waits", [True, False])
def test_reversals_among_three_options_are_not_replayed_by_the_clock_if_they_waited(waits):
    random, rows = np.random.default_rng(0), []
    for person in range(10):
        better, chosen, streak = 0, 0, 0
        for trial in range(1, 121):
            won = random.random() < (0.8 if chosen == better else 0.2)
            rows.append((person, chosen, 1.0 * won, better))
            streak = (streak + 1) * (chosen == better)
            if streak == 5 if waits else trial % 20 == 0:
                better, streak = (better + random.integers(1, 3)) % 3, 0
            chosen = chosen if won else random.integers(3)
    task = task_of(
        Trials(pd.DataFrame(rows, columns=["participant", "choice", "reward", "better"]))
    )
    assert task.name == "reversal"
    assert "waited for correct choices" in task.doubt if waits else task.doubt is None


def test_the_transfer_test_shows_every_pairing_and_what_was_learned_reaches_it():
    frame = simulate("q-learning", get_task("pairs"), Q | {"learning_rate": 0.1}).frame
    test = frame[frame["phase"] == "transfer"]
    assert test["reward"].isna().all() and frame["reward"].count() == 20 * 180
    assert test["context"].value_counts().tolist() == [20 * 4] * 15
    assert (test["choice"][test["context"].isin(["AD", "AF"])] == "A").mean() > 0.65


def test_go_no_go_crosses_action_with_valence():
    cues = at_random("go-no-go").frame.groupby("context")
    assert cues[["better", "valence"]].first().to_numpy().tolist() == [
        *(["go", "lose"], ["go", "win"], ["no-go", "lose"], ["no-go", "win"])
    ]
    assert cues["reward"].agg(["min", "max"]).to_numpy().tolist() == [[-1, 0], [0, 1]] * 2


def test_every_ten_cards_of_a_deck_add_up():
    frame = at_random("iowa").frame
    assert (frame["reward"] == frame["gain"] - frame["loss"]).all()
    card = frame.groupby(["participant", "choice"]).cumcount()
    tens = frame.groupby(["choice", "participant", card // 10])["reward"].agg(["sum", "size"])
    sums = tens[tens["size"] == 10].groupby("choice")["sum"].unique()
    assert list(map(list, sums)) == [[-250], [-250], [250], [250]]
    assert (card % 10)[frame["loss"] == 1250].nunique() == 10
    assert "drawn from all" in task_of(at_random("iowa")).payoff_description


def test_decks_in_a_fixed_order_are_replayed_card_by_card():
    def cards(frame):
        card = frame.groupby(["participant", "choice"]).cumcount()
        return frame["choice"].map(ord) * (card % 7 == 3) + card, card

    frame = at_random("iowa").frame.assign(loss=lambda frame: cards(frame)[0])
    task = task_of(Trials(frame.assign(reward=frame["gain"] - frame["loss"])))
    replayed = simulate("chance", task).frame
    loss, card = cards(replayed)
    assert (replayed["loss"] == loss)[card < 28].all()
    assert (replayed["reward"] == replayed["gain"] - replayed["loss"]).all()


def test_arms_drift_as_their_settings_say():
    payoffs = at_random("drifting").frame.filter(like="payoff_").to_numpy().reshape(20, 300, 4)
    assert np.diff(payoffs, axis=1).var() == pytest.approx(2.8**2 + 2 * 4**2, rel=0.05)
    assert payoffs.std() == pytest.approx(np.hypot(2.8 / np.sqrt(1 - 0.9836**2), 4), rel=0.15)


def test_two_steps_follow_their_transitions_and_walks():
    frame = at_random("two-step").frame
    common = frame["state"] == frame["choice"].map({"1": "A", "2": "B"})
    assert common.equals(frame["transition"] == "common")
    assert common.mean() == pytest.approx(0.7, abs=0.02)
    walks = frame.filter(like="probability_").to_numpy()
    assert walks.min() >= 0.25 and walks.max() <= 0.75
    assert np.diff(walks.reshape(20, 200, 4), axis=1).std() == pytest.approx(0.025, rel=0.06)
    arm = 2 * (frame["state"] == "B") + (frame["second_choice"] == "2")
    slope, _ = np.polyfit(walks[np.arange(len(frame)), arm], frame["reward"], 1)
    assert slope == pytest.approx(1, abs=0.2)


def test_two_steps_are_replayed_with_their_misses_and_sides(keeping):
    frame = at_random("two-step").frame.copy()
    flipped = frame["participant"] == "1"
    frame.loc[flipped, "choice"] = frame["choice"].map({"1": "2", "2": "1"})
    frame.loc[::11, ["second_choice", "reward"]] = None
    frame.loc[::33, ["choice", "state"]] = None
    task = task_of(keeping(frame))
    assert "new random walks between 0.25 and 0.75" in task.payoff_description
    replayed, made = simulate("chance", task).frame, ["choice", "state", "second_choice", "reward"]
    assert replayed[made].isna().equals(frame[made].isna())
    to_a = (replayed["state"] == "A")[replayed["choice"] == "1"].groupby(flipped).mean()
    assert list(to_a) == pytest.approx([0.7, 0.3], abs=0.12)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("reversl", {}, "Did you mean reversal"),
        ("iowa", {"decks": 3}, "Unknown iowa setting 'decks'"),
        ("reversal", {"probability": 80}, "probability=80"),
        ("reversal", {"criterion": 8, "every": 10}, "not both"),
        ("reversal", {"criterion": 8, "window": 5}, "fits in it"),
        ("pairs", {"probabilities": "0.8,x"}, "probabilities=x"),
        ("two-step", {"low": 0.9}, "below high"),
        ("drifting", {"noise": "nan"}, "finite"),
        ("go-no-go", {"repeats": 10**6}, "the limit"),
    ],
)
def test_bad_settings_are_refused(name, settings, message):
    with pytest.raises(InputError, match=message):
        get_task(name, **settings)
