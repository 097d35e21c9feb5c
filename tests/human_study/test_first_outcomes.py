"""The study `first-outcomes`: its model, its estimate, its summaries and a quick whole run."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from primacy import choice, reports
from primacy.choice.inference.history import History
from primacy.choice.inference.likelihood import log_likelihoods
from primacy.choice.models.stepping import double_precision
from primacy.studies import StudyResult
from primacy.studies.first_outcomes import design, summaries
from primacy.studies.first_outcomes.datasets import Absent, DataSet
from primacy.studies.first_outcomes.hierarchy import fit_hierarchy
from primacy.studies.first_outcomes.measuring import Measurer
from primacy.studies.first_outcomes.model import MODEL, PLACEBO
from primacy.studies.first_outcomes.openings import episodes, openings, some_people
from primacy.studies.first_outcomes.survey import survey

RULE = {"inverse_temperature": 3, "exploration": 0.005}
PLAIN = {"inverse_temperature": 3, "latest_weight": 1, "initial_value": 0, "trace_rate": 0.5}
PLAIN |= {"trace_weight": 0, "novelty": 0, "taste": 0, "favoured_outcome": 1}
QUICK = design.Effort(
    controls=1, predicted_people=8, rounds=12, control_rounds=12, starts=1, folds=2
)


def played(model, seed=0, people=24, **values):
    problems = pd.DataFrame({"high": [1] * 8, "p_high": 0.5, "low": -1, "medium": 0})
    task = choice.Bandit.from_problems(problems, participants=people, trials=20)
    return choice.simulate(model, task, RULE | values, seed=seed)


def by_trial(trials, model, values):
    with double_precision():
        return np.asarray(log_likelihoods(History.of(trials, choice.get_model(model)), values))


@pytest.mark.parametrize(
    ("model", "theirs", "ours"),
    [
        ("first-outcome", {"learning_rate": 0.3}, {"extra_weight": 1, "start_rate": 1}),
        ("running-mean", {}, {"extra_weight": 0, "start_rate": 1, "learning_rate": 0}),
        (
            "arbitrary",
            {"learning_rate": 0.3, "initial_value": 0.4},
            {"extra_weight": 0, "start_rate": 0.3},
        ),
    ],
)
def test_the_model_holds_the_papers_learner_and_those_without_primacy(model, theirs, ours):
    trials = played("ric", learning_rate=0.3)
    expected = by_trial(trials, model, RULE | theirs)
    assert by_trial(trials, MODEL, PLAIN | theirs | ours) == pytest.approx(expected)


@pytest.mark.parametrize(("model", "truth"), [("first-outcome", 1), ("fixed-start", 0)])
def test_the_interval_tells_a_reset_from_none(model, truth):
    trials = openings(played(model, learning_rate=0.25))
    found = fit_hierarchy(trials, np.random.default_rng(0)).table().set_index("parameter")
    low, high = found.loc["extra_weight", ["low", "high"]]
    assert truth - 0.6 < low < truth < high < truth + 0.6


def test_the_placebo_favours_the_second_outcome():
    frame = pd.DataFrame({"participant": "a", "choice": "x", "reward": [0.1, 0.9, -0.5, 0]})
    values = PLAIN | {"extra_weight": 1, "learning_rate": 0, "start_rate": 1} | PLACEBO.fixed
    found = np.exp(by_trial(choice.Trials(frame, options=("x", "y")), PLACEBO, values))
    assert found == pytest.approx(0.005 + 0.99 * expit(3 * np.array([0, 0.1, 0.9, 0.9])))


def test_contexts_become_blocks_with_the_same_likelihood():
    values = RULE | {"learning_rate": 0.3}
    trials = choice.simulate("ric", choice.get_task("go-no-go", participants=2), values)
    apart = episodes(trials)
    assert apart.block_codes.max() > trials.block_codes.max()
    assert by_trial(apart, "ric", values).sum() == pytest.approx(
        by_trial(trials, "ric", values).sum()
    )


def test_openings_are_cut_and_scaled_within_their_levels():
    frame = pd.DataFrame(
        {"participant": "a", "context": ["x", "y"] * 30, "choice": [0, 0, 1, 1, 1, 1] * 10}
    ).assign(reward=[0, -100, 1, -36, 4, 0] * 10)
    found = openings(choice.Trials(frame), ["context"], exponent=0.5).frame.groupby("block")
    assert found.size().tolist() == [20, 20]
    assert found.head(3)["reward"].tolist() == pytest.approx([-1, 0, 1, -1, -0.2, 1])


def test_who_is_compared_does_not_depend_on_the_order_of_the_file():
    trials = played("ric", learning_rate=0.3)
    picked = [some_people(each, 5) for each in (trials, choice.Trials(trials.frame[::-1]))]
    assert len(set(picked[0].participants) & set(picked[1].participants)) == 5


def test_random_effects_by_hand():
    # Q = 8 on 2 degrees of freedom, so the variance between is 3, and each weight is 1/4.
    rows = pd.DataFrame({"estimate": [0.0, 2, 4], "standard_error": 1.0})
    found = summaries.random_effects(rows)
    assert found[["estimate", "spread"]].tolist() == pytest.approx([2, 3**0.5])
    assert found["high"] == pytest.approx(2 + 4.302653 * (4 / 3) ** 0.5)


def test_the_pooled_interval_covers_where_data_sets_differ():
    random, errors = np.random.default_rng(0), np.geomspace(0.04, 0.4, 8)
    estimates = random.normal(0, np.hypot(errors, 0.2), (400, 8))
    tables = (pd.DataFrame({"estimate": each, "standard_error": errors}) for each in estimates)
    found = pd.DataFrame(map(summaries.random_effects, tables))
    assert 0.91 < ((found["low"] < 0) & (found["high"] > 0)).mean() < 0.99


def test_a_model_must_beat_both_rivals_and_lose_to_neither():
    lows = {"a": [1, 1, 1, 1, -1, 1], "b": [1, 1, 1, 1, -3, 1], "c": [1, -1, 1, 1, -1, 1]}
    gains = pd.concat(
        pd.DataFrame({"model": model, "data_set": [1, 1, 2, 2, 3, 3], "low": low}).eval(
            "high = low + 2"
        )
        for model, low in lows.items()
    )
    found = summaries.standings(gains)[["better", "worse", "carries_over"]]
    assert found.to_numpy().tolist() == [[2, 0, True], [2, 1, False], [1, 0, False]]


def test_a_quick_run_skips_what_is_absent_and_resumes(tmp_path, monkeypatch):
    def absent():
        raise Absent("Ask the lab.")

    def simulated(seed):
        trials = played("first-outcome", seed, learning_rate=0.25)
        return DataSet(f"set{seed}", f"Set {seed}", "Gambles", lambda: trials)

    for models, only in (design.OURS, "q-learning"), (design.RIVALS, "chance"):
        for name in list(models):
            monkeypatch.delitem(models, name)
        monkeypatch.setitem(models, only, only)
    data_sets = [*map(simulated, range(3)), DataSet("lost", "Lost", "None", absent)]
    tables = survey(data_sets, QUICK, tmp_path / "kept")
    pooled = tables["verdicts"].set_index("data_set").loc["pooled"]
    assert pooled["verdict"] == "holds"
    assert pooled["mean_without"] < 0.25 < pooled["mean_with"] < pooled["estimate"]
    assert tables["placebos"].set_index("data_set").loc["pooled", "estimate"] < 0
    assert tables["standings"]["better"].tolist() == [3]
    text = reports.report(StudyResult("first-outcomes", "small", tables), tmp_path).read_text()
    assert "lost was skipped" in text and f"{pooled['estimate']:.2f}" in text

    monkeypatch.setattr(Measurer, "_fit", None)
    monkeypatch.setattr(choice, "fit", None)
    again = survey(data_sets, QUICK, tmp_path / "kept")
    pd.testing.assert_frame_equal(again["verdicts"], tables["verdicts"])
    with pytest.raises(TypeError, match="not callable"):  # Other trials are fitted afresh.
        survey([replace(simulated(3), name="set0")], QUICK, tmp_path / "kept")
