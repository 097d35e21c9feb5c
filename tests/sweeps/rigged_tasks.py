"""Pendulums that misbehave on request, a sweep of tiny agents, and a way to wait for one."""

import os
import time
from pathlib import Path

import gymnasium
import psutil
from gymnasium.envs.classic_control import PendulumEnv

from primacy.studies import Sweep


class Rigged(PendulumEnv):
    """It dawdles while the file `$GATE` is absent, and notes there the cores that it may use."""

    def __init__(self, fault=None):
        super().__init__()
        self.fault, self.gate = fault, Path(os.environ["GATE"])

    def step(self, action):
        if self.fault == "raise":
            raise RuntimeError("the rod broke")
        if self.fault == "die":
            os._exit(3)
        if self.fault == "tell" and hasattr(os, "sched_getaffinity"):
            self.gate.write_text(str(len(os.sched_getaffinity(0))))
        if not self.gate.exists():
            time.sleep(0.1)
        return super().step(action)


class Stalling(gymnasium.Wrapper):
    """From its 350th step it waits for the file `$GATE`, and says so with `$GATE.stalled`.

    An evaluation counts on from training's steps. With episodes of 200, the second one stalls.
    """

    taken = 0

    def step(self, action):
        self.taken, gate = self.taken + 1, Path(os.environ["GATE"])
        if self.taken >= 350 and not gate.exists():
            gate.with_suffix(".stalled").touch()
            wait_until(gate.exists)
        return super().step(action)


for name, fault in {"Slow": None, "Raising": "raise", "Dying": "die", "Telling": "tell"}.items():
    gymnasium.register(f"{name}-v0", Rigged, max_episode_steps=5, kwargs={"fault": fault})


def rigged(name):
    return f"gym:sweeps.rigged_tasks:{name}-v0"


def tiny_sweep(*tasks, **more):
    sizes = {"batch_size": 8, "hidden_width": 8, "hidden_layers": 1, "buffer_size": 100}
    pace = {"steps": 2_000, "warmup_steps": 2, "replay_ratio": 0.1, "log_every": 10}
    evaluation = {"eval_every": 500, "eval_episodes": 1}
    given = {"seeds": 1, "settings": sizes | pace | evaluation} | more
    return Sweep(agents=["sac"], tasks=[rigged(task) for task in tasks], preset="small", **given)


def wait_until(condition, seconds=400):
    """The limit is there only to end a test that hangs."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.2)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
