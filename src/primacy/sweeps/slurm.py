"""Running jobs as a Slurm array. After a time-out or pre-emption, a job resumes by itself."""

import json
import math
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from primacy.deep.settings.fields import checked, fields_of, setting
from primacy.errors import InputError, PrimacyError, import_extra, unknown_name
from primacy.files import write_text
from primacy.outputs import PRIVATE
from primacy.progress import log
from primacy.sweeps.jobs import Job, Monitor
from primacy.sweeps.machine import rendering_on
from primacy.sweeps.states import state_of
from primacy.sweeps.worker import search_path

_LARGEST_ARRAY = 1_000  # Slurm's default limit.
_LEAST_MEMORY_GB = 2
_MOST_USUAL_CPUS = 8  # GPU nodes seldom have more for each GPU.
_LONGEST_PAUSE_SECONDS = 30
_JOB_FILE = f"{PRIVATE}/slurm-job.txt"


@dataclass(frozen=True)
class SlurmOptions:
    """The `[slurm]` table of a sweep."""

    partition: str | None = setting(None, "Where the jobs queue.")
    account: str | None = setting(None, "Who pays.")
    qos: str | None = setting(None, "Quality of service.")
    constraint: str | None = setting(None, "Features that a node must have.")
    minutes: int = setting(120, "Time limit, after which a job saves and queues again.", 1)
    save_seconds: int = setting(120, "How long before the limit a job starts saving.", 1, 65_535)
    max_requeues: int = setting(100, "Time-outs after which a job gives up.", 0)
    cpus: int | None = setting(None, "Cores for each job; by default one a seed.", 1)
    gpus: int = setting(0, "GPUs for each job.", 0, 1)
    memory_gb: float | None = setting(None, "Memory for each job; 0 asks for none.", 0)
    max_parallel: int = setting(256, "Most jobs of an array that run at once.", 1)
    setup: tuple[str, ...] = setting((), "Shell lines that run first, such as 'module load cuda'.")
    sbatch: tuple[str, ...] = setting((), "More options of sbatch, as NAME=VALUE.")

    @classmethod
    def of(cls, table: Mapping[str, Any]) -> "SlurmOptions":
        known = fields_of(SlurmOptions)
        if unknown := table.keys() - known.keys():
            raise unknown_name("slurm option", min(unknown), known)
        options = cls(**{name: checked(known[name], value) for name, value in table.items()})
        if options.save_seconds >= 60 * options.minutes:
            raise InputError("slurm.save_seconds leaves no time to train. Raise slurm.minutes.")
        return options

    def for_submitit(self, needed_bytes: int, seeds: int = 1) -> dict[str, Any]:
        usual_gb = max(_LEAST_MEMORY_GB, 1.5 * needed_bytes / 2**30)
        memory_gb = usual_gb if self.memory_gb is None else self.memory_gb
        more = (entry.removeprefix("--").partition("=") for entry in self.sbatch)
        parameters = {
            n: getattr(self, n) for n in ("partition", "account", "qos", "constraint")
        } | {
            "job_name": "primacy",
            "time": self.minutes,
            "signal_delay_s": self.save_seconds,
            "cpus_per_task": self.cpus or min(seeds, _MOST_USUAL_CPUS),
            "gres": self.gpus and f"gpu:{self.gpus}",
            "mem": memory_gb and f"{math.ceil(1024 * memory_gb)}M",
            "array_parallelism": self.max_parallel,
            "setup": list(self.setup),
            "stderr_to_stdout": True,
            "additional_parameters": {"requeue": True} | {n: value or True for n, _, value in more},
        }
        return {name: value for name, value in parameters.items() if value}


def require_slurm() -> None:
    import_extra("submitit", "slurm")
    for program in ("sbatch", "srun", "squeue"):
        if not shutil.which(program):
            raise InputError(f"There is no {program} here. Run this on a cluster's login node.")


