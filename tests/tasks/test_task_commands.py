"""`simulate` and `recover` on named tasks and on recorded schedules."""

import json

import pandas as pd
import pytest

from primacy.choice import read_trials, task_of
from primacy.choice.tasks.catalogue import PARADIGMS

SMALL = ["--model", "chance", "--participants", 6]


@pytest.mark.slow
@pytest.mark.parametrize("name", PARADIGMS)
def test_a_named_task_is_simulated_and_reads_back_without_flags(name, primacy, tmp_path):
    assert primacy("simulate", "--task", name, *SMALL, "--out", tmp_path / "out").status == 0
    trials = read_trials(tmp_path / "out/trials.csv")
    replay = task_of(trials)
    assert (len(trials.participants), replay.name, replay.doubt) == (6, name, None)


def test_settings_reach_the_task_and_are_stored(primacy, tmp_path):
    settings = ["--set", "probabilities=0.9,0.6", "repeats=5", "transfer-repeats=1", "--blocks", 2]
    assert primacy("simulate", "--task", "pairs", *SMALL, *settings, "--out", tmp_path).status == 0
    assert len(pd.read_csv(tmp_path / "trials.csv")) == 6 * 2 * (10 + 6)
    stored = json.loads((tmp_path / "simulation.json").read_text("utf-8"))
    assert stored["task"] == "pairs" and "probabilities=(0.9, 0.6)" in stored["payoff_description"]


def test_a_file_is_replayed_by_its_payoff_columns_and_refused_without(reversing, primacy, tmp_path):
    table = reversing.rename(columns={"payoff_A": "pay_A", "payoff_B": "pay_B"})
    table[["participant", "choice", "reward", "pay_A", "pay_B"]].to_csv(tmp_path / "people.csv")
    command = "simulate", tmp_path / "people.csv", "--model", "chance", "--out", tmp_path / "out"
    refused = primacy(*command)
    assert refused.status == 2 and "--payoffs" in refused.err
    assert primacy(*command, "--payoffs", "A=pay_A,B=pay_B").status == 0
    played = pd.read_csv(tmp_path / "out/trials.csv")
    assert (played["reward"] == table["pay_A"].where(played["choice"] == "A", table["pay_B"])).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "criterion=8"], "Name one with --task"),
        (["--task", "reversal", "--set", "criterion"], "NAME=VALUE"),
        (["--task", "reversal", "--set", "seed=1"], "Unknown reversal setting"),
        (["--task", "reversal", "--draw", 3], "describes a bandit"),
        (["--task", "iowa", "--show-forgone"], "cannot show"),
        (["--task", "two-step", "--model", "q-learning"], "two stages"),
    ],
)
def test_contradictory_flags_are_refused(arguments, message, primacy, tmp_path):
    model = [] if "--model" in arguments else ["--model", "chance"]
    result = primacy("simulate", *arguments, *model, "--out", tmp_path / "out")
    assert result.status == 2 and message in result.err


@pytest.mark.slow
def test_recover_takes_a_named_task_and_its_usual_models(primacy, tmp_path, monkeypatch):
    monkeypatch.setattr(PARADIGMS["reversal"], "models", ("chance", "win-stay"))
    sizes = ["--trials", 40, "--simulated-participants", 10, "--simulations", 2, "--starts", 2]
    assert primacy("recover", "--task", "reversal", *sizes, "--out", tmp_path).status == 0
    stored = json.loads((tmp_path / "recovery.json").read_text("utf-8"))
    assert (
        stored["models"] == ["chance", "win-stay"] and "trials=40" in stored["payoff_description"]
    )
