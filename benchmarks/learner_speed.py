"""Updates a second with no simulator, for one seed of each agent that learns from states.

The buffer holds random transitions. pixel_updates.py has DrQ and SPR, and gpu.py has many seeds.
"""

import time

import jax
import numpy as np
from cells import spread

from primacy.deep import configure
from primacy.deep.environments.environment import Spaces, Transition
from primacy.deep.learner import Learner, build_learner
from primacy.deep.seed_batch import SeedBatch

VECTORS = Spaces((17,), 6)
CASES = [("sac", "paper"), ("sac", "small"), ("lean", "paper"), ("xqc", "paper")]
ROUNDS, SECONDS = 5, 0.5


def random_transition(spaces: Spaces, random: np.random.Generator) -> Transition:
    shape = (2, *spaces.observation_shape)
    if len(spaces.observation_shape) == 1:
        before, after = random.standard_normal(shape, np.float32)
    else:
        before, after = random.integers(256, size=shape, dtype=np.uint8)
    reward = np.float32(random.random())
    return Transition(before, spaces.random_action(random), reward, after, np.False_, np.False_)


def filled_seeds(learner: Learner, seeds: int, size: int) -> tuple[SeedBatch, list[Transition]]:
    """Seeds with so many transitions each, and one more for each."""
    spaces, random = learner.replay.spaces, np.random.default_rng(0)
    batch = SeedBatch(learner, [learner.init(seed) for seed in range(seeds)])
    for _ in range(size):
        batch.learn([random_transition(spaces, random)] * seeds, 0)
    return batch, [random_transition(spaces, random)] * seeds


def updates_per_second(seeds: SeedBatch, transitions: list[Transition], ratio: int) -> float:
    calls, began = 0, time.perf_counter()
    while time.perf_counter() - began < SECONDS:
        seeds.learn(transitions, ratio)
        calls += 1
    return calls * ratio * len(transitions) / (time.perf_counter() - began)


def main() -> None:
    print(f"| {jax.devices()[0].device_kind} | Ratio | Updates a second |\n" + "|---" * 3 + "|")
    for agent, preset in CASES:
        settings = configure(agent, "gym:Pendulum-v1", preset, buffer_size=20_000)
        filled = filled_seeds(build_learner(settings, VECTORS), 1, 1_000)
        for ratio in (1, 32) if agent == "sac" else (2,):
            _, *rates = (updates_per_second(*filled, ratio) for _ in range(ROUNDS + 1))
            print(f"| {agent}, {preset} | {ratio} | {spread(rates, 0)} |", flush=True)


if __name__ == "__main__":
    main()
