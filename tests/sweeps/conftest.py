"""The environment of the processes that sweeps start, and a private one-machine Slurm."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from sweeps.rigged_tasks import wait_until

SLURM_CONF = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket,cred_expire=5
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
KillWait=120
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=main Nodes={host} Default=YES State=UP
"""


@pytest.fixture
def gate(tmp_path, tmp_path_factory, monkeypatch):
    """The file that lets rigged tasks run at full speed. Children share their compiled code."""
    cache = tmp_path_factory.getbasetemp() / "compiled"
    monkeypatch.setenv(
        "JAX_COMPILATION_CACHE_DIR", os.environ.get("JAX_COMPILATION_CACHE_DIR", str(cache))
    )
    monkeypatch.setenv("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    monkeypatch.setenv("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=os.pathsep)
    monkeypatch.setenv("GATE", str(tmp_path / "gate"))
    return tmp_path / "gate"


@pytest.fixture
def slurm(lacking, monkeypatch):
    """`slurm("squeue", ...)` runs a client of a cluster that lives on loopback for one test."""
    monkeypatch.setenv("PATH", os.environ["PATH"] + os.pathsep + "/usr/sbin")
    if not all(map(shutil.which, ["munged", "slurmctld", "slurmd", "sbatch"])):
        lacking("munge, slurmctld, slurmd and slurm-client are not installed")
    with ExitStack() as stack:
        # A socket's path must be short, which pytest's folders are not.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm")))
        monkeypatch.setenv("SLURM_CONF", str(_configure(folder)))
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        _start(
            stack, "munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files
        )
        wait_until((folder / "munge.socket").exists, 60)
        _start(stack, "slurmctld", "-D", "-c")
        _start(stack, "slurmd", "-D")
        wait_until(lambda: _ask("sinfo", "--noheader", "-o", "%T") == "idle", 60)
        yield _ask
        _ask("scancel", "--me")
        wait_until(lambda: not _ask("squeue", "--noheader"), 180)


def _configure(folder):
    for name in ("state", "spool"):
        (folder / name).mkdir()
    (folder / "munge.key").write_bytes(os.urandom(128))
    (folder / "munge.key").chmod(0o600)
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        ports = [a.getsockname()[1], b.getsockname()[1]]
    host, user = socket.gethostname().partition(".")[0], getpass.getuser()
    (folder / "slurm.conf").write_text(
        SLURM_CONF.format(host=host, user=user, ports=ports, folder=folder)
    )
    return folder / "slurm.conf"


def _start(stack, *command):
    daemon = stack.enter_context(subprocess.Popen(command))
    stack.callback(daemon.terminate)


def _ask(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout.strip()
