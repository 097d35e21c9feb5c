"""Reading score tables and run folders, and what `primacy report` says of them."""

import json

import pandas as pd
import pytest

from primacy import stats
from primacy.errors import InputError
from primacy.files import write_csv
from primacy.reports.figures import panels
from primacy.reports.score_figures import draw_curves
from primacy.studies import read_scores


def write_run(folder, scores, resets=(), label=None, state="finished", **settings):
    folder.mkdir(parents=True)
    settings = {"agent": "sac", "task": "dmc:walker-run", "seed": 0, "reset_every": None} | settings
    record = {"format_version": 1, "settings": settings, "label": label, "state": state}
    (folder / "run.json").write_text(json.dumps(record))
    rows = "".join(f"{100 * (i + 1)},{score},{score / 10}\n" for i, score in enumerate(scores))
    (folder / "evaluations.csv").write_text("env_step,return,human_normalized\n" + rows)
    events = "".join(f"{step},reset,all\n" for step in resets)
    (folder / "events.csv").write_text("env_step,event,detail\n5,primed,\n" + events)


@pytest.fixture
def runs(tmp_path):
    root = tmp_path / "mes études"
    for seed in range(3):
        write_run(root / f"plain/{seed}", [1, 10 + seed], seed=seed)
    write_run(root / "a", [2, 20], resets=[150], reset_every=150)
    write_run(root / "b", [4], seed=1, reset_every=150, state="interrupted")
    write_run(root / "c", [], seed=2, reset_every=150, state="failed")
    return root


def test_the_report_names_short_and_missing_runs(primacy, runs, tmp_path):
    done = primacy("report", runs, runs / "a", "--out", tmp_path / "out", "--resamples", 100)
    assert done.status == 0
    found = pd.read_csv(tmp_path / "out/aggregates.csv")
    assert list(found) == ["agent", "metric", "estimate", "low", "high", "group", "missing", "note"]
    assert found["agent"].unique().tolist() == ["sac", "sac reset_every=150"]
    assert found["estimate"].tolist() == [11, 11, 11, 989, 12, 12, 12, 988]
    for text in done.err, (tmp_path / "out/report.html").read_text():
        assert "1 short run(s): sac reset_every=150 on dmc:walker-run seed 1. Each counts" in text
        assert "1 missing run(s): sac reset_every=150 on dmc:walker-run seed 2. They are" in text
    again = primacy("report", runs, "--out", tmp_path / "out")
    assert again.status == 2
    assert "--overwrite" in again.err


def test_resets_are_marked_on_the_curves(runs):
    scores = read_scores(runs)
    with panels() as (_, (axes,)):
        draw_curves(axes, stats.learning_curves(scores), scores.resets)
    assert [line.get_xdata()[0] for line in axes.lines if line.get_linestyle() == ":"] == [150]


def test_settings_that_follow_the_task_or_the_length_do_not_split_an_agent(tmp_path):
    write_run(tmp_path / "a", [1], action_repeat=2, steps=100)
    write_run(tmp_path / "b", [1], action_repeat=2, steps=200, seed=1)
    write_run(tmp_path / "c", [1], action_repeat=4, steps=100, task="dmc:cartpole-swingup")
    assert set(read_scores(tmp_path).runs["agent"]) == {"sac"}


def test_atari_runs_line_up_with_published_normalised_scores(tmp_path):
    write_run(tmp_path / "a", [5], agent="spr", task="atari:MsPacman")
    theirs = pd.DataFrame({"agent": ["DER"], "game": "mspacman", "score": 900, "hns": 0.1})
    finals = stats.final_scores(read_scores(tmp_path, theirs))
    assert finals[["task", "return"]].to_numpy().tolist() == [
        ["atari:MsPacman", 0.1],
        ["atari:MsPacman", 0.5],
    ]
    with pytest.raises(InputError, match="raw returns in one source"):
        read_scores(tmp_path, theirs.drop(columns="hns"))


