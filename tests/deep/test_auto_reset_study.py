"""The study `auto-reset`: its tables and page, from made-up runs."""

import re

import pandas as pd
import pytest

from primacy.deep.runs.folder import RunFolder
from primacy.studies.auto_reset.arms import design
from primacy.sweeps.plan import plan_runs

# Two evaluations, the updates, and the returns before and after each reset.
MADE_UP = {
    "no resets": ((100, 500), 1_000, []),
    "periodic": ((200, 400), 1_000, [(300, 20)]),
    "auto": ((300, 450), 1_250, [(100, 90), (100, 89), (-100, -109), (5, 50)]),
}


@pytest.mark.slow
def test_the_effects_follow_from_the_runs(primacy, tmp_path):
    for run in plan_runs(design("small").sweep, tmp_path / "small"):
        returns, updates, resets = MADE_UP.get(run.label.split(": ")[1], MADE_UP["no resets"])
        if run.label.endswith("auto"):
            returns = [each + 10 * run.settings.seed for each in returns]  # 20 more on average.
        tables = {
            "evaluations": {"env_step": [20_000, 40_000], "return": returns},
            "episodes": {"env_step": [1_000], "return": [7]},
            "timing": {"env_step": [40_000], "updates": [updates], "seconds": [3]},
            "reset_evaluations": [{"env_step": 1, "before": b, "after": a} for b, a in resets],
        }
        run.folder.mkdir(parents=True)
        for name, table in tables.items():
            if table:
                pd.DataFrame(table).to_csv(run.folder / f"{name}.csv", index=False)
        RunFolder(run.folder).write(run.settings, run.label, "finished")

    result = primacy("reproduce", "auto-reset", "--out", tmp_path)
    assert result.status == 0, result.err
    effects = pd.read_csv(tmp_path / "effects.csv", index_col=["regime", "baseline", "score"])
    assert len(effects) == 3 * 5 * 2
    primed = effects.loc["primed"].loc[["no resets", "periodic"]]
    assert primed["estimate"].tolist() == pytest.approx(
        [470 - 500, 395 - 300, 470 - 400, 395 - 300]
    )
    assert primed["better"].tolist() == [0, 10, 10, 10]
    assert (effects["low"] < effects["estimate"]).all()
    assert (effects["high"] > effects["estimate"]).all()
    auto = pd.read_csv(tmp_path / "methods.csv").query("method == 'auto'")
    assert auto[["kept", "resets", "update_ratio"]].to_numpy().tolist() == [[30, 40, 1.25]] * 3
    page = (tmp_path / "report.html").read_text()
    assert "30 of 40" in page
    assert re.search(r">periodic</td>\s*<td[^>]*>70 \([^<]*</td>\s*<td[^>]*>95 \(", page)
