"""The Slurm executor, against a real cluster of one machine."""

import os
import subprocess
import sys

import pandas as pd
import pytest
from sweeps.rigged_tasks import tiny_sweep, wait_until

from primacy.errors import InputError
from primacy.studies import Sweep, sweep_states
from primacy.sweeps.slurm import SlurmOptions

GL_VARIABLES = ("MUJOCO_GL", "PYOPENGL_PLATFORM")


@pytest.mark.slurm
def test_jobs_resume_after_a_time_out_and_after_a_pre_emption(slurm, gate, tmp_path):
    plan, out = tiny_sweep("Slow", seeds=2, slurm={"minutes": 30}), tmp_path / "mes études"
    plan.write(tmp_path / "plan.toml")
    command = [sys.executable, "-m", "primacy", "sweep", tmp_path / "plan.toml", "--out", out]

    def states():
        return sweep_states(plan, out)

    with subprocess.Popen([*command, "--executor", "slurm"]) as first:
        try:
            wait_until(lambda: states()["env_step"].min() > 0 or first.poll() is not None)
        finally:
            first.kill()  # The login session ends, and the jobs go on.
    timed_out, pre_empted = slurm("squeue", "--noheader", "--array", "-o", "%i").split()

    with subprocess.Popen(
        [*command, "--executor", "slurm"], stderr=subprocess.PIPE, text=True
    ) as second:
        try:
            assert any("2 run(s) are already in the queue" in line for line in second.stderr)
            slurm("scancel", "--signal=USR2", timed_out)  # Slurm's warning of the time limit.
            slurm("scontrol", "requeue", pre_empted)  # What pre-emption does.
            wait_until(lambda: (states()["state"] == "interrupted").all())
            gate.touch()
            second.communicate(timeout=400)
        finally:
            second.kill()
    assert second.returncode == 0
    for folder in out.glob("*/*/seed-*"):
        assert (folder / "log.txt").read_text().count("Resuming from step") == 1
        assert pd.read_csv(folder / "evaluations.csv")["env_step"].tolist() == [
            500,
            1000,
            1500,
            2000,
        ]
    assert states()["state"].tolist() == ["finished"] * 2
    assert len(list((out / "slurm").glob("*_submission.sh"))) == 1


def test_options_become_sbatch_parameters():
    options = SlurmOptions.of({"gpus": 1, "partition": "long", "sbatch": ["--exclude=n1"]})
    parameters = options.for_submitit(needed_bytes=4 * 2**30)
    assert [parameters[name] for name in ("gres", "partition", "mem")] == ["gpu:1", "long", "6144M"]
    assert parameters["additional_parameters"] == {"requeue": True, "exclude": "n1"}
    assert [options.for_submitit(1, seeds)["cpus_per_task"] for seeds in (1, 3, 30)] == [1, 3, 8]
    with pytest.raises(InputError, match="no time to train"):
        SlurmOptions.of({"minutes": 1})


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
@pytest.mark.parametrize("renderer", [None, "egl"])
def test_jobs_get_the_users_environment_and_not_this_nodes_renderer(renderer, tmp_path):
    """A stand-in for sbatch shows what it was given. This node has no EGL that works."""
    for program in ("sbatch", "srun", "squeue"):
        script = 'env > "$0.env"; exit 1' if program == "sbatch" else ""
        (tmp_path / program).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / program).chmod(0o755)
    small = {"settings": {"buffer_size": 100}, "preset": "small"}
    Sweep(agents=["sac", "drq"], tasks=["dmc:cartpole-swingup"], seeds=1, **small).write(
        tmp_path / "plan.toml"
    )
    given = {name: value for name, value in os.environ.items() if name not in GL_VARIABLES}
    given |= {"PATH": f"{tmp_path}:{given['PATH']}", "__EGL_VENDOR_LIBRARY_FILENAMES": "none"}
    given |= {"MUJOCO_GL": renderer} if renderer else {}
    command = [sys.executable, "-m", "primacy", "sweep", "plan.toml", "--executor", "slurm"]
    done = subprocess.run(command, cwd=tmp_path, env=given, capture_output=True, text=True)
    assert "Slurm refused the jobs" in done.stderr
    submitted = (tmp_path / "sbatch.env").read_text().splitlines()
    chosen = [line for line in submitted if line.startswith(GL_VARIABLES)]
    assert chosen == ([f"MUJOCO_GL={renderer}"] if renderer else [])
