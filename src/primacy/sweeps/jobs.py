"""The unit of work of both executors: one run, or several seeds that train together."""

from __future__ import annotations

import logging
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from primacy.deep.settings.configure import configure
from primacy.errors import PrimacyError
from primacy.outputs import has_writer
from primacy.progress import log
from primacy.sweeps.plan import PlannedRun
from primacy.sweeps.states import mark_failed, state_of, step_of

# An earlier sweep's worker may still be saving when the next one starts.
_SECONDS_TO_WAIT_FOR_A_WRITER = 120


@dataclass(frozen=True)
class Job:
    runs: tuple[PlannedRun, ...]

    def to_json(self) -> list[dict[str, Any]]:
        return [
            {"label": run.label, "folder": str(run.folder.absolute()), **run.settings.flat()}
            for run in self.runs
        ]

    @classmethod
    def from_json(cls, runs: list[dict[str, Any]]) -> Job:
        def planned(label: str, folder: str, **settings: Any) -> PlannedRun:
            return PlannedRun(label, "", configure(**settings), Path(folder))

        return cls(tuple(planned(**run) for run in runs))

    def perform(self) -> str:
        """Train in this process. A failure is recorded in the runs' folders and returned."""
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        from primacy.deep.training import train_together

        folders = [run.folder for run in self.runs]
        deadline = time.monotonic() + _SECONDS_TO_WAIT_FOR_A_WRITER
        while any(map(has_writer, folders)) and time.monotonic() < deadline:
            time.sleep(0.5)
        try:
            with _logging_to(folders):
                train_together([r.settings for r in self.runs], folders, label=self.runs[0].label)
        except Exception as error:
            return self.fail(str(error) if isinstance(error, PrimacyError) else repr(error))
        return ""

    def fail(self, message: str) -> str:
        for run in self.runs:
            mark_failed(run, message)
        return message


def group_into_jobs(runs: Sequence[PlannedRun], together: Callable[[PlannedRun], int]) -> list[Job]:
    """Runs that differ only in their seed share a job, up to `together(run)` of them."""
    filling: dict[Path, list[PlannedRun]] = {}
    groups = []
    for run in runs:
        group = filling.get(run.folder.parent)
        if group is None or len(group) >= together(run):
            group = filling[run.folder.parent] = []
            groups.append(group)
        group.append(run)
    return [Job(tuple(group)) for group in groups]


class Watcher:
    """Tells the user how the runs are getting on."""

    def __init__(self, runs: Sequence[PlannedRun], advance: Callable[[float], None]) -> None:
        self._shares = {run.folder: 0.0 for run in runs}
        self._advance, self._ended = advance, 0

    def going(self, job: Job) -> None:
        for run in job.runs:
            self._reach(run, step_of(run) / run.settings.steps)

    def ended(self, job: Job, failure: str = "") -> None:
        """`failure` is told even where a full disk kept it out of the run's folder."""
        for run in job.runs:
            self._reach(run, 1)
            self._ended += 1
            state, message = state_of(run)
            count = f"[{self._ended}/{len(self._shares)}]"
            log.info("%s", f"{count} {run}: {state}. {message or failure}".rstrip())

    def _reach(self, run: PlannedRun, share: float) -> None:
        self._advance(share - self._shares[run.folder])
        self._shares[run.folder] = share


@contextmanager
def _logging_to(folders: Sequence[Path]) -> Iterator[None]:
    """What `primacy train` would print, and any traceback, goes to each folder's `log.txt`."""
    handlers = []
    log.setLevel(logging.INFO)
    try:
        for folder in folders:
            folder.mkdir(parents=True, exist_ok=True)
            handlers.append(logging.FileHandler(folder / "log.txt", encoding="utf-8"))
            log.addHandler(handlers[-1])
        yield
    except Exception:
        log.exception("The run failed.")
        raise
    finally:
        for handler in handlers:
            log.removeHandler(handler)
            handler.close()
