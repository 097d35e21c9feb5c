"""Learning curves, reversals and staying, against counts made by hand."""

import numpy as np
import pandas as pd
import pytest

from primacy import reports
from primacy.choice import Trials, analyze, learning_curves
from primacy.choice.measures.learning import KEYS, mean_curves


def shares(measure, by, **columns):
    curves = learning_curves(Trials(pd.DataFrame({"participant": 1, **columns})))
    return curves[curves["measure"] == measure].set_index(by)["share"].to_dict()


def test_the_stay_plot_follows_the_last_transition_and_outcome():
    found = shares(
        "two_step_stay",
        ["series", "after"],
        choice=list("aaabbbba"),
        state=list("xxyyyxyx"),
        second_choice=1,
        reward=[1, 0, 1, 1, 0, 0, 0, 1],
    )
    expected = {("common", "win"): 1, ("common", "loss"): 2 / 3}
    assert found == pytest.approx(expected | {("rare", "win"): 0, ("rare", "loss"): 1})


def test_accuracy_is_aligned_on_reversals():
    better, choice = list("a" * 6 + "b" * 6 + "a" * 6), list("a" * 8 + "b" * 5 + "a" * 5)
    found = shares("reversal", "trial", choice=choice, better=better, reward=0)
    assert found == {-4: 0.5, -3: 1, -2: 1, -1: 1, 0: 1, 1: 0, 2: 0.5, 3: 1, 4: 1, 5: 1, 6: 1}


def test_curves_and_staying_keep_to_a_context_and_skip_forced_choices():
    columns = {
        "context": list("xyxyxy"),
        "choice": list("abaabb"),
        "better": list("ababab"),
        "forced": [False] * 5 + [True],
        "reward": [1, 0, 0, 1, 1, 1],
    }
    accuracy = {("x", 1): 1, ("x", 2): 1, ("x", 3): 0, ("y", 1): 1, ("y", 2): 0}
    assert shares("accuracy", ["series", "trial"], **columns) == accuracy
    assert shares("stay", "after", **columns) == {"win": 1, "loss": 0}


def test_preferences_among_decks_are_taken_in_stretches():
    found = shares("preference", ["series", "trial"], choice=list("ABCA" * 10), reward=0)
    assert [found[deck, trial] for trial in (2, 40) for deck in "ABC"] == [0.5, 0.5, 0, 0.5, 0, 0.5]


def test_transfer_counts_each_option_among_its_offers():
    offers = {"offered_a": [True, True, False], "offered_b": [True, False, True]}
    offers = {name: flags * 8 for name, flags in offers.items()}
    offers["offered_c"] = [False, True, True] * 8
    found = shares("transfer", "series", choice=list("aab" * 7 + "aac"), reward=None, **offers)
    assert found == {"a": 1, "b": 7 / 16, "c": 1 / 16}


def test_simulated_runs_are_averaged(cohort):
    runs = [Trials(cohort(seed=seed)) for seed in range(2)]
    one, other = (learning_curves(each).set_index(KEYS)["share"] for each in runs)
    assert list(mean_curves(runs)["share"]) == pytest.approx(list((one + other) / 2))


def test_a_report_speaks_of_a_risky_option_only_where_there_is_one(cohort, tmp_path):
    frame = cohort()
    both_vary = frame.assign(reward=frame["reward"].sample(frac=1, random_state=0).to_numpy())
    page = reports.report(analyze(Trials(both_vary)), tmp_path).read_text("utf-8")
    text = " ".join(line for line in page.splitlines() if "base64" not in line)
    assert "risky" not in text.lower() and text.index("Learning") < text.index("Is the first")


def test_learning_shows_where_each_cue_has_its_own_key_and_ends_where_few_go_on():
    person, step, cue = (each.ravel() for each in np.indices((6, 5, 3)))
    frame = pd.DataFrame({"participant": person, "context": cue, "choice": (cue + (step < 2)) % 3})
    frame = frame.assign(reward=1.0 * (step >= 2))[(step < 4) | (person == 0)]
    curves = learning_curves(Trials(frame))
    assert set(curves["measure"]) == {"wins", "stay"}
    wins = curves.query("measure == 'wins' and series == '0'")
    assert wins[["trial", "share"]].to_numpy().tolist() == [[1, 0], [2, 0], [3, 1], [4, 1]]
