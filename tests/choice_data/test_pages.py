"""The manual's examples on reading, measuring and simulating choices give what it says."""

import re
from pathlib import Path

from primacy.samples import write_samples

DOCS = Path(__file__).parents[2] / "docs"


def run_examples(page):
    text, names = (DOCS / f"people/{page}.md").read_text("utf-8"), {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), names)
    return names


def test_the_sample_is_read_with_its_groups(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_samples()
    assert set(run_examples("reading-data")["trials"].covariates["group"]) == {"control", "patient"}


def test_a_task_is_simulated():
    assert len(run_examples("tasks")["trials"].participants) == 10


def test_the_tournament_gives_the_figures_of_its_page(data_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    analysis = run_examples("measures")["analysis"]
    assert Path("results/report.html").exists()
    page = (DOCS / "results/outcome-primacy.md").read_text("utf-8").replace("−", "-")
    gap, test = analysis.outcome_primacy, analysis.first_outcome_test
    assert f"{gap.after_high:.1%}" in page and f"{gap.after_low:.1%}" in page
    for each in gap, test:
        assert f"{100 * each.difference:.1f} points" in page
        assert f"{100 * each.low:.1f} to {100 * each.high:.1f})" in page