def test_a_foreign_table_is_read_and_its_text_stays_text(primacy, tmp_path):
    (tmp_path / "s.csv").write_text(
        "Results\nAlgo;Env;Seed;Global Step;eval/R\n"
        "=<b>$x^$;a;007;1.000;0,5\n=<b>$x^$;a;8;1.000;1,5\n=<b>$x^$;a;8;2.000;\n"
    )
    out = tmp_path / "out"
    assert "--column return=NAME" in primacy("report", tmp_path / "s.csv", "--out", out).err
    done = primacy("report", tmp_path / "s.csv", "--column", "return=eval/R", "--out", out)
    assert "Skipped 1 row(s) without a score, the first at" in done.err
    assert "'=<b>$x^$,a,007,1000,0.5" in (out / "final_scores.csv").read_text()
    assert "<b>" not in (out / "report.html").read_text()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("agent,seed,return\na,0,1\na,1,2\na,0.0,3\n", r"line 4 has the same .* line 2"),
        ("agent,task,env,return\na,b,c,1\n", "--column task=NAME"),
        ("agent,step,return\na,1,2\na,,3\n", "line 3: '' in column 'step' is not a step"),
        ("agent,seed,return\na,0,1\n,1,2\n", "line 3: '' in column 'agent' is empty"),
        ("agent,seed,return\na,0,1\na,1,oops\n", "line 3: 'oops'"),
    ],
)
def test_a_doubtful_table_is_refused(tmp_path, content, message):
    (tmp_path / "s.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        read_scores(tmp_path / "s.csv")


def test_an_agent_that_lacks_a_task_is_flagged_and_the_task_can_be_left_out():
    rows = [(a, t, s, s + (t == "b")) for a, t in ["xa", "xb", "ya"] for s in range(2)]
    scores = pd.DataFrame(rows, columns=["agent", "task", "seed", "return"])
    summary = stats.summarize(scores, resamples=10)
    assert summary.incomplete.iloc[:, :4].to_numpy().tolist() == [
        ["y", "b", seed, "missing"] for seed in "01"
    ]
    assert any(notice.startswith("y ran only some") for notice in summary.notices)
    shared = stats.summarize(scores, common_tasks=True, resamples=10).aggregates
    assert shared["estimate"].tolist() == [0.5] * 8


def test_names_that_differ_only_in_case_are_pointed_out():
    scores = pd.DataFrame({"agent": ["DrQ", "drq", "sac"], "task": "a", "return": 1})
    assert stats.summarize(scores, resamples=1).notices[-1].endswith("apart: 'DrQ', 'drq'.")


def test_a_final_score_does_not_replace_a_curve_of_the_same_name():
    final = pd.DataFrame({"agent": ["SPR"], "task": "pong", "seed": 0, "return": 1})
    with pytest.raises(InputError, match="Two sources both hold agent 'SPR'"):
        read_scores(final, final.assign(env_step=100))


def test_totals_below_a_score_table_are_skipped_but_an_agent_called_mean_is_not(tmp_path):
    file, rows = tmp_path / "scores.csv", "agent,task,return\nsac,walk,1\nmean,walk,2\n"
    file.write_text(rows)
    assert read_scores(file).evaluations["agent"].tolist() == ["sac", "mean"]
    file.write_text(rows.replace("mean", "drq") + "Total,,3\n")
    scores = read_scores(file)
    assert scores.evaluations["return"].tolist() == [1, 2]
    assert "line 4: skipped the totals" in scores.notices[0]


def test_runs_that_a_sweep_planned_and_never_started_are_missing(tmp_path):
    planned = [("=a", seed) for seed in range(3)] + [("b", seed) for seed in range(2)]
    rows = [
        (label, "dmc:walker-run", seed, "pending", f"elsewhere/{label}/walker/seed-{seed}")
        for label, seed in planned
    ]
    for label, seed in planned[:2] + planned[3:]:
        write_run(tmp_path / f"{label}/walker/seed-{seed}", [1], label=label, seed=seed)
    columns = ["label", "task", "seed", "state", "folder"]
    write_csv(tmp_path / "runs.csv", pd.DataFrame(rows, columns=columns))
    for source in tmp_path, tmp_path / "=a":
        missing = stats.summarize(read_scores(source)).incomplete
        assert missing[["agent", "seed"]].to_numpy().tolist() == [["=a", "2"]]
    assert stats.summarize(read_scores(tmp_path / "=a/walker/seed-0")).incomplete.empty
