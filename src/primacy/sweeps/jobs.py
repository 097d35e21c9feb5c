"""The unit of work of both executors: one run, or several seeds that train together."""

from __future__ import annotations

import logging
import math
import signal
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from primacy.compilation import keep_compiled_code
from primacy.deep.settings.configure import configure
from primacy.errors import PrimacyError
from primacy.outputs import has_writer, own_log
from primacy.progress import log
from primacy.sweeps.plan import PlannedRun
from primacy.sweeps.states import mark_failed, state_of, step_of

# An earlier sweep's worker may still be saving when the next one starts.
_SECONDS_TO_WAIT_FOR_A_WRITER = 120


@dataclass(frozen=True)
class Job:
    runs: tuple[PlannedRun, ...]

    def to_json(self) -> list[Any]:
        return [[run.label, str(run.folder.absolute()), run.settings.flat()] for run in self.runs]

    @classmethod
    def from_json(cls, runs: list[Any]) -> Job:
        planned = (PlannedRun(label, "", configure(**s), Path(folder)) for label, folder, s in runs)
        return cls(tuple(planned))

    def train(self) -> str:
        """Train in this process. A failure is recorded in the runs' folders and returned."""
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        from primacy.deep.training import train_together

        keep_compiled_code()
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


def group_into_jobs(
    runs: Sequence[PlannedRun], most: Callable[[PlannedRun], int], workers: int = 1
) -> list[Job]:
    """Runs that differ only in their seed share a job, up to `most(run)` of them.

    They do so only as far as all `workers` still have a job.
    """
    variants: dict[Path, list[PlannedRun]] = defaultdict(list)
    for run in runs:
        variants[run.folder.parent].append(run)
    jobs = []
    for seeds in variants.values():
        share_of_workers = math.ceil(workers * len(seeds) / len(runs))
        count = min(len(seeds), max(share_of_workers, math.ceil(len(seeds) / most(seeds[0]))))
        edges = [math.ceil(len(seeds) * part / count) for part in range(count + 1)]
        jobs += [Job(tuple(seeds[start:end])) for start, end in pairwise(edges)]
    return sorted(jobs, key=lambda job: job.runs[0].settings.seed)


class Monitor:
    """Tells the user how the runs are getting on."""

    def __init__(self, runs: Sequence[PlannedRun], advance: Callable[[float], None]) -> None:
        self._shares = {run.folder: 0.0 for run in runs}
        self._advance, self._ended = advance, 0

    def update(self, job: Job) -> None:
        for run in job.runs:
            self._advance_to(run, step_of(run) / run.settings.steps)

    def ended(self, job: Job, failure: str = "") -> None:
        """`failure` is told even where a full disk kept it out of the run's folder."""
        for run in job.runs:
            self._advance_to(run, 1)
            self._ended += 1
            state, message = state_of(run)
            count = f"[{self._ended}/{len(self._shares)}]"
            log.info("%s", f"{count} {run}: {state}. {message or failure}".rstrip())

    def _advance_to(self, run: PlannedRun, share: float) -> None:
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
            handlers.append(logging.FileHandler(own_log(folder / "log.txt"), encoding="utf-8"))
            log.addHandler(handlers[-1])
        yield
    except Exception:
        log.exception("The run failed.")
        raise
    finally:
        for handler in handlers:
            log.removeHandler(handler)
            handler.close()
