"""`compare`, `simulate` and `recover` with a full hierarchy, whose draws are invented."""

import json
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hierarchy.invented import invented, study

MODELS = ["--model", "q-learning", "win-stay", "chance", "--simulations", 3]
STATED = ["--model", "q-learning", "--effect", "learning_rate=0.3:0.45", "--simulations", 3]
STATED += ["--simulated-participants", 6, "--starts", 1]


@pytest.fixture
def runs(monkeypatch):
    """The sampler's calls. A run has the problems that `runs.problems(model, counted)` gives."""
    record = SimpleNamespace(calls=[], problems=lambda model, counted: ())

    def sample(trials, model, design, nuts, *, counted=None, **_):
        problems = record.problems(model.name, counted)
        record.calls.append(SimpleNamespace(trials=trials, model=model.name, counted=counted))
        return invented(trials, model, design, nuts, problems=problems)

    name = "primacy.choice.hierarchy.sampling"
    monkeypatch.setitem(sys.modules, name, SimpleNamespace(sample=sample))
    return record


@pytest.fixture
def data(tmp_path):
    study().to_csv(tmp_path / "study.csv", index=False)
    return tmp_path / "study.csv"


@pytest.mark.slow
def test_compare_ranks_only_what_converged(primacy, runs, data, tmp_path):
    runs.problems = lambda model, counted: (
        ("R-hat is 2.",) * (model == "win-stay" and counted is not None)
    )
    out = tmp_path / "out"
    result = primacy("compare", data, *MODELS, "--effect", "learning_rate ~ pill", "--out", out)
    assert result.status == 0
    table = pd.read_csv(out / "comparison.csv", index_col="model")
    assert table["converged"].to_dict() == {"chance": True, "q-learning": True, "win-stay": False}
    assert table.index[-1] == "win-stay" and "bic" not in table
    assert table.loc["chance", "held_out"] == pytest.approx(12 * 6 * np.log(2))
    again = [each for each in runs.calls if each.counted is not None]
    assert [each.model for each in again] == ["q-learning", "win-stay"]
    assert all((each.counted == (each.trials.frame["trial"] <= 9)).all() for each in again)
    assert pd.read_csv(out / "effects.csv")["parameter"].tolist() == ["learning_rate"]
    assert (out / "posterior.nc").exists() and (out / "predictive.csv").exists()
    assert "win-stay is not ranked" in (out / "report.html").read_text("utf-8")


@pytest.mark.slow
def test_compare_without_convergence_has_no_findings(primacy, runs, data, tmp_path):
    runs.problems = lambda model, counted: ("R-hat is 2.",)
    options = ["--model", "q-learning", "win-stay", "--effect", "learning_rate ~ group"]
    result = primacy("compare", data, *options, "--out", tmp_path / "out")
    assert result.status == 1 and not (tmp_path / "out/effects.csv").exists()
    assert pd.read_csv(tmp_path / "out/comparison.csv")["held_out"].isna().all()
    assert "there is no comparison" in (tmp_path / "out/report.html").read_text("utf-8")


@pytest.mark.slow
def test_simulate_keeps_the_effects_within_people(primacy, runs, data, tmp_path):
    fits, out = tmp_path / "fits", tmp_path / "out"
    options = ["--model", "q-learning+exploration=0.1+epsilon-softmax", "--out", fits]
    assert primacy("fit", data, *options, "--effect", "learning_rate ~ pill").status == 0
    assert "change with 'pill'" in primacy("simulate", "--fits", fits, "--out", out).err
    refused = primacy("simulate", data, "--fits", fits / "fits.csv", "--out", out)
    assert "averages over pill" in refused.err
    fixing = ["--fix", "inverse_temperature=3"]
    assert primacy("simulate", data, "--fits", fits, *fixing, "--out", out).status == 0
    used = pd.read_csv(out / "parameters.csv")
    rates = used.pivot(index="participant", columns="pill", values="learning_rate")
    assert (rates["placebo"] - rates["drug"]).mean() == pytest.approx(0.18, abs=0.1)
    assert set(used["inverse_temperature"]) == {3} and set(used["exploration"]) == {0.1}
    assert pd.read_csv(out / "trials.csv")["pill"].equals(study()["pill"])
    again = tmp_path / "again"
    assert primacy("simulate", data, "--fits", out / "parameters.csv", "--out", again).status == 0
    pd.testing.assert_frame_equal(pd.read_csv(again / "parameters.csv"), used)


@pytest.mark.slow
def test_recover_resumes_and_counts_unconverged_studies(primacy, runs, data, tmp_path):
    def interrupt(model, counted):
        if len(runs.calls) == 2:
            raise KeyboardInterrupt
        return ("R-hat is 2.",) * (not runs.calls)

    runs.problems, out = interrupt, tmp_path / "out"
    command = ["recover", data, *STATED, "--within", "--sample-sizes", 6, 8, "--out", out]
    assert primacy(*command).status == 130
    runs.problems = lambda model, counted: ()
    assert primacy(*command).status == 0
    assert [len(each.trials) for each in runs.calls] == [6 * 48] * 3 + [8 * 48] * 3
    power = pd.read_csv(out / "power.csv")[["participants", "power", "unconverged"]]
    np.testing.assert_allclose(power, [[6, 2 / 3, 1 / 3], [8, 1, 0]])
    assert json.loads((out / "recovery.json").read_text())["effect"]["treated"] == 0.45
    assert "1 of 6 studies did not converge" in (out / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--within"], "need an effect"),
        (["--effect", "learning_rate=0.3:0.45"], "Choose it with --model"),
        (["--model", "usual", "--effect", "learning_rate=0.3:0.45"], "q-learning, fictitious,"),
        (STATED, "Add --typical inverse_temperature=VALUE"),
        ([*STATED, "--correlation", 0.5], "Add --within"),
    ],
)
def test_recover_says_what_a_stated_effect_lacks(primacy, options, message, tmp_path):
    result = primacy("recover", "--task", "reversal", *options, "--out", tmp_path / "out")
    assert result.status == 2 and message in result.err
