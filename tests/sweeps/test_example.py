"""The example of a user's own agent, intervention and environment, on a real Slurm."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from sweeps.rigged_tasks import wait_until

from primacy.studies import Sweep

EXAMPLE = Path(__file__).parents[2] / "examples" / "own_method"
LABELS = {
    "mine:Ddpg plain",
    "sac resets",
    "sac decay decay_share=0.01",
    "sac decay decay_share=0.2",
}


def shortened(plan):
    pace = {"steps": 300, "warmup_steps": 50, "eval_every": 100, "eval_episodes": 1}
    pace |= {"replay_ratio": 0.5, "env_wrappers": ["sweeps.rigged_tasks:Stalling"]}
    faster = {"resets": {"reset_every": 150}, "decay": {"decay_every": 70}, "plain": {}}
    arms = {name: arm | faster[name] for name, arm in plan.arms.items()}
    return replace(plan, seeds=1, settings=plan.settings | pace, arms=arms)


@pytest.mark.slurm
def test_the_example_survives_a_kill_and_gets_one_report(slurm, gate, primacy, tmp_path):
    shutil.copy(EXAMPLE / "mine.py", tmp_path)
    shortened(Sweep.read(EXAMPLE / "sweep.toml")).write(tmp_path / "sweep.toml")
    command = [sys.executable, "-P", "-m", "primacy", "sweep", "sweep.toml", "--out", "runs"]
    command += ["--executor", "slurm"]

    with subprocess.Popen(command, cwd=tmp_path) as login:
        try:
            wait_until(lambda: gate.with_suffix(".stalled").exists() or login.poll() is not None)
            assert login.poll() is None
        finally:
            login.kill()
    slurm("scancel", "--me", "--state=PENDING")
    slurm("scancel", "--me", "--full", "--signal=KILL")  # Nothing gets the time to save.
    wait_until(lambda: not slurm("squeue", "--noheader"))
    gate.touch()
    subprocess.run(command, cwd=tmp_path, check=True)

    runs = [file.parent for file in (tmp_path / "runs").rglob("run.json")]
    assert any("Resuming from step" in (run / "log.txt").read_text() for run in runs)
    events = {}
    for run in runs:
        record = json.loads((run / "run.json").read_text())
        assert "delay=1" in str(record["settings"]["env_kwargs"])
        assert pd.read_csv(run / "evaluations.csv")["env_step"].tolist() == [100, 200, 300]
        if (run / "events.csv").exists():
            events[record["label"]] = pd.read_csv(run / "events.csv")
    assert events["sac resets"]["event"].tolist() == ["reset"]
    assert events["sac decay decay_share=0.2"]["detail"].tolist() == ["by 0.2"] * 4

    (tmp_path / "mine.py").unlink()  # A report needs none of the user's code.
    reported = primacy("report", tmp_path / "runs", "--out", tmp_path / "report")
    assert reported.status == 0, reported.err
    assert set(pd.read_csv(tmp_path / "report/final_scores.csv")["agent"]) == LABELS
