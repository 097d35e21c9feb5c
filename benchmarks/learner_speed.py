"""SAC updates a second with no simulator, on a GPU if JAX sees one.

The buffer holds random transitions of cheetah-run's shape. With several seeds, the figure is the
total over all of them.
"""

import time

import jax
import numpy as np

from primacy.deep import configure
from primacy.deep.cohort import Cohort
from primacy.deep.environments.environment import Spaces, Transition
from primacy.deep.learner import build_learner

SPACES = Spaces((17,), 6)
SECONDS = 2.0


def random_transition(random: np.random.Generator) -> Transition:
    before, after = random.standard_normal((2, 17), np.float32)
    reward = np.float32(random.random())
    return Transition(before, SPACES.random_action(random), reward, after, np.False_, np.False_)


def updates_per_second(preset: str, seeds: int, ratio: int) -> float:
    learner = build_learner(configure("sac", "gym:Pendulum-v1", preset), SPACES)
    cohort = Cohort(learner, [learner.init(seed) for seed in range(seeds)])
    random = np.random.default_rng(0)
    for _ in range(1_000):
        cohort.learn([random_transition(random)] * seeds, 0)
    transitions, calls, began = [random_transition(random)] * seeds, 0, time.perf_counter()
    while time.perf_counter() - began < SECONDS:
        cohort.learn(transitions, ratio)
        calls += 1
    return calls * ratio * seeds / (time.perf_counter() - began)


def main() -> None:
    device = jax.devices()[0]
    print(f"| {device.device_kind} | Seeds | Ratio 1 | Ratio 32 |\n|---|---|---|---|")
    for preset in ("paper", "small"):
        for seeds in (1,) if device.platform == "cpu" else (1, 10):
            rates = [f"{updates_per_second(preset, seeds, ratio):,.0f}" for ratio in (1, 32)]
            print(f"| {preset} | {seeds} | {' | '.join(rates)} |", flush=True)


if __name__ == "__main__":
    main()
