"""`primacy analyze`, from the command line to the page in a browser."""

import json
import shutil
import subprocess

import pandas as pd
import pytest

from primacy.choice.measures.first_outcome import outcome_primacy
from primacy.choice.trials import Trials

SCRIPT = "<script>document.title='ran'</script>"
IMAGE = "<img src=x onerror=\"document.title='ran'\">$\\x$"


def test_results_are_written_once(cohort, primacy, tmp_path):
    frame = cohort(effect=0.2, chances=[0.1, 0.5, 0.9]).assign(phase="main", room=1)
    frame.loc[5, "choice"] = "-1"
    frame[:500].to_csv(tmp_path / "a.csv")
    pd.concat([frame[500:], frame.assign(phase="warm-up")]).to_csv(tmp_path / "b.csv")
    files, out = sorted(tmp_path.iterdir()), tmp_path / "out"
    flags = ["--where", "phase=main", "--where", "room=1.0", "--missed", "-1", "--out", out]
    finished = primacy("analyze", *files, *flags)
    assert (finished.status, "30 participants" in finished.err) == (0, True)
    summary = json.loads((out / "summary.json").read_text())
    counts = [summary[name] for name in ("participants", "trials", "missed", "options")]
    assert counts == [30, len(frame) - 1, 1, 2]
    expected = outcome_primacy(Trials(frame.replace("-1", None)))
    for name in ("after_low", "after_high", "problems"):
        assert summary["outcome_primacy"][name] == pytest.approx(getattr(expected, name))
    assert (out / "figures" / "rare_events.pdf").exists()
    again = primacy("analyze", *files, *flags)
    assert (again.status, "--overwrite" in again.err) == (2, True)


def test_the_report_says_why_a_measure_is_absent(primacy, save, tmp_path):
    assert primacy("analyze", save("choice,reward\na,1"), "--out", tmp_path).status == 0
    assert json.loads((tmp_path / "summary.json").read_text())["outcome_primacy"] is None
    assert "payoff varies" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_bad_input_leaves_nothing_behind(primacy, save, tmp_path):
    out = tmp_path / "out"
    for flags in (["--reward", "nothing"], ["--seed", "-1"]):
        finished = primacy("analyze", save("choice,reward\na,1"), *flags, "--out", out)
        assert (finished.status, finished.err.count("Error:"), out.exists()) == (2, 1, False)


def test_labels_stay_text_in_a_browser_and_in_spreadsheets(cohort, primacy, tmp_path, lacking):
    browser = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if browser is None:
        lacking("chromium is not on PATH")
    frame = cohort().replace({"gamble": SCRIPT, "sure": "=1+1"}).assign(condition=IMAGE)
    frame["participant"] = "@" + frame["participant"].astype(str)
    frame.to_csv(tmp_path / "data.csv", index=False)
    assert primacy("analyze", tmp_path / "data.csv", "--out", tmp_path).status == 0
    assert pd.read_csv(tmp_path / "participant_audit.csv")["participant"][0] == "'@1"
    page = tmp_path / "report.html"
    probe = "document.body.dataset.drawn = [...document.images].map(i => i.naturalWidth > 0)"
    with page.open("a", encoding="utf-8") as file:
        file.write(f"<script>onload = () => {probe}</script>")
    quiet = ["quic", "gpu", "background-networking", "component-update", "sync"]
    flags = ["--headless", "--no-sandbox", "--no-first-run", *(f"--disable-{q}" for q in quiet)]
    command = [browser, *flags, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    shown = subprocess.run([*command, page.as_uri()], capture_output=True, check=True, timeout=120)
    document = shown.stdout.decode()
    assert "<title>Outcome primacy</title>" in document
    assert 'data-drawn="true,true,true,true,true,true"' in document
    for label in (SCRIPT, IMAGE):
        assert label.replace("<", "&lt;").replace(">", "&gt;") in document
