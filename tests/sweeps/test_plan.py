"""Sweep files, and the runs that they expand to."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from primacy.studies import Sweep, sweep_states
from primacy.sweeps.jobs import Job, group_into_jobs
from primacy.sweeps.plan import plan_runs

HEAD = 'agents = ["sac"]\ntasks = ["gym:Pendulum-v1", "gym:MountainCarContinuous-v0"]\nseeds = 3\n'
FILE = f"""format_version = 1
{HEAD}preset = "small"
[settings]
steps = 5_000
[per_task."gym:Pendulum-v1"]
steps = 6e3
[grid]
replay_ratio = [0.5, 8]
[arms.plain]
[arms."réinit"]
reset_every = 2_000
per_task."gym:Pendulum-v1".reset_every = 3_000
"""


@pytest.fixture
def plan(tmp_path):
    (tmp_path / "plan.toml").write_text(FILE, encoding="utf-8")
    return Sweep.read(tmp_path / "plan.toml")


def test_a_sweep_expands_to_every_combination(plan):
    runs = plan_runs(plan, Path("out"))
    assert len({run.folder for run in runs}) == len(runs) == 24
    last = [run for run in runs if run.label == "réinit replay_ratio=8" and run.settings.seed == 2]
    assert [(r.settings.steps, r.settings.reset_every, r.settings.replay_ratio) for r in last] == [
        (6_000, 3_000, 8),
        (5_000, 2_000, 8),
    ]
    assert last[0].folder == Path("out/sac_réinit_replay_ratio-8/gym_Pendulum-v1/seed-2")
    assert {run.settings.reset for run in runs if run.arm == "plain"} == {"off"}


def test_an_arm_can_have_its_own_seeds():
    arms = {"few": {}, "many": {"seeds": 3}}
    runs = plan_runs(Sweep(agents=["sac"], tasks=["gym:Pendulum-v1"], seeds=[1], arms=arms), Path())
    assert [f"{r.arm} {r.settings.seed}" for r in runs] == ["many 0", "few 1", "many 1", "many 2"]


def test_only_seeds_of_one_variant_share_a_job(plan):
    jobs = group_into_jobs(plan_runs(plan, Path("out")), lambda run: 2)
    assert [[r.settings.seed for r in job.runs] for job in jobs] == [[0, 1]] * 8 + [[2]] * 8
    assert all(len({(r.label, r.settings.task) for r in job.runs}) == 1 for job in jobs)
    assert Job.from_json(jobs[5].to_json()).runs[1].settings == jobs[5].runs[1].settings


@pytest.mark.parametrize(
    ("fitting", "gpus", "sizes"),
    [(10, 4, [3, 2, 3, 2]), (10, 1, [10]), (4, 1, [4, 3, 3]), (10, 256, [1] * 10)],
)
def test_seeds_are_spread_over_gpus_before_they_share_one(fitting, gpus, sizes):
    runs = plan_runs(Sweep(agents=["sac"], tasks=["gym:Pendulum-v1"], seeds=10), Path("out"))
    jobs = group_into_jobs(runs, lambda run: fitting, gpus)
    assert [len(job.runs) for job in jobs] == sizes
    assert [run for job in jobs for run in job.runs] == runs


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_the_same(plan, tmp_path, encoding):
    (tmp_path / "w.toml").write_text(FILE, encoding=encoding, newline="\r\n")
    assert Sweep.read(tmp_path / "w.toml") == plan


def test_none_in_a_grid_turns_a_setting_off(tmp_path):
    grid = {"reset_every": [None, 50]}
    Sweep(agents=["sac"], tasks=["gym:Pendulum-v1"], seeds=[7], grid=grid).write(
        tmp_path / "p.toml"
    )
    runs = plan_runs(Sweep.read(tmp_path / "p.toml"), tmp_path)
    assert [(run.label, run.settings.reset) for run in runs] == [
        ("sac reset_every=none", "off"),
        ("sac reset_every=50", "periodic"),
    ]


@given(st.text(min_size=1, max_size=12), st.floats(1e-9, 1))
def test_any_arm_survives_its_file_and_stays_inside_the_folder(tmp_path_factory, name, rate):
    out = tmp_path_factory.getbasetemp()
    arms = {name: {"learning_rate": rate, "layer_norm": True}}
    plan = Sweep(agents=["sac"], tasks=["gym:Pendulum-v1"], seeds=1, arms=arms)
    plan.write(out / "any.toml")
    assert Sweep.read(out / "any.toml") == plan
    assert Path(sweep_states(plan, out)["folder"][0]).resolve().parents[2] == out.resolve()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("format_version = 2\n" + HEAD, "format version 2"),
        ('format_version = "1"\n' + HEAD, "whole number such as 1, not '1'"),
        (HEAD.replace("seeds = 3", ""), "does not give `seeds`"),
        (HEAD.replace("3", "[1, 1]"), "seeds lists a value twice"),
        (HEAD.replace("3", "true"), "seeds must be"),
        (HEAD.replace("3", "[-1]"), "seed must be at least 0"),
        (HEAD.replace("3", "99999"), "199,998 runs"),
        (HEAD.replace('"sac"', "“sac”"), "line 1.*plain quotes"),
        (HEAD + "steps = 5", r"Unknown key 'steps'.*under \[settings\]"),
        (HEAD + "settings = 5", "settings must be a table"),
        (HEAD + "[arms.a]\nper_task.x = 5", "arms.a.per_task.x must be a table"),
        (HEAD + "[settings]\nseed = 5", "seed is no setting"),
        (HEAD + "[arms.a]\nreset_evry = 5", "In a on gym:Pendulum-v1.*Did you mean reset_every"),
        (HEAD + "[arms.a]\n[arms.A]", "would share a folder"),
        (HEAD + "[grid]\nn_step = [1, 0]", "In sac n_step=0 .* at least 1"),
        (HEAD + "[grid]\nn_step = []", "one or more values"),
        (HEAD + "[grid]\nn_step = [1, 3]\n[settings]\nn_step = 2", "n_step is in the grid"),
        (HEAD + '[per_task."gym:Pendulum"]\nsteps = 5', "Did you mean gym:Pendulum-v1"),
        (HEAD + '[arms.a]\nbuffer_from_arm = "a"', "must collect its own buffer"),
        (HEAD + '[arms.a]\n[arms.b]\nseeds = 4\nbuffer_from_arm = "a"', "for each seed"),
        (HEAD + "[slurm]\ngpu = 1", "Did you mean gpus"),
        ("#" * 1_000_001, "over 1 MB"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_bad_file_is_refused_before_anything_is_written(primacy, tmp_path, content, message):
    (tmp_path / "bad.toml").write_text(content, encoding="utf-8")
    done = primacy("sweep", tmp_path / "bad.toml", "--out", tmp_path / "out")
    assert done.status == 2
    assert re.search(f"bad.toml.*{message}", done.err)
    assert not (tmp_path / "out").exists()
