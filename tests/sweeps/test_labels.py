"""Runs are pooled only if they are seeds of one learner, and reading them imports nothing."""

import json
import sys
from pathlib import Path

import pytest

from primacy import InputError
from primacy.studies import Sweep, read_scores, sweep_states
from primacy.sweeps.plan import plan_runs


def write_run(folder, label=None, seed=0, task="gym:A-v0", steps=100, **learner):
    learner = {"agent": "sac", "task": task, "interventions": None} | learner
    record = {"format_version": 2, "state": "finished", "label": label, "label_settings": learner}
    record["settings"] = learner | {"seed": seed, "steps": steps}
    folder.mkdir(parents=True)
    (folder / "run.json").write_text(json.dumps(record))
    (folder / "evaluations.csv").write_text("env_step,return\n100,1\n")


def labels(folder, *runs):
    for number, run in enumerate(runs):
        write_run(folder / str(number), **run)
    return list(read_scores(folder).runs["agent"].unique())


PULL = {"interventions": ["mine:Pull"]}


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([{}, {"seed": 1, "steps": 200}], ["sac"]),
        ([{}, {"steps": 200}], ["sac steps=100", "sac steps=200"]),
        ([{"n_step": 1}, {"n_step": 3, "task": "gym:B-v0"}], ["sac"]),
        ([PULL], ["sac interventions=mine:Pull"]),
        ([{}, PULL | {"rate": 0.9, "seed": 1}], ["sac", "sac interventions=mine:Pull rate=0.9"]),
        ([{}, {"env.speed": 2, "seed": 1}], ["sac", "sac env.speed=2"]),
        ([PULL | {"label": "ours"}], ["ours"]),
        (
            [{"label": "a", "n_step": 1}, {"label": "a", "n_step": 3, "seed": 1}],
            ["a n_step=1", "a n_step=3"],
        ),
        (
            [{"label": "a"}, PULL | {"label": "a", "task": "gym:B-v0"}],
            ["a", "a interventions=mine:Pull"],
        ),
    ],
)
def test_a_name_tells_what_differs(tmp_path, runs, expected):
    assert labels(tmp_path, *runs) == expected


def test_one_run_twice_is_refused(tmp_path):
    with pytest.raises(InputError, match="both hold 'a' on gym:A-v0 with seed 0"):
        labels(tmp_path, {"label": "a"}, {"label": "a"})


def test_a_sweep_without_arms_does_not_pass_for_the_plain_agent(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples" / "own_method")
    settings = {"interventions": ["mine:Decay"]}
    plan = Sweep(agents=["sac"], tasks=["gym:Pendulum-v1"], seeds=1, settings=settings)
    assert plan_runs(plan, Path())[0].label == "sac interventions=mine:Decay"


@pytest.mark.parametrize("task", ["unread:make", "gym:unread:Task-v0"])
def test_reports_and_states_import_nothing_that_a_run_names(tmp_path, monkeypatch, task):
    (tmp_path / "unread.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    plan = Sweep(agents=["sac"], tasks=["gym:Pendulum-v1"], seeds=1)
    (run,) = plan_runs(plan, tmp_path)
    write_run(run.folder, task=task, agent="unread:Agent", interventions=["unread:Pull"])
    assert len(read_scores(tmp_path).evaluations) == 1
    assert sweep_states(plan, tmp_path)["state"].tolist() == ["changed"]
    assert "unread" not in sys.modules
