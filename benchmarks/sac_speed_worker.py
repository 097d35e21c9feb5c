"""One system's side of sac_speed.py: read a case a line, and answer with updates a second."""

import json
import sys
import tempfile
import time
from functools import cache
from typing import Any

import numpy as np
from sac_peers import SameTask, peer_sac

TASK, WARMUP = "dmc:cheetah-run", 300
# Width and batch, action repeat, and learning rate.
PRESETS = {"paper": (256, 1, 3e-4), "small": (64, 2, 1e-3)}


class Stopwatch:
    """An intervention that never applies, and notes the time at each decision."""

    def __init__(self) -> None:
        self.times: dict[int, float] = {}

    def init(self, learner: Any, state: Any) -> int:
        return 0

    def due(self, clock: Any, memory: int) -> bool:
        self.times.setdefault(clock.decisions, time.perf_counter())
        return False


def time_primacy(preset: str, ratio: int, decisions: int) -> float:
    from primacy.deep import configure, train

    repeat, first, watch = PRESETS[preset][1], WARMUP + 2, Stopwatch()
    steps = (first + decisions + 1) * repeat
    overrides = {"steps": steps, "warmup_steps": WARMUP * repeat, "replay_ratio": ratio}
    settings = configure("sac", TASK, preset, eval_episodes=0, eval_every=steps, **overrides)
    with tempfile.TemporaryDirectory() as folder:
        train(settings, folder, interventions={"stopwatch": watch})
    return watch.times[first + decisions] - watch.times[first]


@cache
def warm_peer(system: str, preset: str, ratio: int) -> Any:
    width, repeat, rate = PRESETS[preset]
    model = peer_sac(
        system,
        SameTask(TASK, repeat),
        learning_rate=rate,
        batch_size=width,
        gradient_steps=ratio,
        learning_starts=WARMUP,
        policy_kwargs={"net_arch": [width, width]},
        seed=0,
    )
    return model.learn(WARMUP + 3)


def time_peer(system: str, preset: str, ratio: int, decisions: int) -> float:
    model = warm_peer(system, preset, ratio)
    began = time.perf_counter()
    model.learn(decisions, reset_num_timesteps=False)
    model.predict(np.zeros(model.observation_space.shape, np.float32))  # Waits for the last update.
    return time.perf_counter() - began


def matrix_flop_per_second() -> float:
    """The best rate of a chain of 256 × 256 products, the shape that dominates an update."""
    import jax

    chain = jax.jit(lambda x: jax.lax.fori_loop(0, 200, lambda _, y: y @ x, x))
    x, seconds = jax.numpy.full((256, 256), 1 / 256), []
    for _ in range(8):
        began = time.perf_counter()
        chain(x).block_until_ready()
        seconds.append(time.perf_counter() - began)
    return 200 * 2 * 256**3 / min(seconds)


if __name__ == "__main__":
    system = sys.argv[1]
    for case in map(json.loads, sys.stdin):
        if case is None:
            print(matrix_flop_per_second(), flush=True)
            continue
        seconds = time_primacy(**case) if system == "primacy" else time_peer(system, **case)
        print(case["ratio"] * case["decisions"] / seconds, flush=True)
