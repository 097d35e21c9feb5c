"""Running jobs on this machine: one pinned process a core, or one process a GPU."""

import queue
from collections import deque
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from primacy.outputs import own_log
from primacy.progress import log
from primacy.sweeps.jobs import Job, Monitor
from primacy.sweeps.machine import Slot
from primacy.sweeps.worker import Replies, Worker


def run_locally(jobs: Sequence[Job], slots: Sequence[Slot], out: Path, monitor: Monitor) -> None:
    """A worker takes one job after another, and so compiles once for all seeds."""
    waiting, log_file = deque(jobs), own_log(out / "workers.log")
    replies: Replies = queue.Queue()
    slot_of: dict[Worker, Slot] = {}
    job_of: dict[Worker, Job] = {}

    def dispatch(slot: Slot, worker: Worker | None = None) -> None:
        if waiting:
            worker = worker or Worker(replies, log_file, slot.core, slot.environment)
            slot_of[worker], job_of[worker] = slot, waiting.popleft()
            worker.ask("train", job_of[worker].to_json())
        elif worker:
            worker.dismiss()

    try:
        for slot in slots:
            dispatch(slot)
        while job_of:
            for job in job_of.values():
                monitor.update(job)
            with suppress(queue.Empty):
                worker, reply = replies.get(timeout=1)
                if worker in job_of:
                    job = job_of.pop(worker)
                    if reply is None and worker.process.returncode:
                        job.fail(_cause_of_death(worker.process.returncode, log_file))
                    monitor.ended(job, reply or "")
                    dispatch(slot_of[worker], None if reply is None else worker)
    finally:
        _shut_down(slot_of, saving=len(job_of))


def _shut_down(workers: Collection[Worker], saving: int) -> None:
    for worker in workers:
        worker.dismiss()
    if saving:
        log.info("Saving %d job(s). Press Ctrl-C again to stop without saving.", saving)
    try:
        for worker in workers:
            worker.process.wait()
    finally:
        for worker in workers:
            worker.process.kill()


def _cause_of_death(status: int, log_file: Path) -> str:
    if status == -9:
        return "Its process was killed, perhaps for lack of memory. Try fewer --workers."
    return f"Its process ended with status {status}. See {log_file}."
