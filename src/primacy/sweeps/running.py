"""Running a whole sweep."""

import math
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd
import psutil

from primacy.deep.runs.folder import RunFolder
from primacy.errors import InputError, unknown_name
from primacy.files import write_csv
from primacy.outputs import publishing, sole_writer
from primacy.progress import log, progress
from primacy.sweeps import slurm
from primacy.sweeps.definition import Sweep
from primacy.sweeps.inspection import inspect_runs
from primacy.sweeps.jobs import Job, Monitor, group_into_jobs
from primacy.sweeps.local import run_locally
from primacy.sweeps.machine import Needs, slots_for
from primacy.sweeps.plan import PlannedRun, plan_runs
from primacy.sweeps.states import mark_failed, run_states, state_of, step_of

# A login node cannot see the cluster's GPUs, so a small one is assumed.
_CLUSTER_GPU_BYTES = 12_000_000_000


def sweep(
    definition: Sweep | str | Path,
    out: str | Path,
    *,
    executor: Literal["local", "slurm"] = "local",
    workers: int | None = None,
    together: int | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Check every run, train those that are not finished, and return `sweep_states`.

    A failed run does not stop the others. Ctrl-C saves them all, and the same call resumes.

    Runs go seed by seed, so a sweep that is cut short has all its arms. Each lies in
    `out/LABEL/TASK/seed-N`, and `runs.csv` has their states as of the last start or exit. Seeds
    that train together also fail together. A script needs no `__main__` guard.

    Slurm jobs get your current folder and environment variables, and log to `out/slurm`. A
    pre-empted job resumes only if the cluster has `PreemptMode=REQUEUE`. Runs that need a donor's
    buffer are submitted only while this call is waiting.

    Args:
        definition: A `Sweep`, or the path of its TOML file.
        workers: Local processes; by default one a core as far as memory allows, or one a GPU.
        together: Seeds that train vectorised in one process; by default 1 on a CPU. On GPUs
            they are spread first, and then share as far as memory allows.
        overwrite: Discard the runs in `out` whose settings have changed. Others are kept.
    """
    if executor not in ("local", "slurm"):
        raise unknown_name("executor", executor, ["local", "slurm"])
    if any(count is not None and count < 1 for count in (workers, together)):
        raise InputError("workers and together must each be at least 1.")
    runs, options = _planned(definition, out)
    changed = _changed(runs, overwrite)
    left = [run for run in runs if run.folder in changed or state_of(run)[0] != "finished"]
    if executor == "slurm":
        slurm.require_slurm()
    with sole_writer(Path(out)), _sigterm_as_interrupt(executor == "local"):
        log.info("%d runs, of which %d are finished.", len(runs), len(runs) - len(left))
        needs = inspect_runs(left, timed=False) if left else {}
        launch = _Launcher(Path(out), needs, workers, together, options)
        _write_states(runs, Path(out))  # A sweep that is killed still leaves its plan.
        _discard_and_relabel(runs, changed)
        try:
            with progress("Sweep", len(left)) as advance:
                monitor = Monitor(left, advance)
                for stage in _stages(left):
                    (launch.on_slurm if executor == "slurm" else launch.locally)(stage, monitor)
        except KeyboardInterrupt:
            raise KeyboardInterrupt("Stopped. Run the same command to resume.") from None
        finally:
            states = _write_states(runs, Path(out))
    return states


def sweep_states(definition: Sweep | str | Path, out: str | Path) -> pd.DataFrame:
    """A row for each run, without starting any.

    The columns are `label`, `arm`, `agent`, `task`, `seed`, `state`, `env_step`, `steps`, `folder`
    and `message`. A state is pending, running, interrupted, failed or finished, or changed if the
    folder holds a run with other settings.
    """
    return run_states(_planned(definition, out)[0])


def sweep_estimate(definition: Sweep | str | Path, out: str | Path) -> pd.DataFrame:
    """`sweep_states` after every check, with each run's `hours` left and `memory_gb`.

    The time is measured on one core of this machine, or on its GPU, and leaves out compilation and
    checkpoints. Nothing is written.
    """
    runs = _planned(definition, out)[0]
    states, needs = run_states(runs), inspect_runs(runs, timed=True)
    done = [
        {"finished": 1, "changed": 0}.get(state_of(r)[0], step_of(r) / r.settings.steps)
        for r in runs
    ]
    return states.assign(
        hours=[needs[r.folder].seconds * (1 - d) / 3600 for r, d in zip(runs, done, strict=True)],
        memory_gb=[needs[run.folder].memory_bytes() / 1e9 for run in runs],
    )


@dataclass(frozen=True)
class _Launcher:
    out: Path
    needs: dict[Path, Needs]
    workers: int | None
    together: int | None
    options: slurm.SlurmOptions

    def locally(self, runs: list[PlannedRun], monitor: Monitor) -> None:
        slots = slots_for(self.needs.values(), self.workers, self.together)
        found = self.needs[runs[0].folder]
        share = found.gpu_bytes * min(len(slots), found.gpus) // len(slots)
        host_share = psutil.virtual_memory().available / len(slots)
        run_locally(self._jobs(runs, len(slots), share, host_share), slots, self.out, monitor)

    def on_slurm(self, runs: list[PlannedRun], monitor: Monitor) -> None:
        queued = slurm.queue()
        earlier = [Job((run,)) for run in runs if slurm.job_id(run.folder) in queued]
        new = [run for run in runs if slurm.job_id(run.folder) not in queued]
        if earlier:
            log.info("%d run(s) are already in the queue.", len(earlier))
        jobs = self._jobs(new, self.options.max_parallel, _CLUSTER_GPU_BYTES * self.options.gpus)
        if jobs:
            most = max(self.needs[job.runs[0].folder].memory_bytes(len(job.runs)) for job in jobs)
            slurm.submit(jobs, self.options, most, self.out)
        slurm.wait_for(earlier + jobs, self.out, monitor)

    def _jobs(
        self, runs: list[PlannedRun], workers: int, gpu_bytes: int, host_bytes: float = math.inf
    ) -> list[Job]:
        if together := self.together:
            return group_into_jobs(runs, lambda _: together)
        return group_into_jobs(
            runs, lambda r: self.needs[r.folder].seeds_within(gpu_bytes, host_bytes), workers
        )


def _planned(
    definition: Sweep | str | Path, out: str | Path
) -> tuple[list[PlannedRun], slurm.SlurmOptions]:
    value = definition if isinstance(definition, Sweep) else Sweep.read(definition)
    try:
        return plan_runs(value, Path(out)), slurm.SlurmOptions.of(value.slurm)
    except InputError as error:
        raise (error if value is definition else InputError(f"{definition}: {error}")) from None


def _changed(runs: Sequence[PlannedRun], overwrite: bool) -> set[Path]:
    """The folders to discard: those with other settings, and those that took their buffers."""
    states = {run.folder: state_of(run) for run in runs}
    changed = {folder: why for folder, (state, why) in states.items() if state == "changed"}
    for run in runs:
        if not RunFolder(run.folder).exists:
            RunFolder(run.folder).check_room()
        if run.donor and RunFolder(run.folder).exists and states[run.donor][0] == "pending":
            why = f"{run.folder} took its buffer from a run that is now longer, or gone."
            changed.setdefault(run.folder, f"{why} Pass --overwrite to train it again.")
    donors = {Path(r.settings.buffer_from or "").resolve() for r in runs if _has_own_donor(r)}
    if lost := [folder for folder in changed if folder.resolve() in donors]:
        raise InputError(f"The sweep would replace its donor, {lost[0]}. Choose another --out.")
    if changed and not overwrite:
        raise InputError(f"{next(iter(changed.values()))} This concerns {len(changed)} run(s).")
    return {run.folder for run in runs if run.folder in changed or run.donor in changed}


def _has_own_donor(run: PlannedRun) -> bool:
    return bool(run.settings.buffer_from) and not run.donor


def _discard_and_relabel(runs: Sequence[PlannedRun], changed: set[Path]) -> None:
    for run in runs:
        if run.folder in changed:
            with RunFolder(run.folder).locked(overwrite=True):
                log.info("Discarded %s.", run.folder)
        elif state_of(run)[0] == "finished":
            RunFolder(run.folder).relabel(run.label)  # A second agent changes every label.


def _stages(runs: Sequence[PlannedRun]) -> Iterator[list[PlannedRun]]:
    """First the runs that need no other, and then those whose donors have finished."""
    if first := [run for run in runs if not run.donor]:
        yield first
    unfinished = {run.folder for run in first if state_of(run)[0] != "finished"}
    for run in runs:
        if run.donor in unfinished:
            mark_failed(run, f"Its donor, {run.donor}, did not finish.")
    if second := [run for run in runs if run.donor and run.donor not in unfinished]:
        yield second


def _write_states(runs: Sequence[PlannedRun], out: Path) -> pd.DataFrame:
    with publishing(out, "runs.csv", overwrite=True, exclusive=False) as folder:
        write_csv(folder / "runs.csv", states := run_states(runs))
    return states


@contextmanager
def _sigterm_as_interrupt(wanted: bool) -> Iterator[None]:
    if not wanted or threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
