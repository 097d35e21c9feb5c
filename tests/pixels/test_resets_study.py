"""The study `resets`: its designs, and its tables and page from made-up scores."""

from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

from primacy.deep.environments.tasks import scores
from primacy.deep.runs.folder import RunFolder
from primacy.studies import resets
from primacy.sweeps.plan import plan_runs


def test_the_papers_scale_has_its_tasks_budgets_and_published_arms():
    design = resets.design("paper")
    runs = plan_runs(design.sweep, Path("out"))
    tasks = Counter(run.label for run in runs)
    assert sorted(tasks.values()) == [10 * 10] * 4 + [19 * 10] * 2 + [26 * 32, 26 * 49]
    assert {arm for pair in design.contrasts for arm in pair} == set(tasks)
    assert {name.removeprefix("IQM of ") for name in design.published} < set(tasks)
    assert all((run.settings.reset == "off") == (" no " in run.label) for run in runs)
    budgets = {(r.settings.agent, r.settings.steps) for r in runs if r.settings.agent != "drq"}
    assert budgets == {("sac", 1_000_000), ("spr", 100_000)}


@pytest.mark.slow
def test_the_small_scale_reports_each_agent_beside_random_play(primacy, tmp_path, monkeypatch):
    monkeypatch.setattr(resets, "_RANDOM_EPISODES", 2)
    for run in plan_runs(resets.design("small").sweep, tmp_path / "small"):
        s = run.settings
        last = 400 + 100 * (s.reset == "periodic") + 7 * s.seed
        rows = [{"env_step": s.steps // k, **scores(s.task, last / k)} for k in (2, 1)]
        run.folder.mkdir(parents=True)
        pd.DataFrame(rows).to_csv(run.folder / "evaluations.csv", index=False)
        RunFolder(run.folder).write(s, run.label, "finished")

    result = primacy("reproduce", "resets", "--out", tmp_path)
    assert result.status == 0, result.err
    gains = pd.read_csv(tmp_path / "contrasts.csv")["estimate"]
    assert gains.round(3).tolist() == [100, 100, round(100 / (742.0 - 222.4), 3)]
    random = pd.read_csv(tmp_path / "random.csv", index_col="task")["score"]
    assert 10 < random["dmc:walker-walk"] < 100 and abs(random["atari:Assault"]) < 0.4
    page = (tmp_path / "report.html").read_text()
    assert all(f"Results for {agent}" in page for agent in ("SAC", "DrQ", "SPR"))
