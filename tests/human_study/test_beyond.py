"""The studies that go beyond the paper, on a few simulated people."""

import numpy as np
import pandas as pd
import pytest

from primacy import choice, reports
from primacy.studies import StudyResult
from primacy.studies.choice_models import scoring
from primacy.studies.choice_models.entrants import OURS, SAMPLER, VARIANTS
from primacy.studies.networks_as_participants import playing
from primacy.studies.networks_as_participants.learners import LEARNERS
from primacy.studies.networks_as_participants.orders import order_weights

OUTCOMES = 16
RULE = {"inverse_temperature": 2, "exploration": 0.1}
HABIT = {
    "learning_rate": 0.5,
    "first_learning_rate": 1,
    "sensitivity": 3,
    "cushion": 0.2,
    "trace_rate": 0.3,
    "trace_weight": 3,
    "curiosity": 3,
}


def cohort(seed):
    problems = choice.draw_problems(6, seed=seed).assign(p_high=0.5)
    bandit = choice.Bandit.from_problems(problems, participants=12, trials=120)
    return choice.simulate(OURS, bandit, HABIT, seed=seed), problems


def test_forced_orders_give_the_weights_of_the_delta_rule():
    weights = order_weights("ric", RULE | {"learning_rate": 0.1}, OUTCOMES, 64)["weight"]
    exact = 0.9 ** np.arange(OUTCOMES)[::-1] * np.r_[1, np.full(OUTCOMES - 1, 0.1)]
    assert weights.to_numpy() == pytest.approx(exact - 1 / OUTCOMES)


def test_a_running_mean_ignores_order():
    found = order_weights("optimistic+running-mean", RULE, OUTCOMES, 64)
    assert found[["weight", "low", "high"]].to_numpy() == pytest.approx(0, abs=1e-12)


def test_prediction_standard_errors_are_paired_by_problem():
    observed = np.linspace(0, 1, 10)
    predictions = pd.concat(
        pd.DataFrame({"problem": range(10), "model": model, "observed": observed}).assign(
            predicted=observed + np.sqrt(observed + extra)
        )
        for model, extra in {OURS: 0.002, SAMPLER: 0}.items()
    )
    ours = scoring.errors(predictions, 100).set_index("model").loc[OURS]
    assert ours.tolist() == pytest.approx([502, 2, 2, 2])


def test_held_out_losses_are_paired_by_person():
    losses = {OURS: [10, 200, 3000], "ric": [11, 202, 2997]}
    scores = pd.DataFrame(
        {"participant": person, "model": model, "held_out": loss}
        for model in losses
        for person, loss in enumerate(losses[model])
    ).assign(negative_log_likelihood=0, bic=0, free_parameters=1)
    ric = scoring.likelihoods(scores).set_index("model").loc["ric"]
    assert ric[["excess", "high", "better_for"]].tolist() == pytest.approx([0, 19.717, 1], abs=1e-3)


@pytest.mark.parametrize("variant", VARIANTS.values())
def test_a_variant_differs_from_our_model_by_at_most_two_parameters(variant):
    ours, other = ({p.name for p in choice.get_model(m).free} for m in (OURS, variant))
    assert len(ours) == 7
    assert len(ours ^ other) <= 2
    assert choice.get_model(variant).description != choice.get_model(OURS).description


@pytest.mark.slow
def test_the_model_that_made_the_data_wins_the_contest(tmp_path, monkeypatch):
    lasting = "A first outcome that lasts"
    monkeypatch.setattr(scoring, "RIVALS", ("ric",))
    monkeypatch.setattr(scoring, "CLAIMS", {})
    monkeypatch.setattr(scoring, "RECOVERED", (OURS,))
    monkeypatch.setattr(scoring, "VARIANTS", {lasting: VARIANTS[lasting]})
    (seen, _), (unseen, problems) = cohort(0), cohort(1)
    effort = scoring.Effort(1, 2, 8, 0.05, 100, 3)
    tables = scoring.Judge(seen, unseen, problems, tmp_path, effort).tables()
    ric = tables["likelihoods"].set_index("model").loc["ric"]
    assert ric["excess"] > 0
    assert ric["better_for"] <= 3
    switching = tables["behaviour"].query("measure == 'switch_rate'").set_index("model")["passes"]
    assert not switching["ric"]
    text = reports.report(StudyResult("choice-models", "small", tables), tmp_path).read_text()
    assert f"{tables['errors']['msd'][0]:.2f}" in text


@pytest.mark.slow
def test_predictions_owe_nothing_to_the_people_who_are_predicted(tmp_path):
    (seen, _), (unseen, problems) = cohort(0), cohort(1)
    others = choice.simulate("chance", choice.Bandit.from_trials(unseen, problems=problems), {})
    effort = scoring.Effort(starts=1, prediction_standard_error=0.05)
    one, other = (
        scoring.Judge(seen, people, problems, tmp_path, effort).predict("ric")
        for people in (unseen, others)
    )
    assert one["predicted"].tolist() == other["predicted"].tolist()
    assert (one["observed"] != other["observed"]).any()


@pytest.mark.slow
def test_networks_are_measured_and_drawn_beside_the_people(tmp_path):
    people, _ = cohort(0)
    learners = [each for each in LEARNERS if each.name in ("Running mean", "Network, ratio 4")]
    tables = playing.measure(people, learners, playing.Effort(2, 32, 2, 1, (4,)), tmp_path)
    first = tables["influence"].query("outcome == 1").set_index("learner")["difference"]
    assert first.index.tolist() == ["People", "Running mean", "Network, ratio 4"]
    assert first["People"] == pytest.approx(choice.outcome_primacy(people).difference)
    result = StudyResult("networks-as-participants", "small", tables)
    assert f"{first['Network, ratio 4']:.3f}" in reports.report(result, tmp_path).read_text()