def submit(jobs: Sequence[Job], options: SlurmOptions, needed_bytes: int, out: Path) -> None:
    """Each run's folder keeps the id of its job, so that no later sweep submits it twice."""
    submitit = import_extra("submitit", "slurm")
    executor = submitit.SlurmExecutor(out / "slurm", max_num_timeout=options.max_requeues)
    seeds = max(len(job.runs) for job in jobs)
    executor.update_parameters(**options.for_submitit(needed_bytes, seeds))
    task = _Task(search_path())
    for start in range(0, len(jobs), _LARGEST_ARRAY):
        batch = jobs[start : start + _LARGEST_ARRAY]
        try:
            submitted = executor.map_array(task, [json.dumps(job.to_json()) for job in batch])
        except submitit.core.utils.FailedJobError as error:
            if options.memory_gb is None and "Memory specification" in str(error):
                log.warning("Slurm refused our request for memory, so its default applies.")
                return submit(jobs[start:], replace(options, memory_gb=0), needed_bytes, out)
            raise InputError(f"Slurm refused the jobs: {error} Check the [slurm] table.") from error
        for job, handle in zip(batch, submitted, strict=True):
            for run in job.runs:
                (run.folder / _JOB_FILE).parent.mkdir(parents=True, exist_ok=True)
                write_text(run.folder / _JOB_FILE, handle.job_id)
        log.info("Submitted %d job(s) as %s.", len(batch), submitted[0].job_id.partition("_")[0])
    return None


def job_id(folder: Path) -> str | None:
    return (folder / _JOB_FILE).read_text() if (folder / _JOB_FILE).is_file() else None


def queue() -> dict[str, str]:
    """The user's jobs that have not ended, each with its node or the reason why it waits."""
    command = ["squeue", "--me", "--all", "--array", "--noheader", "--name=primacy", "-o", "%i %R"]
    asked = subprocess.run(command, capture_output=True, text=True)
    if asked.returncode:
        raise PrimacyError(f"Slurm does not answer ({asked.stderr.strip()}). Try again later.")
    return dict(line.partition(" ")[::2] for line in asked.stdout.splitlines())


def wait_for(jobs: Sequence[Job], out: Path, monitor: Monitor) -> None:
    """Ctrl-C cancels the jobs, which save. If this process is killed instead, they go on."""
    waiting = {job: str(job_id(job.runs[0].folder)) for job in jobs}
    pause, told = 1.0, set[str]()
    try:
        while waiting:
            time.sleep(pause)
            pause = min(1.1 * pause, _LONGEST_PAUSE_SECONDS)
            with suppress(PrimacyError):  # A busy controller times out now and then.
                queued = queue()
                for job in [job for job in waiting if waiting[job] not in queued]:
                    _close(job, waiting.pop(job), out, monitor)
                for reason in {queued[i] for i in waiting.values() if queued[i][:1] == "("} - told:
                    log.info("Jobs are waiting in the queue %s.", reason)
                    told.add(reason)
            for job in waiting:
                monitor.update(job)
    except KeyboardInterrupt:
        _cancel(set(waiting.values()))
        raise


def _cancel(numbers: set[str]) -> None:
    if numbers:
        log.info("Cancelling %d job(s), which save first.", len(numbers))
        subprocess.run(["scancel", *numbers], check=False)
    while numbers & queue().keys():
        time.sleep(2)


def _close(job: Job, number: str, out: Path, monitor: Monitor) -> None:
    if any(state_of(run)[0] in ("pending", "interrupted") for run in job.runs):
        job.fail(f"Slurm job {number} ended before the run did. See its log in {out / 'slurm'}.")
    monitor.ended(job)


@dataclass(frozen=True)
class _Task:
    """What runs on the node. Submitit requeues at once on Slurm's warning, so we save first."""

    search_path: list[str]

    def __call__(self, job: str) -> None:
        sys.path += self.search_path
        # Where Slurm hides the other GPUs, ours is number 0, and MuJoCo finds it unaided.
        if (gpu := os.environ.get("CUDA_VISIBLE_DEVICES", "0")) != "0":
            os.environ.update(rendering_on(gpu))
        submitit = import_extra("submitit", "slurm")
        warning = getattr(signal, f"SIG{submitit.JobEnvironment.USR_SIG}")
        warned = []

        def stop(*_: object) -> None:
            warned.append(True)
            os.kill(os.getpid(), signal.SIGTERM)

        signal.signal(signal.SIGTERM, signal.default_int_handler)
        requeue = signal.signal(warning, stop)
        try:
            Job.from_json(json.loads(job)).train()
        except KeyboardInterrupt:
            # Without a warning this is a pre-emption, which Slurm requeues, or a cancellation.
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            if warned and callable(requeue):
                requeue(warning, None)

    def checkpoint(self, job: str) -> Any:
        return import_extra("submitit", "slurm").helpers.DelayedSubmission(self, job)
