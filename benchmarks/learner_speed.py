"""Updates a second with no simulator, on a GPU if JAX sees one.

The buffer holds random transitions. With several seeds, the figure is the total over all of them.
On a CPU it times one seed of SAC; pixel_updates.py has DrQ and SPR.
"""

import time

import jax
import numpy as np
from cells import spread

from primacy.deep import configure
from primacy.deep.environments.environment import Spaces, Transition
from primacy.deep.learner import build_learner
from primacy.deep.seed_batch import SeedBatch

TASKS = {
    "sac": ("dmc:cheetah-run", Spaces((17,), 6)),
    "drq": ("dmc:walker-run", Spaces((64, 64, 3), 6, time_limit=500)),
    "spr": ("atari:Pong", Spaces((84, 84, 4), 6, discrete=True, time_limit=27_000)),
}
# Agent, preset, replay ratios, and the numbers of seeds that train together.
ON_CPU = [("sac", "paper", (1, 32), (1,)), ("sac", "small", (1, 32), (1,))]
ON_GPU = [
    ("sac", "paper", (1, 32), (1, 10)),
    ("drq", "paper", (1,), (1, 5)),
    ("spr", "paper", (2,), (1, 5)),
]
ROUNDS, SECONDS = 5, 0.5


def random_transition(spaces: Spaces, random: np.random.Generator) -> Transition:
    shape = (2, *spaces.observation_shape)
    if len(spaces.observation_shape) == 1:
        before, after = random.standard_normal(shape, np.float32)
    else:
        before, after = random.integers(256, size=shape, dtype=np.uint8)
    reward = np.float32(random.random())
    return Transition(before, spaces.random_action(random), reward, after, np.False_, np.False_)


def filled_seeds(agent: str, preset: str, seeds: int) -> tuple[SeedBatch, list[Transition]]:
    """A batch with 1,000 transitions a seed, and one more for each."""
    (task, spaces), random = TASKS[agent], np.random.default_rng(0)
    learner = build_learner(configure(agent, task, preset, buffer_size=20_000), spaces)
    batch = SeedBatch(learner, [learner.init(seed) for seed in range(seeds)])
    for _ in range(1_000):
        batch.learn([random_transition(spaces, random)] * seeds, 0)
    return batch, [random_transition(spaces, random)] * seeds


def updates_per_second(seeds: SeedBatch, transitions: list[Transition], ratio: int) -> float:
    calls, began = 0, time.perf_counter()
    while time.perf_counter() - began < SECONDS:
        seeds.learn(transitions, ratio)
        calls += 1
    return calls * ratio * len(transitions) / (time.perf_counter() - began)


def main() -> None:
    device = jax.devices()[0]
    print(f"| {device.device_kind} | Seeds | Ratio | Updates a second |\n" + "|---" * 4 + "|")
    for agent, preset, ratios, sizes in ON_CPU if device.platform == "cpu" else ON_GPU:
        for seeds in sizes:
            filled = filled_seeds(agent, preset, seeds)
            for ratio in ratios:
                _, *rates = (updates_per_second(*filled, ratio) for _ in range(ROUNDS + 1))
                rate = spread(rates, 0)
                print(f"| {agent}, {preset} | {seeds} | {ratio} | {rate} |", flush=True)


if __name__ == "__main__":
    main()
