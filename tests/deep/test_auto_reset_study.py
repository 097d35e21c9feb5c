"""The study `auto-reset`: its tables and page, from made-up runs."""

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


def test_the_targets_follow_from_the_runs(primacy, tmp_path):
    for run in plan_runs(design("small").sweep, tmp_path / "small"):
        returns, updates, resets = MADE_UP.get(run.label.split(": ")[1], MADE_UP["no resets"])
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
    targets = pd.read_csv(tmp_path / "targets.csv")
    wanted = [1, 3 / 4, 450 / 500, *[450 / 400, 375 / 300] * 2, 1.25]
    assert targets["measured"].tolist() == pytest.approx(wanted)
    assert targets["met"].tolist() == [True, False, False, *[True] * 5]
    assert "30 of 40" in (tmp_path / "report.html").read_text()
