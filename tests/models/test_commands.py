"""The modelling commands, from files to files, and the examples of the manual."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from primacy import InputError, choice
from primacy.choice import Bandit, compare, fit, read_fits, read_trials
from primacy.files import write_csv

RIC = ["learning_rate=0.4", "inverse_temperature=2", "exploration=0.1"]
DESIGN = ["--draw", 8, "--trials", 25]


@pytest.fixture
def data(cohort, tmp_path):
    write_csv(tmp_path / "trials.csv", cohort.frame)
    return tmp_path / "trials.csv"


def test_simulate_fit_and_simulate_again(primacy, tmp_path):
    first, fits, second = (tmp_path / name for name in ("first", "fits", "second"))
    assert primacy("simulate", "--fix", *RIC, *DESIGN, "--out", first).status == 0
    assert "were simulated" in (first / "report.html").read_text(encoding="utf-8")
    options = ["--model", "ric", "--model", "win-stay", "--fix", "exploration=0.1", "--starts", 2]
    options += [
        "--bound",
        "inverse_temperature=0.1:20",
        "--intervals",
        "--latents",
        "--hierarchical",
    ]
    assert primacy("fit", first / "trials.csv", *options, "--out", fits).status == 0
    table = read_fits(fits, model="ric")
    assert table["learning_rate"].median() == pytest.approx(0.4, abs=0.15)
    assert set(table["exploration"]) == {0.1} and table["inverse_temperature"].max() <= 20
    assert json.loads((fits / "fits.json").read_text())["models"][0]["starts"] == 2
    assert len(pd.read_csv(fits / "latents.csv")) == 8000
    assert len(pd.read_csv(fits / "intervals.csv")) == 80
    assert len(pd.read_csv(fits / "hierarchical/group.csv")) == 4

    replay = ["simulate", first / "trials.csv", "--fits", fits, "--out", second]
    assert "Choose one with --model" in primacy(*replay).err
    assert primacy(*replay, "--model", "ric", "--problems", first / "problems.csv").status == 0
    used = pd.read_csv(second / "parameters.csv")
    assert list(used["learning_rate"]) == pytest.approx(list(table["learning_rate"]))
    assert len(read_trials(second / "trials.csv")) == 4000
    assert "already exists" in primacy("fit", first / "trials.csv", "--out", fits).err


@pytest.mark.slow
def test_compare_writes_the_whole_workflow(primacy, data, tmp_path):
    options = ["--model", "ric", "chance", "--folds", 2, "--simulations", 3, "--starts", 2]
    assert primacy("compare", data, *options, "--out", tmp_path / "out").status == 0
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    for phrase in (
        "The data",
        "First outcomes",
        "ric has the best BIC",
        "2 folds",
        "3 times",
        "is empirical Bayes",
        "exploration in [0.0001, 0.5]",
    ):
        assert phrase in page
    assert list(pd.read_csv(tmp_path / "out/comparison.csv")["model"]) == ["ric", "chance"]


@pytest.mark.slow
def test_recover_finds_the_parameters_and_the_models(primacy, data, tmp_path):
    options = [
        "--model",
        "ric",
        "win-stay",
        "--simulated-participants",
        20,
        "--simulations",
        3,
        "--starts",
        2,
    ]
    assert primacy("recover", data, *options, "--out", tmp_path / "out").status == 0
    confusion = pd.read_csv(tmp_path / "out/model_recovery.csv").query("simulated == selected")
    assert confusion[["share", "inverse", "group_share"]].min(axis=None) > 0.8
    parameters = pd.read_csv(tmp_path / "out/parameter_recovery.csv")
    assert parameters["coverage"].mean() > 0.85 and parameters["correlation"].min() > 0.3
    assert "simulated participants" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", "DATA", "--model", "rik"], "Did you mean ric"),
        (["fit", "DATA", "--fix", "beta=3"], "Unknown parameter 'beta'"),
        (["fit", "DATA", "--where", "participant=1", "--hierarchical"], "at least 5"),
        (["fit", "DATA", "--fix", "learning_rate=0:1"], "write --bound"),
        (["fit", "DATA", "--bound", "learning_rate=0.5"], "write --fix"),
        (["compare", "DATA", "--folds", 1], "folds must be"),
        (["simulate"], "needs a value for learning_rate"),
        (["simulate", "DATA", "--trials", 5, "--fix", *RIC], "already sets the design"),
        (["simulate", "--participants", 0, "--fix", *RIC], "participants must be"),
        (["simulate", "--model", "chance", "--participant", "id"], "--participant says how"),
        (["recover", "--where", "set=estimation"], "--where says how to read DATA"),
        (["recover", "--sample-sizes", 0], "participants must be"),
    ],
)
def test_bad_input_leaves_one_message_and_no_folder(primacy, data, tmp_path, arguments, message):
    finished = primacy(*(data if a == "DATA" else a for a in arguments), "--out", tmp_path / "out")
    assert (finished.status, (tmp_path / "out").exists()) == (2, False)
    assert message in finished.err


@pytest.mark.parametrize(
    ("make", "settings"),
    [
        (lambda trials, _: choice.fit_models(trials, "chance"), "fits.json"),
        (lambda _, bandit: choice.simulate_and_analyze("chance", bandit), "simulation.json"),
        (
            lambda trials, _: compare(trials, ["chance", "win-stay"], folds=2, simulations=2),
            "comparison.json",
        ),
        (
            lambda _, bandit: choice.recover(
                models="chance", bandit=bandit, simulated_participants=20, simulations=2
            ),
            "recovery.json",
        ),
    ],
)
def test_a_result_is_saved_with_a_version_and_once(cohort, bandit, tmp_path, make, settings):
    result = make(cohort, bandit)
    result.save(tmp_path)
    version = json.loads((tmp_path / settings).read_text(encoding="utf-8"))["format_version"]
    assert version == (2 if settings == "recovery.json" else 1)
    with pytest.raises(InputError, match="already exists"):
        result.save(tmp_path)
    result.save(tmp_path, overwrite=True)


LABS = {
    "gershman2018": {"problem": "mu1"},
    "tomov2020": {},
    "tomov2020/psychopy": {"participant": "participant"},
    "mason2024": {"offered": "L_choice,R_choice", "payoffs": "L_reward,R_reward", "block": "none"},
    "bahrami2020": {"problem": "payoff_group"},
    "steingroever2015": {},
    "hbayesdm/igt_exampleData.txt": {},
    "hbayesdm/bandit2arm_exampleData.txt": {},
}


def a_few_from(data_folder, lab):
    trials = read_trials(data_folder / "labs" / lab, **LABS[lab])
    return trials.select(trials.frame["participant"].isin(trials.participants[:4]))


@pytest.mark.slow
@pytest.mark.parametrize("lab", LABS)
def test_every_labs_data_are_likelier_under_learning_than_under_chance(data_folder, lab):
    trials = a_few_from(data_folder, lab)
    offered = Bandit.from_trials(trials).offered[trials.choice_codes >= 0].sum(axis=1)
    table = fit(trials, "q-learning", starts=2).table
    assert table["negative_log_likelihood"].sum() < np.log(offered).sum()
    assert (table["failure"] == "").all()


@pytest.mark.slow
def test_a_design_of_changing_pairs_compares(data_folder):
    trials = a_few_from(data_folder, "mason2024")
    result = compare(trials, ["chance", "q-learning"], folds=2, simulations=2, starts=2)
    assert result.chance == pytest.approx(0.5, abs=0.1)
    assert result.behaviour["simulated"].notna().any()


@pytest.mark.slow
def test_the_examples_of_the_manual_run(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/people/models.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", manual, flags=re.DOTALL):
        exec(example, names)
    assert names["comparison"].table["model"][0] == "ric"
    assert (tmp_path / "comparison/report.html").exists()
