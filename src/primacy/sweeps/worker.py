"""A child process that answers requests, one line of JSON each, until its input ends.

The input also ends when the parent dies, on every system, and the worker then saves and exits.
Being a module of its own, it needs no `__main__` guard in the user's script.
"""

import json
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

Replies = queue.Queue[tuple["Worker", Any]]

# A large agent's scratch memory is mapped anew at each call. Huge pages spare it most page faults.
_DEFAULTS = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}


def search_path() -> list[str]:
    """Where this process finds modules, so that its children find the user's too."""
    return [str(Path(each).absolute()) for each in sys.path]


class Worker:
    """The parent's handle. Each reply goes to `replies`, followed by None when the child ends."""

    def __init__(
        self,
        replies: Replies,
        log_file: Path,
        core: int | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        modules = {"PYTHONPATH": os.pathsep.join(search_path())}
        with log_file.open("ab") as errors:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, *([] if core is None else [str(core)])],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                env={**_DEFAULTS, **os.environ, **modules, **(environment or {})},
                text=True,
            )
        threading.Thread(target=self._listen, args=(replies,), daemon=True).start()

    def ask(self, action: str, content: Any) -> None:
        assert self.process.stdin
        with suppress(OSError):  # A dead child is reported through `replies`.
            print(json.dumps([action, content]), file=self.process.stdin, flush=True)

    def dismiss(self) -> None:
        assert self.process.stdin
        with suppress(OSError):
            self.process.stdin.close()

    def _listen(self, replies: Replies) -> None:
        assert self.process.stdout
        with self.process.stdout as lines:
            for line in lines:
                with suppress(ValueError):  # Start-up hooks may print.
                    replies.put((self, json.loads(line)))
        self.process.wait()
        replies.put((self, None))


def _serve(core: int | None) -> None:
    if core is not None and sys.platform == "linux":
        os.sched_setaffinity(0, {core})  # Before JAX loads, which sizes its thread pools by this.
    incoming, outgoing = _private_pipes()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    requests: queue.SimpleQueue[str] = queue.SimpleQueue()
    threading.Thread(target=_relay, args=(incoming, requests), daemon=True).start()
    from primacy.sweeps.inspection import inspect_here
    from primacy.sweeps.jobs import Job

    while line := requests.get():
        action, content = json.loads(line)
        reply = Job.from_json(content).train() if action == "train" else inspect_here(**content)
        print(json.dumps(reply), file=outgoing, flush=True)


def _private_pipes() -> tuple[IO[str], IO[str]]:
    """Take the pipes away from libraries that read or print."""
    incoming, outgoing = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return incoming, outgoing


def _relay(incoming: IO[str], requests: queue.SimpleQueue[str]) -> None:
    for line in incoming:
        requests.put(line)
    requests.put("")
    while True:  # A library that is being imported can swallow one interruption.
        time.sleep(0.1)
        signal.raise_signal(signal.SIGTERM)
        time.sleep(2)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt, BrokenPipeError):
        _serve(int(sys.argv[1]) if sys.argv[1:] else None)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
