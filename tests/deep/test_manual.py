"""The examples on the manual's pages about agents."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import pandas as pd
import pytest

from primacy import deep, studies

PAGES = Path(__file__).parents[2] / "docs" / "agents"
SHORT = "--steps", 300, "--warmup-steps", 50, "--eval-episodes", 1


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (PAGES / page).read_text("utf-8"), re.DOTALL)


def training_commands(page):
    lines = (shlex.split(line) for block in blocks(page, "sh") for line in block.splitlines())
    return [words[1:] for words in lines if words[1] == "train"]


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for module in ("mine", "my_robot"):
        sys.modules.pop(module, None)


def saved(page, file):
    Path(file).write_text("\n".join(blocks(page, "python")), "utf-8")
    sys.modules.pop(Path(file).stem, None)
    return file


@pytest.mark.slow
def test_the_examples_of_the_training_page_run():
    names = runpy.run_path(saved("training.md", "script.py"))
    assert len(names["returns"]) == 2
    assert names["same_action"] == pytest.approx(names["action"], abs=1e-5)


@pytest.mark.parametrize(
    "page", ["training.md", "environments.md", "pixels.md", "interventions.md", "diagnostics.md"]
)
def test_the_training_commands_are_accepted(page, primacy, monkeypatch):
    saved("environments.md", "my_robot.py")
    started = []
    monkeypatch.setattr(deep, "train", lambda settings, *_, **__: started.append(settings))
    for command in training_commands(page):
        result = primacy(*command)
        assert result.status == 0, result.err
    assert started and not any(settings.warnings() for settings in started)


def test_the_sweep_file_is_valid_with_its_slurm_table():
    Path("resets.toml").write_text("\n".join(blocks("sweeps.md", "toml")))
    assert len(studies.sweep_states("resets.toml", "out")) == 2 * 5 * 2 * 2


@pytest.mark.slow
def test_the_own_intervention_trains(primacy):
    saved("own-intervention.md", "mine.py")
    (command,) = training_commands("own-intervention.md")
    assert primacy(*command, *SHORT).status == 0
    assert pd.read_csv("shrunk/shrinking.csv")["env_step"].tolist() == [100, 200, 300]


@pytest.mark.slow
def test_the_own_agents_train(primacy):
    saved("own-agent.md", "mine.py")
    (command,) = training_commands("own-agent.md")
    assert primacy(*command, *SHORT).status == 0
    assert deep.load_policy("sacw").settings.decay == 0.1
    assert "it can be reset, in whole and in part" in deep.check_agent("mine:Ddpg")
