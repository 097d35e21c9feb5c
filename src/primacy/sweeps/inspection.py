"""Checking and costing runs before any starts.

It happens in a child process, since JAX would keep most of a GPU's memory for the parent.
"""

import queue
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Any

from primacy.deep.settings.configure import configure
from primacy.deep.settings.settings import Settings
from primacy.errors import InputError, PrimacyError
from primacy.progress import progress
from primacy.sweeps.machine import Needs, idlest_cores
from primacy.sweeps.plan import PlannedRun
from primacy.sweeps.worker import Replies, Worker


def inspect_runs(runs: Sequence[PlannedRun], timed: bool) -> dict[Path, Needs]:
    """The needs of each run, by folder. A run that could not start is refused here."""
    variants = {run.folder.parent: run for run in runs}
    replies: Replies = queue.Queue()
    needs = {}
    # On Windows, the killed child may hold its log open a moment longer than its launcher lives.
    temporary = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    with temporary as scratch, progress("Checking", len(variants)) as advance:
        log_file = Path(scratch) / "log.txt"
        worker = Worker(replies, log_file, idlest_cores()[0] if timed else None)
        try:
            for variant, run in variants.items():
                worker.ask("inspect", {"flat": run.settings.flat(), "timed": timed})
                needs[variant] = _answer(replies.get()[1], run, log_file)
                advance(1)
        finally:
            worker.process.kill()  # It has nothing to save.
            worker.dismiss()
            worker.process.wait()
    return {run.folder: needs[run.folder.parent] for run in runs}


def _answer(reply: dict[str, Any] | None, run: PlannedRun, log_file: Path) -> Needs:
    where = f"{run.label} on {run.settings.task}"
    if reply is None:
        last_words = log_file.read_text(errors="replace").strip().rpartition("\n")[2]
        raise PrimacyError(f"Checking {where} crashed ({last_words}). Run `primacy doctor`.")
    if "refusal" in reply:
        raise InputError(f"In {where}: {reply['refusal']}")
    return Needs(**reply)


def inspect_here(flat: dict[str, Any], timed: bool) -> dict[str, Any]:
    """The child's side: one run's `Needs`, or the reason for refusing it."""
    import jax

    try:
        settings = configure(**flat)
        memory = _memory(_without_pace(settings))
        seconds = _seconds(settings) if timed else 0.0
    except PrimacyError as error:
        return {"refusal": str(error)}
    gpus = [device for device in jax.local_devices() if device.platform == "gpu"]
    gpu_bytes = min(((gpu.memory_stats() or {}).get("bytes_limit", 0) for gpu in gpus), default=0)
    once = memory.process + memory.state  # A checkpoint is read beside the state.
    each = memory.simulators + (0 if gpus else memory.working)
    return asdict(Needs(memory.state, once, seconds, len(gpus), gpu_bytes, each))


def _without_pace(settings: Settings) -> Settings:
    """Runs that differ only in how often they update are checked and timed once."""
    return replace(settings, seed=0, replay_ratio=1.0, buffer_from=settings.buffer_from and "*")


@cache
def _memory(settings: Settings) -> Any:
    from primacy.deep.resources import estimate_memory

    return estimate_memory(settings)


def _seconds(settings: Settings) -> float:
    """Resets, priming and an inherited buffer leave the time of a step as it is."""
    plain = replace(_without_pace(settings).without_interventions(), buffer_from=None)
    return _speed(plain).seconds(settings)


@cache
def _speed(settings: Settings) -> Any:
    from primacy.deep.resources import measure_speed

    return measure_speed(settings)
