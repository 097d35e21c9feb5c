"""How many workers this machine can hold, and where each goes."""

import math
import os
import sys
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import cycle, islice
from pathlib import Path

import psutil

from primacy.errors import InputError

# Of a GPU's memory, the share for agents and buffers. Stacking seeds copies them once.
_SHARE_FOR_STATE = 0.4


@dataclass(frozen=True)
class Needs:
    """What one run needs, and the GPUs that JAX found for it."""

    state_bytes: int
    process_bytes: int
    seconds: float
    gpus: int
    gpu_bytes: int
    simulator_bytes: int = 0

    def memory_bytes(self, seeds: int = 1) -> int:
        copies = 1 if seeds == 1 else 2 * seeds
        return self.process_bytes + self.simulator_bytes * seeds + self.state_bytes * copies

    def seeds_within(self, gpu_bytes: int, host_bytes: float = math.inf) -> int:
        """How many seeds one worker can hold. Their simulators stay on the host."""
        on_host = (host_bytes - self.process_bytes) / max(1, self.simulator_bytes)
        return max(1, int(min(_SHARE_FOR_STATE * gpu_bytes / self.state_bytes, on_host)))


@dataclass(frozen=True)
class Slot:
    core: int | None = None
    environment: Mapping[str, str] = field(default_factory=dict)


def slots_for(needs: Collection[Needs], workers: int | None, together: int | None) -> list[Slot]:
    """By default a slot for each GPU, or else for each core as far as memory allows."""
    largest = max(needs, key=lambda each: each.state_bytes)
    free = largest.gpu_bytes or psutil.virtual_memory().available
    if largest.state_bytes * (together or 1) > free:
        raise InputError(
            f"The largest job needs {largest.state_bytes * (together or 1) / 1e9:.1f} GB, and "
            f"{free / 1e9:.1f} GB are free. Lower buffer_size, or use a larger machine."
        )
    if largest.gpus:
        return _gpu_slots(largest.gpus, workers or largest.gpus)
    cores = idlest_cores()
    fitting = max(1, free // largest.memory_bytes(together or 1))
    count = workers or min(len(cores), _core_quota(), fitting)
    return [Slot(core) for core in islice(cycle(cores), int(count))]


def idlest_cores() -> list[int]:
    """The cores that this process may use, so ordered that two sweeps avoid each other."""
    load = dict(enumerate(psutil.cpu_percent(0.1, percpu=True)))
    allowed = os.sched_getaffinity(0) if sys.platform == "linux" else load
    return sorted(allowed, key=lambda core: load.get(core, 0))


def _gpu_slots(gpus: int, workers: int) -> list[Slot]:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = visible.split(",")[:gpus] if visible else [str(index) for index in range(gpus)]
    sharing = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"} if workers > gpus else {}
    return [
        Slot(None, {"CUDA_VISIBLE_DEVICES": name} | rendering_on(name) | sharing)
        for name in islice(cycle(names), workers)
    ]


def rendering_on(gpu: str) -> dict[str, str]:
    """The control suite ignores CUDA_VISIBLE_DEVICES, and would draw all on the first GPU."""
    chosen = "MUJOCO_EGL_DEVICE_ID" in os.environ
    return {"MUJOCO_EGL_DEVICE_ID": gpu} if gpu.isdigit() and not chosen else {}


def _core_quota() -> float:
    """A container may see every core of its host, yet be allowed the time of a few."""
    with suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        return math.ceil(quota / period)
    return math.inf
