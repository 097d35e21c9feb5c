"""Check each agent's update on a GPU against the CPU's, then time seeds and the choice likelihood.

    python benchmarks/gpu.py            # the paper presets; it needs a GPU, and no simulator
    python benchmarks/gpu.py --smoke    # tiny agents, on any device

It starts no new timing after six minutes, and exits with status 1 if a check fails.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import tyro
from cells import spread
from learner_speed import VECTORS, filled_seeds, updates_per_second

from primacy import choice, deep
from primacy.choice.inference.fitting import likelihood_of
from primacy.choice.inference.likelihood import log_likelihoods
from primacy.deep.learner import Learner, build_learner
from primacy.resets.jax.trees import by_name

SEEDS = {"sac": 10, "lean": 10, "xqc": 10, "drq": 5, "spr": 5}
TOLERANCE = 0.01  # Of a network's gradient, relative to its length. A ReLU near 0 may flip.
LAST_START_SECONDS, ROUNDS = 360, 3
TINY = {"hidden_width": 8, "batch_size": 8}

Arrays = dict[str, np.ndarray]


def learner_of(agent: str, smoke: bool) -> Learner:
    """The task only chooses the preset, since the shapes are given here."""
    given = {"buffer_size": 5_000} | (TINY if smoke else {})
    preset = "small" if smoke else "paper"
    if agent == "spr":
        settings = deep.configure(agent, "gym:CartPole-v1", preset, **given, encoder="dense")
        spaces = deep.Spaces((84, 84, 4), 6, discrete=True, time_limit=27_000)
        return build_learner(settings.replace(encoder="coarse" if smoke else "nature"), spaces)
    settings, spaces = deep.configure(agent, "gym:Pendulum-v1", preset, **given), VECTORS
    if agent == "drq":
        side = settings.image_size
        spaces = replace(spaces, observation_shape=(side, side, 3), time_limit=500)
    return build_learner(settings, spaces)


def first_gradients(agent: str, smoke: bool) -> Arrays:
    """Each network's gradient in the first update, as Adam's first moment holds it."""
    with jax.default_matmul_precision("highest"):  # A GPU otherwise rounds factors to 10 bits.
        seeds, transitions = filled_seeds(learner_of(agent, smoke), 1, 100)
        seeds.learn(transitions, 1)
    return {
        f"{agent}/{network}": np.concatenate(
            [np.ravel(x) for name, x in by_name(moments).items() if name.endswith(".mu")]
        )
        for network, moments in seeds.release()[0].agent.optimizer.items()
    }


def check(agents: tuple[str, ...], smoke: bool) -> bool:
    """The CPU's side has a process of its own, since convolutions take another path there."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "cpu.npz"
        command = [sys.executable, *sys.argv, "--reference", str(file)]
        with subprocess.Popen(command, env=os.environ | {"JAX_PLATFORMS": "cpu"}):
            ours = {n: x for agent in agents for n, x in first_gradients(agent, smoke).items()}
        with np.load(file) as cpu:
            gaps = {n: np.linalg.norm(x - cpu[n]) / np.linalg.norm(cpu[n]) for n, x in ours.items()}
    print("| Gradient | Relative distance from the CPU's | Passes |\n|---|---|---|")
    for name, gap in gaps.items():
        print(f"| {name} | {gap:.1e} | {'yes' if gap < TOLERANCE else 'NO'} |", flush=True)
    return all(gap < TOLERANCE for gap in gaps.values())


def update_rates(agent: str, seeds: int, smoke: bool) -> str:
    filled = filled_seeds(learner_of(agent, smoke), seeds, 100)
    return spread([updates_per_second(*filled, 2) for _ in range(ROUNDS + 1)][1:], 0)


def likelihood_rows(smoke: bool) -> Iterator[str]:
    """`fit` keeps to the CPU. This says whether it should."""
    people, trials = (4, 50) if smoke else (200, 1_200)
    random = np.random.default_rng(0).integers(2, size=(2, people * trials))
    columns = {"choice": random[0], "reward": random[1]}
    table = pd.DataFrame({"participant": np.arange(people).repeat(trials), **columns})
    history = likelihood_of(choice.read_trials(table), "q-learning").history
    values = dict.fromkeys(choice.get_model("q-learning").bounds, 0.3)
    total = jax.jit(jax.value_and_grad(lambda p: log_likelihoods(history, p).sum()))
    for device in dict.fromkeys([jax.devices("cpu")[0], jax.devices()[0]]):
        with jax.enable_x64(True), jax.default_device(device):
            milliseconds = []
            for _ in range(ROUNDS + 1):
                began = time.perf_counter()
                value, _ = jax.block_until_ready(total(values))
                milliseconds.append(1e3 * (time.perf_counter() - began))
        yield f"| {device.device_kind} | {float(value):.6f} | {spread(milliseconds[1:], 1)} |"


def main(
    smoke: bool = False, agents: tuple[str, ...] = tuple(SEEDS), reference: Path | None = None
) -> None:
    if reference:
        arrays = {n: x for agent in agents for n, x in first_gradients(agent, smoke).items()}
        return np.savez(reference, **arrays)
    began, device = time.monotonic(), jax.devices()[0]
    if device.platform == "cpu" and not smoke:
        sys.exit("JAX sees no GPU. Run `primacy doctor`, or try this script with --smoke.")
    passed = check(agents, smoke)
    print("\n| Device | Log-likelihood | ms with its gradient |\n|---|---|---|")
    print(*likelihood_rows(smoke), sep="\n")
    print(f"\n| {device.device_kind} | Seeds | Updates a second, over all seeds |\n|---|---|---|")
    for agent in agents:
        for seeds in (1, 2 if smoke else SEEDS[agent]):
            in_time = time.monotonic() - began < LAST_START_SECONDS
            rates = update_rates(agent, seeds, smoke) if in_time else "out of time"
            print(f"| {agent} | {seeds} | {rates} |", flush=True)
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    tyro.cli(main)
