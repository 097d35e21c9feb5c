"""What a run needs of the machine: memory, and time."""

import math
import time
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
import psutil

from primacy.deep.cohort import Cohort
from primacy.deep.environments.episodes import Episodes
from primacy.deep.interventions.standard import interventions_of
from primacy.deep.learner import Learner, build_environment, build_learner
from primacy.deep.settings.settings import Settings
from primacy.errors import InputError

# Python, JAX, a simulator and the compiler, as measured for a small SAC agent.
_PROCESS_BYTES = 700_000_000


@dataclass(frozen=True)
class Cost:
    seconds: float
    memory_bytes: int


def state_bytes(learner: Learner) -> int:
    """The size of the agent and its full buffer, without allocating either."""
    shapes = jax.eval_shape(learner.replay.init), jax.eval_shape(learner.draw, jax.random.key(0))
    return sum(math.prod(x.shape) * x.dtype.itemsize for x in jax.tree.leaves(shapes))


def require_memory(learner: Learner, seeds: int = 1) -> None:
    """Refuse at the start what would run out of memory."""
    needed, free = seeds * state_bytes(learner), _free_bytes()
    if needed > free:
        raise InputError(
            f"The replay buffer and the agent need {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB "
            "are free. Lower buffer_size, or the size of the networks."
        )


def check_run(settings: Settings) -> None:
    """Refuse now, without training, what `train` would refuse at its start."""
    learner = build_learner(settings, build_environment(settings).spaces)
    require_memory(learner)
    if reset := interventions_of(settings).get("reset"):
        reset.init(learner, jax.eval_shape(lambda: learner.init(settings.seed)))


def estimate(settings: Settings) -> Cost:
    """A run's cost on this machine, from a few seconds of its own steps and updates."""
    environment = build_environment(settings)
    learner = build_learner(settings, environment.spaces)
    require_memory(learner)
    episodes, cohort = Episodes(environment, 0), Cohort(learner, [learner.init(0)])
    action = environment.spaces.random_action(np.random.default_rng(0))

    def decide(updates: int) -> None:
        cohort.explore([episodes.observation], 0)
        cohort.learn([episodes.step(action)], updates)

    decision = _seconds_each(lambda: decide(0))
    update = max(_seconds_each(lambda: decide(2)) - decision, 0) / 2
    began, length = time.perf_counter(), 1
    while not episodes.step(action).over and length < 1_000:
        length += 1
    evaluation = settings.eval_episodes * (time.perf_counter() - began)
    seconds = (
        settings.decisions * decision
        + (settings.updates_by(settings.decisions) + settings.prime_updates) * update
        + math.ceil(settings.steps / settings.eval_every) * evaluation
    )
    return Cost(seconds, _PROCESS_BYTES + state_bytes(learner))


def _seconds_each(work: Any) -> float:
    work()  # The first call compiles.
    began, calls = time.perf_counter(), 0
    while time.perf_counter() - began < 0.2:
        work()
        calls += 1
    return (time.perf_counter() - began) / calls


def _free_bytes() -> int:
    device = jax.local_devices()[0].memory_stats() or {}
    if "bytes_limit" in device:
        return device["bytes_limit"] - device["bytes_in_use"]
    return psutil.virtual_memory().available
