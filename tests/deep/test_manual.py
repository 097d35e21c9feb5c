import re
from pathlib import Path

import pandas as pd
import pytest


def run_examples(page):
    text, names = (
        (Path(__file__).parents[2] / "docs" / page).read_text("utf-8"),
        {"__name__": __name__},
    )
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), names)
    return names


def test_the_examples_of_the_training_page_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_examples("agents/training.md")
    assert len(names["returns"]) == 2
    assert names["action"] == pytest.approx(names["policy"].act(names["observation"]), abs=1e-5)


def test_the_examples_of_own_agents_and_interventions_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples("agents/extending.md")
    assert pd.read_csv("shrunk/shrinking.csv")["env_step"].tolist() == [100, 200, 300]
    assert pd.read_csv("ddpg/events.csv")["event"].tolist() == ["reset"]
