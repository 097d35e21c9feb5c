"""What a run needs of the machine: memory, and time."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import jax
import numpy as np
import psutil

from primacy.deep.environments.episodes import Episodes
from primacy.deep.learner import Learner, build_environment, build_learner
from primacy.deep.seed_batch import SeedBatch
from primacy.deep.settings.settings import Settings
from primacy.errors import InputError

# Python, JAX, a simulator and the compiler, as measured for a small SAC agent.
PROCESS_BYTES = 700_000_000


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
    shapes = jax.eval_shape(learner.replay.init), jax.eval_shape(learner.draw, jax.random.key(0))
    return sum(math.prod(x.shape) * x.dtype.itemsize for x in jax.tree.leaves(shapes))


def require_memory(learner: Learner) -> None:
    """Refuse at the start what would run out of memory."""
    needed, free = state_bytes(learner), free_bytes()
    if needed > free:
        raise InputError(
            f"The replay buffer and the agent need {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB "
            "are free. Lower buffer_size, or the size of the networks."
        )


def check_run(settings: Settings) -> int:
    """Refuse what `train` would refuse on any machine, and return the size of the run's state."""
    learner = build_learner(settings, build_environment(settings).spaces)
    for each in settings.built_interventions().values():
        with suppress(jax.errors.JAXTypeError):  # A user's may need real numbers, and not shapes.
            jax.eval_shape(lambda: each.init(learner, learner.init(0)))  # noqa: B023
    return state_bytes(learner)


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
