"""What has become of each run, as its folder tells."""

import os
from collections.abc import Sequence
from contextlib import suppress

import pandas as pd

from primacy.deep.runs.folder import RunFolder
from primacy.errors import InputError, NewerFormatError
from primacy.outputs import has_writer
from primacy.sweeps.plan import PlannedRun


def run_states(runs: Sequence[PlannedRun]) -> pd.DataFrame:
    rows = []
    for run in runs:
        state, message = state_of(run)
        s = run.settings
        rows.append(
            {"label": run.label, "arm": run.arm, "agent": s.agent, "task": s.task, "seed": s.seed}
            | {"state": state, "env_step": step_of(run), "steps": s.steps}
            | {"folder": str(run.folder), "message": message}
        )
    return pd.DataFrame(rows)


def state_of(run: PlannedRun) -> tuple[str, str]:
    """`pending`, `running`, `interrupted`, `failed`, `finished` or `changed`, and any reason."""
    folder = RunFolder(run.folder)
    if not folder.exists:
        if folder.has_remains:
            return "changed", f"{run.folder} has tables but no run.json. --overwrite discards them."
        return "pending", ""
    try:
        if folder.is_finished(run.settings):
            return "finished", ""
    except NewerFormatError:
        raise
    except InputError as error:
        return "changed", str(error)
    record = folder.record()
    if record["state"] == "running" and not has_writer(run.folder):
        return "interrupted", "It was killed."
    if record["state"] == "finished":
        return "pending", "It will be extended."
    return record["state"], record.get("message", "")


def step_of(run: PlannedRun) -> int:
    """The last step that the run has logged."""
    steps = [0]
    for table in ("metrics", "evaluations"):
        with (
            suppress(OSError, ValueError, IndexError),
            (run.folder / f"{table}.csv").open("rb") as f,
        ):
            f.seek(max(0, f.seek(0, os.SEEK_END) - 4096))
            steps.append(int(f.read().split(b"\n")[-2].partition(b",")[0]))
    return max(steps)


def mark_failed(run: PlannedRun, message: str) -> None:
    """Record a failure that the run could not record itself, such as its own crash."""
    folder = RunFolder(run.folder)
    with suppress(OSError, InputError), folder.locked():
        if not folder.is_finished(run.settings):
            folder.write(run.settings, run.label, "failed", message)
