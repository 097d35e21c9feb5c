"""The examples and commands in the manual of 0.1.0 still run.

Data and training are cut down. What would download, or train for hours, is stopped where that work
begins, with its arguments and settings accepted. The PyTorch examples are in `resets/pytorch`.
"""

import importlib
import shutil
from pathlib import Path
from unittest.mock import create_autospec

import jax.numpy as jnp
import optax
import pandas as pd
import pytest
from deep.tiny_runs import TINY
from promises.manual import PAGES, blocks, commands, run_python
from promises.store import STORED

from primacy import choice, deep, studies
from primacy.choice.tournament import read_tournament
from primacy.resets import Reset
from primacy.studies.study import STUDIES

pytestmark = pytest.mark.slow

SMALLER = {
    "compare": ["--folds", 2, "--simulations", 2, "--starts", 2],
    "recover": ["--simulated-participants", 10, "--simulations", 2, "--starts", 2],
}


class Begun(BaseException):
    """The long work would have begun."""


@pytest.fixture(autouse=True)
def users_folder(tmp_path, monkeypatch, data_folder):
    """The files that the manual takes for granted, all simulated."""
    monkeypatch.chdir(tmp_path)
    bandit = choice.Bandit.from_problems(choice.draw_problems(4), participants=8, trials=25)
    frame = choice.simulate("chance", bandit, seed=1).frame
    frame = frame[["participant", "block", "problem", "trial", "choice", "reward"]]
    frame.assign(p_win=frame["problem"].astype("category").cat.codes / 10).to_csv(
        "choices.csv", index=False
    )
    Path("my-experiment").mkdir()
    for person, rows in frame.groupby("participant", observed=True):
        rows.to_csv(f"my-experiment/{person}.csv", index=False)
    scores = {"agent": ["sac", "drq", "spr"] * 3, "task": "walk", "eval_reward": range(9)}
    pd.DataFrame(scores).to_csv("scores.csv", index=False)
    for name in ("resets.toml", "study.toml"):
        Path(name).write_text(*blocks("sweeps", "toml"))
    shutil.copytree(STORED / "0.1.0/sweep/runs", "runs")


@pytest.fixture
def shortened(monkeypatch):
    def stop(module, name):
        monkeypatch.setattr(module, name, create_autospec(getattr(module, name), side_effect=Begun))

    def train_briefly(settings, out, train=deep.train, **options):
        if settings.agent != "sac":
            raise Begun
        brief = TINY | {"prime_updates": min(settings.prime_updates, 10), "prime_transitions": 20}
        return train(
            settings.replace(**brief, diagnose_every=100 if settings.diagnose else None),
            out,
            **options,
        )

    def few(**options):
        trials = read_tournament(**options)
        kept = ["competition/35", *trials.participants[:3]]
        return trials.select(trials.frame["participant"].isin(kept))

    monkeypatch.setattr(deep, "train", train_briefly)
    monkeypatch.setattr("primacy.choice.reading.reader.read_tournament", few)
    stop(studies, "sweep")
    stop(importlib.import_module("primacy.choice.tournament"), "fetch_tournament")
    stop(importlib.import_module("primacy.stats.published"), "fetch_scores")
    for module in STUDIES.values():
        stop(importlib.import_module(module), "run")


def _finished_sweep(folder):
    """As if it had trained for 300,000 steps."""
    shutil.copytree("runs", folder, dirs_exist_ok=True)
    for path in Path(folder).rglob("evaluations.csv"):
        pd.read_csv(path).eval("env_step = 1000 * env_step").to_csv(path, index=False)


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_the_commands_run(page, primacy, shortened):
    for arguments in commands(page):
        if arguments[:2] == ["report", "out/resets"]:
            _finished_sweep("out/resets")
        again = ["--overwrite"] if arguments[0] == "fit" else []  # Two share the default folder.
        try:
            result = primacy(*arguments, *SMALLER.get(arguments[0], []), *again)
        except Begun:
            assert arguments[0] in ("fetch", "reproduce", "sweep", "train")
        else:
            assert result.status == 0, (arguments, result.err)


@pytest.mark.parametrize(
    ("page", "result"),
    [
        ("measures", "results/report.html"),
        ("models", "comparison/report.html"),
        ("outcome-primacy", "out/outcome-primacy/report.html"),
        ("statistics", "scores-report/report.html"),
        ("sweeps", "pendulum.toml"),
        ("training", "watched-run/watched.csv"),
    ],
)
def test_the_python_examples_run(page, result):
    run_python(page)
    assert Path(result).exists()


def test_the_examples_of_files_are_read():
    assert len(run_python("reading-data")["trials"].frame) == 8 * 4 * 25
    Path("problems.csv").write_text(*blocks("models", "csv"))
    assert choice.read_problems("problems.csv")["problem"].nunique() == 2


def test_the_jax_examples_reset():
    from jax.random import key

    from primacy.resets.jax import per_parameter

    assert run_python("reset_jax")["state"][1]["params"]["layers_2"]["kernel"][0].count == 50
    run_python("resets", part=slice(1))
    trained = {"weight": jnp.ones(2)}
    given = {"init": lambda _: {"weight": jnp.zeros(2)}, "params": trained, "targets": trained}
    given |= {"opt_state": per_parameter(optax.adam(3e-4)).init(trained), "optax": optax}
    given |= {"step": 200_000, "key": key(0), "Reset": Reset}
    after = run_python("resets", given, slice(-1, None))
    assert after["params"]["weight"].tolist() == after["targets"]["weight"].tolist() == [0, 0]
