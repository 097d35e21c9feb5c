"""What a run needs of the machine: memory, and time."""

import math
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import jax
import numpy as np
import psutil
from jax.extend.core import Var, subjaxprs

from primacy.deep.environments.episodes import Episodes
from primacy.deep.learner import Learner, build_environment, build_learner
from primacy.deep.seed_batch import SeedBatch
from primacy.deep.settings.settings import Settings
from primacy.errors import InputError

# Python, JAX, a simulator's library and the compiler. `benchmarks/memory.py` measures the peaks.
_PROCESS_BYTES = 750_000_000
_SIMULATOR_BYTES = 5_000_000  # The least for each, since a small one hides in freed memory.
# Steps whose large results take the place of an input, as the buffer does.
_IN_PLACE = ("jit", "while", "scatter", "dynamic_update_slice")


@dataclass(frozen=True)
class Memory:
    """A run's needs in bytes. All but `process` are for each seed.

    Attributes:
        state: The agent, its full buffer and the interventions' memory, on the device.
        working: What an update holds meanwhile, on the device.
        simulators: Those of training and of evaluation.
        process: Python, JAX, the compiler and any GL context.
    """

    state: int
    working: int
    simulators: int
    process: int

    def on_cpu(self) -> int:
        """The peak of one seed without a GPU. Reading a checkpoint copies the state once."""
        return self.process + self.simulators + self.working + 2 * self.state


@dataclass(frozen=True)
class Speed:
    """Seconds for a decision without updates, for an update, and for an evaluation episode."""

    decision: float
    update: float
    episode: float

    def seconds(self, settings: Settings) -> float:
        """For a whole run with the task and the networks that were measured."""
        updates = settings.updates_by(settings.decisions) + settings.prime_updates
        episodes = math.ceil(settings.steps / settings.eval_every) * settings.eval_episodes
        return settings.decisions * self.decision + updates * self.update + episodes * self.episode


def state_bytes(learner: Learner) -> int:
    """The size of the agent and its full buffer, without allocating either."""
    return _bytes(jax.eval_shape(lambda: learner.init(0)))


def require_memory(learner: Learner) -> None:
    """Refuse at the start what would run out of memory."""
    needed, free = state_bytes(learner), free_bytes()
    if needed > free:
        raise InputError(
            f"The replay buffer and the agent need {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB "
            "are free. Lower buffer_size, or the size of the networks."
        )


def estimate_memory(settings: Settings) -> Memory:
    """It draws and compiles nothing, and refuses what `train` would refuse on any machine."""
    with closing(build_environment(settings)) as environment:
        each = _simulator_bytes(settings)
    learner = build_learner(settings, environment.spaces)
    state, memories = jax.eval_shape(lambda: learner.init(0)), []
    for one in settings.built_interventions().values():
        with suppress(jax.errors.JAXTypeError):  # A user's may need real numbers, and not shapes.
            memories.append(jax.eval_shape(partial(one.init, learner), state))
    working = _live_bytes(jax.make_jaxpr(learner.learn)(state, 1).jaxpr)
    simulators = (1 + settings.eval_episodes) * each
    return Memory(
        _bytes((state, memories)), working, simulators, _PROCESS_BYTES + environment.drawing_bytes
    )


def _simulator_bytes(settings: Settings) -> int:
    """What the process grows by when one more opens, which also covers a user's own."""
    process = psutil.Process()
    before = process.memory_info().rss
    with suppress(InputError), closing(build_environment(settings)):
        return max(_SIMULATOR_BYTES, process.memory_info().rss - before)
    return _SIMULATOR_BYTES


def _live_bytes(jaxpr: Any) -> int:
    """The most that the results of its steps hold at once, each from its making to its last use."""
    steps = list(enumerate(jaxpr.eqns))
    last_use = {x: at for at, eqn in steps for x in eqn.invars if isinstance(x, Var)}
    last_use |= {x: len(steps) for x in jaxpr.outvars if isinstance(x, Var)}
    live: dict[Var, int] = {}
    peak = 0
    for at, eqn in steps:
        inside = max(map(_live_bytes, subjaxprs(jaxpr.replace(eqns=[eqn]))), default=0)
        peak = max(peak, sum(live.values()) + inside)
        if eqn.primitive.name not in _IN_PLACE:
            live |= {x: _bytes(x.aval) for x in eqn.outvars}
        peak = max(peak, sum(live.values()))
        live = {x: size for x, size in live.items() if last_use.get(x, at) > at}
    return peak


def _bytes(shapes: Any) -> int:
    return sum(math.prod(x.shape) * x.dtype.itemsize for x in jax.tree.leaves(shapes))


def measure_speed(settings: Settings) -> Speed:
    """Time a few of the run's own steps and updates on this machine."""
    settings = replace(settings, buffer_size=min(settings.buffer_size, 10_000))
    environment = build_environment(settings)
    learner = build_learner(settings, environment.spaces)
    episodes, seeds = Episodes(environment, 0), SeedBatch(learner, [learner.init(0)])
    action = environment.spaces.random_action(np.random.default_rng(0))

    def decide(updates: int) -> None:
        seeds.explore([episodes.observation], 0)
        seeds.learn([episodes.step(action)], updates)

    def play_episode() -> None:
        environment.start(0)
        any(environment.step(action).over for _ in range(1_000))

    decision = _seconds_each(lambda: decide(0))
    update = max(_seconds_each(lambda: decide(2)) - decision, 0) / 2
    with closing(environment):
        return Speed(decision, update, _seconds_each(play_episode))


def _seconds_each(work: Callable[[], None]) -> float:
    work()  # The first call compiles.
    began, calls = time.perf_counter(), 0
    while time.perf_counter() - began < 0.2:
        work()
        calls += 1
    return (time.perf_counter() - began) / calls


def free_bytes() -> int:
    device = jax.local_devices()[0].memory_stats() or {}
    if "bytes_limit" in device:
        return device["bytes_limit"] - device["bytes_in_use"]
    return psutil.virtual_memory().available
