"""The local executor, with real workers, real crashes and real signals."""

import queue
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from sweeps.rigged_tasks import is_gone, rigged, tiny_sweep, wait_until

from primacy.deep.runs.folder import RunFolder
from primacy.errors import InputError
from primacy.studies import read_scores, sweep, sweep_estimate, sweep_states
from primacy.sweeps import running
from primacy.sweeps.machine import Needs, slots_for
from primacy.sweeps.plan import plan_runs
from primacy.sweeps.worker import Worker


@pytest.mark.slow
def test_failures_leave_the_other_runs_alone_and_finished_runs_are_kept(gate, tmp_path, primacy):
    arms = {"donor": {"steps": 500}, "heir": {"buffer_from_arm": "donor", "steps": 500}}
    plan, out = tiny_sweep("Dying", "Raising", "Telling", arms=arms), tmp_path / "mes études"
    plan.write(tmp_path / "plan.toml")
    script = tmp_path / "unguarded.py"
    script.write_text(
        "import sys\nfrom primacy.studies import sweep\nsweep(*sys.argv[1:], workers=1)"
    )
    subprocess.run([sys.executable, script, tmp_path / "plan.toml", out], check=True)

    states = sweep_states(plan, out)
    assert states["state"].tolist() == ["failed", "failed", "finished"] * 2
    assert "status 3" in states["message"][0]
    assert "the rod broke" in states["message"][1]
    assert "Traceback" in Path(states["folder"][1], "log.txt").read_text()
    assert "donor" in states["message"][3]
    assert "transfer" in Path(states["folder"][5], "events.csv").read_text()
    assert sys.platform != "linux" or gate.read_text() == "1"
    assert set(read_scores(out).evaluations["agent"]) == {"donor", "heir"}
    assert (
        "4 failed, 2 finished"
        in primacy("sweep", tmp_path / "plan.toml", "--out", out, "--status").out
    )

    sound = replace(plan, tasks=[rigged("Telling")])
    gate.unlink(missing_ok=True)
    assert sweep(sound, out)["state"].tolist() == ["finished"] * 2
    assert not gate.exists()
    with pytest.raises(InputError, match=r"n_step was 1, not 2.*--overwrite.*2 run"):
        sweep(replace(sound, settings={**sound.settings, "n_step": 2}), out)


@contextmanager
def started(*arguments):
    with subprocess.Popen([sys.executable, "-m", "primacy", "sweep", *arguments]) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
def test_seeds_that_train_together_save_on_ctrl_c_and_when_the_parent_is_killed(gate, tmp_path):
    plan, out = tiny_sweep("Slow", seeds=2), tmp_path / "out"
    plan.write(tmp_path / "plan.toml")
    reached = 0
    for stop, status in (signal.SIGINT, 130), (signal.SIGKILL, -9):
        with started(tmp_path / "plan.toml", "--out", out, "--together", "2") as parent:
            wait_until(lambda past=reached: sweep_states(plan, out)["env_step"].min() > past)
            assert sweep_states(plan, out)["state"].tolist() == ["running"] * 2
            with pytest.raises(InputError, match="Another process is writing"):
                sweep(plan, out)
            (worker,) = psutil.Process(parent.pid).children()
            parent.send_signal(stop)
            assert parent.wait() == status
        wait_until(lambda worker=worker: is_gone(worker))
        states = sweep_states(plan, out)
        assert states[["state", "message"]].to_numpy().tolist() == [["interrupted", ""]] * 2
        reached = states["env_step"].max()
    assert "Resuming from step" in Path(states["folder"][1], "log.txt").read_text()


@pytest.mark.slow
def test_a_dry_run_costs_each_run_and_writes_nothing(gate, tmp_path):
    gate.touch()
    arms = {"short": {}, "long": {"steps": 20_000, "buffer_size": 20_000}}
    short, long = sweep_estimate(tiny_sweep("Slow", arms=arms), tmp_path / "out").itertuples()
    assert 0 < short.hours < long.hours
    assert 0 < short.memory_gb < long.memory_gb
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_a_run_that_could_not_start_stops_the_sweep_before_any_other_does(gate, tmp_path):
    arms = {"fine": {}, "typo": {"reset_every": 10, "reset_parameters": ["cirtic*"]}}
    with pytest.raises(InputError, match=r"In typo on .*cirtic"):
        sweep(tiny_sweep("Slow", arms=arms), tmp_path / "out")
    assert not list(tmp_path.rglob("run.json"))


def test_overwrite_discards_only_changed_runs_and_their_heirs(tmp_path, monkeypatch):
    arms = {"kept": {}, "donor": {}, "heir": {"buffer_from_arm": "donor"}}
    plan = replace(tiny_sweep(arms=arms), tasks=["gym:Pendulum-v1"])
    for run in plan_runs(plan, tmp_path):
        run.folder.mkdir(parents=True)
        RunFolder(run.folder).write(run.settings, "an older label", "finished")
    monkeypatch.setattr(running, "inspect_runs", lambda runs, timed: {})
    monkeypatch.setattr(running._Launcher, "locally", lambda *_: None)
    states = sweep(replace(plan, arms=arms | {"donor": {"n_step": 2}}), tmp_path, overwrite=True)
    assert states["state"].tolist() == ["finished", "pending", "failed"]
    assert RunFolder(Path(states["folder"][0])).record()["label"] == "kept"


def test_each_gpu_gets_a_worker_and_as_many_seeds_as_fit(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    needs = Needs(state_bytes=10**9, process_bytes=0, seconds=0, gpus=2, gpu_bytes=10**10)
    slots = slots_for([needs], workers=None, together=None)
    assert [slot.environment["CUDA_VISIBLE_DEVICES"] for slot in slots] == ["3", "5"]
    assert [slot.environment["MUJOCO_EGL_DEVICE_ID"] for slot in slots] == ["3", "5"]
    assert needs.seeds_within(needs.gpu_bytes) == 4
    assert replace(needs, simulator_bytes=10**9).seeds_within(needs.gpu_bytes, 2.5e9) == 2
    with pytest.raises(InputError, match=r"needs 11\.0 GB"):
        slots_for([needs], workers=None, together=11)


def test_memory_limits_the_workers():
    free = psutil.virtual_memory().available
    assert len(slots_for([Needs(1, int(0.9 * free), 0, 0, 0)], None, None)) == 1


@pytest.mark.parametrize("own", [None, "glibc.malloc.hugetlb=0"])
def test_workers_ask_for_huge_pages_unless_the_user_has_chosen(own, monkeypatch, tmp_path):
    monkeypatch.delenv("GLIBC_TUNABLES", raising=False)
    if own:
        monkeypatch.setenv("GLIBC_TUNABLES", own)
    (tmp_path / "sitecustomize.py").write_text(
        "import json, os; print(json.dumps(os.getenv('GLIBC_TUNABLES')), flush=True); os._exit(0)"
    )
    monkeypatch.syspath_prepend(tmp_path)
    worker = Worker(replies := queue.Queue(), tmp_path / "workers.log")
    assert replies.get(timeout=60)[1] == (own or "glibc.malloc.hugetlb=1")
    worker.dismiss()
