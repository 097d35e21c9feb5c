import re
from pathlib import Path

import pandas as pd


def test_the_examples_of_the_training_page_run(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "training.md").read_text()
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert len(names["returns"]) == 2
    assert pd.read_csv("watched-run/watched.csv")["env_step"].tolist() == [1_000, 2_000, 3_000]
    pd.testing.assert_frame_equal(pd.read_csv("watched-run/evaluations.csv"), names["evaluations"])
