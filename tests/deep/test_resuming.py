"""Runs are really killed here, and must end as if they had not been."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from deep.tiny_runs import assert_same_run, final, flags, tiny

from primacy import InputError
from primacy.deep import train
from primacy.deep.runs.folder import RunFolder

LONG = {"steps": 3_000, "eval_every": 330, "reset_every": 660}
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")

# The real command, except that the process is killed when its second save is half written.
DIES_WHILE_SAVING = """
import os, signal, sys, numpy
from primacy.cli.main import main
save, saves = numpy.savez, []
def half_save(file, **arrays):
    save(file, **arrays)
    saves.append("episode/number" in arrays)  # The best policy is saved too.
    if sum(saves) == 2:
        file.truncate(file.tell() // 2)
        os.kill(os.getpid(), signal.SIGKILL)
numpy.savez = half_save
main(sys.argv[1:])
"""


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    train(tiny(**LONG), folder)
    return folder


def resume(primacy, folder):
    result = primacy(*flags(**LONG, out=folder))
    assert result.status == 0, result.err
    return result.err


@pytest.mark.slow
@posix_only
@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM", "SIGINT"])
def test_a_signalled_run_resumes_bit_for_bit(name, primacy, unbroken, tmp_path):
    command = [sys.executable, "-m", "primacy", *flags(**LONG, out=tmp_path)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as child:
        while not (tmp_path / "events.csv").exists() and child.poll() is None:
            time.sleep(0.002)
        child.send_signal(getattr(signal, name))
        said = child.communicate()[1]
    if name != "SIGKILL":
        step = final(tmp_path, "counters")["counters/decisions"]
        assert (child.returncode, "Traceback" in said) == (130, False)
        assert f"Saved at step {step}." in said
        assert RunFolder(tmp_path).record()["state"] == "interrupted"
    assert "Resuming from step" in resume(primacy, tmp_path)
    assert_same_run(unbroken, tmp_path)


@pytest.mark.slow
@posix_only
def test_a_kill_in_the_middle_of_a_save_loses_nothing(primacy, unbroken, tmp_path):
    command = [sys.executable, "-c", DIES_WHILE_SAVING, *flags(**LONG, out=tmp_path)]
    assert subprocess.run(command, capture_output=True).returncode == -signal.SIGKILL
    assert "Resuming from step 330" in resume(primacy, tmp_path)
    assert_same_run(unbroken, tmp_path)
    assert len(list((tmp_path / "checkpoints").iterdir())) == 2


class Interrupter:
    """Stands in for Ctrl-C at a chosen decision."""

    def __init__(self, *decisions):
        self.decisions = set(decisions)

    def init(self, learner, state):
        return 0

    def due(self, clock, memory):
        if clock.decisions in self.decisions:
            signal.raise_signal(signal.SIGINT)
        return False


@pytest.mark.parametrize("decision", [20, 101, 199, 200])
def test_a_stop_before_priming_or_an_evaluation_or_a_reset_changes_nothing(decision, tmp_path):
    settings = tiny(prime_updates=600, prime_transitions=20, reset_at=200)
    train(settings, tmp_path / "whole", interventions={"stop": Interrupter()})
    with pytest.raises(KeyboardInterrupt, match=f"Saved at step {decision}"):
        train(settings, tmp_path / "cut", interventions={"stop": Interrupter(decision)})
    train(settings, tmp_path / "cut", interventions={"stop": Interrupter()})
    assert_same_run(tmp_path / "whole", tmp_path / "cut")


def test_a_finished_run_extends_into_the_longer_one(tmp_path):
    """The first end falls on a reset, and the buffer has to grow."""
    train(tiny(steps=200, reset_every=200), tmp_path / "grown")
    train(tiny(reset_every=200), tmp_path / "grown")
    train(tiny(reset_every=200), tmp_path / "whole")
    assert_same_run(tmp_path / "whole", tmp_path / "grown")


@pytest.mark.parametrize(
    "damage",
    [
        lambda b: b[: len(b) // 2],
        lambda b: b"",
        lambda b: b[:400] + bytes(b[400:])[::-1][:900] + b[1300:],
    ],
    ids=["cut short", "emptied", "scrambled"],
)
def test_a_damaged_checkpoint_falls_back_with_a_warning(damage, primacy, unbroken, tmp_path):
    folder = shutil.copytree(unbroken, tmp_path / "run")
    RunFolder(folder).write(tiny(**LONG), None, "running")
    newest = max((folder / "checkpoints").iterdir())
    newest.write_bytes(damage(newest.read_bytes()))
    assert f"Warning: {newest} is damaged" in resume(primacy, folder)
    assert_same_run(unbroken, folder)


def test_pickled_and_newer_checkpoints_are_refused(tmp_path):
    train(tiny(steps=100), tmp_path)
    (path,) = (tmp_path / "checkpoints").iterdir()
    np.savez(path, format_version=1, learner=np.array([print], object))
    with pytest.raises(InputError, match=r"Every checkpoint .* is damaged"):
        train(tiny(), tmp_path)
    np.savez(path, format_version=99)
    with pytest.raises(InputError, match="format version 99"):
        train(tiny(), tmp_path)


@pytest.fixture
def small_disk(tmp_path, lacking):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", disk]
    if sys.platform != "linux" or subprocess.run(mount, capture_output=True).returncode:
        lacking("a small disk cannot be mounted without root on Linux")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.slow
def test_a_full_disk_stops_the_run_and_loses_nothing(primacy, unbroken, small_disk):
    folder, ballast = small_disk / "run", small_disk / "ballast"
    train(tiny(**LONG | {"steps": 330}), folder)
    ballast.write_bytes(bytes(shutil.disk_usage(small_disk).free - 30_000))
    result = primacy(*flags(**LONG, out=folder))
    assert result.status == 1
    assert "No space left on device. Earlier checkpoints are intact" in result.err
    ballast.unlink()
    assert "Resuming from step 330" in resume(primacy, folder)
    assert_same_run(unbroken, folder)


def test_other_settings_and_a_second_writer_are_refused(primacy, unbroken, tmp_path):
    folder = shutil.copytree(unbroken, tmp_path / "run")
    with pytest.raises(InputError, match=r"replay_ratio was 2\.0, not 3\.0"):
        train(tiny(**LONG, replay_ratio=3), folder)
    with pytest.raises(InputError, match="extended but not shortened"):
        train(tiny(**LONG | {"steps": 900}), folder)
    with RunFolder(folder).locked(), pytest.raises(InputError, match="Another process"):
        train(tiny(**LONG), folder, overwrite=True)
    assert "already finished" in resume(primacy, folder)
    assert_same_run(unbroken, folder)
    assert len(train(tiny(seed=5), folder, overwrite=True)) == 3


def test_a_folder_with_foreign_tables_is_left_alone(tmp_path):
    (tmp_path / "metrics.csv").write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        train(tiny(), tmp_path)
    assert (tmp_path / "metrics.csv").read_text() == "mine"


def test_a_simulator_that_ignores_its_seed_resumes_with_a_warning(tmp_path, caplog):
    task = "gym:deep.toy_tasks:Fickle-v0"
    train(tiny(task, steps=100), tmp_path)
    assert len(train(tiny(task), tmp_path)) == 3
    assert "did not repeat its episode" in caplog.text
    assert json.loads((tmp_path / "run.json").read_text())["settings"]["steps"] == 300


def test_a_run_remembers_its_label_and_its_interventions(tmp_path):
    own = {"stop": Interrupter()}
    train(tiny(steps=100), tmp_path, label="mine", interventions=own)
    with pytest.raises(InputError, match=r"interventions was \['stop'\], not None"):
        train(tiny(), tmp_path)
    train(tiny(), tmp_path, interventions=own)
    assert RunFolder(tmp_path).record()["label"] == "mine"


def test_a_run_whose_checkpoints_were_deleted_keeps_its_results(unbroken, tmp_path):
    folder = shutil.copytree(unbroken, tmp_path / "run", ignore=shutil.ignore_patterns("*.npz"))
    with pytest.raises(InputError, match="no checkpoint left"):
        train(tiny(**LONG | {"steps": 4_000}), folder)
    assert (folder / "evaluations.csv").read_text() == (unbroken / "evaluations.csv").read_text()


def test_an_heir_moves_with_its_donor_and_resumes_without_it(tmp_path):
    train(tiny(), tmp_path / "old" / "donor")
    train(tiny(steps=100, buffer_from=str(tmp_path / "old" / "donor")), tmp_path / "old" / "heir")
    new = (tmp_path / "old").rename(tmp_path / "new")
    shutil.rmtree(new / "donor")
    assert len(train(tiny(steps=200, buffer_from=str(new / "donor")), new / "heir")) == 2


def test_a_limit_that_follows_the_length_grows_with_it_and_no_skipped_reset_is_made_up(tmp_path):
    train(tiny(steps=200, reset_every=60, reset_limit=2), tmp_path)
    with pytest.raises(InputError, match="reset_limit was 2, not 4"):
        train(tiny(steps=200, reset_every=60, reset_limit=4), tmp_path)
    train(tiny(reset_every=60, reset_limit=4), tmp_path)
    assert RunFolder(tmp_path).table("events")["env_step"].tolist() == [60, 120, 240]


def test_a_schedule_that_never_fires_gets_a_warning(tmp_path, caplog):
    train(tiny(reset_every=300), tmp_path)
    assert "No reset falls before the end" in caplog.text
