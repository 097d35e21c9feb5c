"""On every task, a model that plays is the model that is fitted: its parameters come back."""

import numpy as np
import pandas as pd
import pytest

from primacy.choice import fit, get_model, get_task, simulate

HYBRID = "learning_rate=0.5+second_learning_rate=0.5+eligibility=0.6+perseveration=0.2"
HYBRID += "+inverse_temperature=8+second_inverse_temperature=5"
PAVLOVIAN = "learning_rate=0.2+exploration=0.05+outcome_sensitivity=4+go_bias=0.3"
KALMAN = "initial_sd=4+initial_value=50+decay_centre=50+drift_sd=1+inverse_temperature=0.15"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "model", "low", "high"),
    [
        ("reversal", "fictitious+inverse_temperature=2", 0.1, 0.8),
        ("pairs", "gain-loss+positive_learning_rate=0.3+inverse_temperature=5", 0.02, 0.6),
        ("go-no-go", f"pavlovian+{PAVLOVIAN}", -0.5, 1),
        ("two-step", f"hybrid+{HYBRID}", 0, 1),
        ("iowa", "pvl-delta+learning_rate=0.2+consistency=1.2+utility_exponent=0.5", 0.2, 3),
        ("drifting", f"kalman+{KALMAN}", 0.7, 1),
    ],
)
def test_a_parameter_comes_back_without_bias(name, model, low, high):
    task, (parameter,) = get_task(name), get_model(model).free
    truth = pd.Series(np.linspace(low, high, 20), task.participants, name=parameter.name)
    trials = simulate(model, task, truth.to_frame())
    estimate = fit(trials, model, starts=2).estimates[parameter.name]
    assert estimate.corr(truth, method="spearman") > 0.8
    assert abs((estimate - truth).median()) < 0.1 * (high - low)
