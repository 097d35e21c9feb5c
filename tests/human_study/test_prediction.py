"""The scores of Table 1, and the search for a homogeneous model."""

import numpy as np
import pytest

from primacy.choice import Bandit, draw_problems, get_model
from primacy.studies.outcome_primacy.blocks import Experiment
from primacy.studies.outcome_primacy.prediction import fit_homogeneous, predict, scores


def test_scores_by_hand():
    found = scores(np.array([0.2, 0.4, 0.6]), np.array([0.2, 0.6, 1.0]))
    assert found == pytest.approx({"agreement": 200 / 3, "correlation": 1, "msd": 200 / 3})


def test_the_search_recovers_known_parameters():
    problems = draw_problems(24, seed=3)
    experiment = Experiment(Bandit.from_problems(problems, participants=64, trials=40), problems)
    model = get_model("ric").fix(inverse_temperature=20).on(reward_scale=30, most_offered=2)
    truth = {"learning_rate": 0.3, "exploration": 0.15}
    observed = predict(model, truth, experiment, error=0.004)
    origin = {"learning_rate": 0.8, "exploration": 0.35}
    found = fit_homogeneous(model, origin, experiment, observed, evaluations=60)
    assert found["learning_rate"] == pytest.approx(0.3, abs=0.07)
    assert found["exploration"] == pytest.approx(0.15, abs=0.02)
