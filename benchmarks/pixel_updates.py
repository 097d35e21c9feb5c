"""Whole updates of DrQ and SPR on one core, interleaved with plain JAX and with PyTorch.

All use the paper presets in float32, with 6 actions, on random frames. primacy is timed as it
trains: in its compiled loop, with replay sampling. Plain JAX is the same agent with XLA's own
convolution and the whole batch at once. It is timed outside a loop, which is its best case.
PyTorch is in pixel_updates_torch.py, and is spared the sampling. Use an idle Linux machine.

Name drq or spr to time only that agent.
"""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from cells import spread

ROOT = Path(__file__).parent.parent
ROUNDS = 5
UPDATES = {"drq": 1, "spr": 2}  # In one measurement: those of one decision.


def jax_updates(agent: str, plain: bool) -> Callable[[], object]:
    import jax
    import numpy as np
    from learner_speed import random_transition

    from primacy.deep import Spaces, configure
    from primacy.deep.learner import build_learner
    from primacy.deep.networks import actor_critic, convolution

    if plain:
        convolution.on_cpu = actor_critic.on_cpu = lambda: False
    task, spaces = {
        "drq": ("dmc:walker-run", Spaces((64, 64, 3), 6)),
        "spr": ("atari:Pong", Spaces((84, 84, 4), 6, discrete=True)),
    }[agent]
    learner = build_learner(configure(agent, task, buffer_size=2_000), spaces)
    state, generator = learner.init(0), np.random.default_rng(0)
    add, replay = jax.jit(learner.replay.add, donate_argnums=0), state.replay
    for _ in range(1_000):
        replay = add(replay, random_transition(spaces, generator))
    state = state._replace(replay=replay)
    alone = jax.jit(learner._update, donate_argnums=0)

    def work() -> object:
        nonlocal state
        for _ in range(UPDATES[agent] if plain else 1):
            state, _ = alone(state) if plain else learner.learn(state, UPDATES[agent])
        return jax.block_until_ready(state)

    return work


def serve(agent: str, system: str) -> None:
    """Answer each line of input with the seconds that one update took."""
    if system == "torch":
        from pixel_updates_torch import torch_updates

        work = torch_updates(agent, UPDATES[agent])
    else:
        work = jax_updates(agent, plain=system == "plain")
    for _ in sys.stdin:
        began = time.process_time()
        work()
        print((time.process_time() - began) / UPDATES[agent], flush=True)


def ask(worker: subprocess.Popen[str]) -> float:
    assert worker.stdin and worker.stdout
    print(file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def measure(agent: str) -> list[list[float]]:
    """For each round, the seconds of primacy, plain JAX and PyTorch."""
    pythons = {"primacy": sys.executable, "plain": sys.executable}
    pythons["torch"] = str(ROOT / ".venv-torch/bin/python")
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    environment = os.environ | {"JAX_PLATFORMS": "cpu"}
    workers = [
        subprocess.Popen([python, __file__, "--serve", agent, system], env=environment, **options)
        for system, python in pythons.items()
    ]
    rounds = [[ask(worker) for worker in workers] for _ in range(ROUNDS + 2)]
    for worker in workers:
        worker.communicate()
    return rounds[2:]  # The first two compile and warm up.


def main(*agents: str) -> None:
    if not (ROOT / ".venv-torch/installed").exists():
        subprocess.run(["make", "install-torch"], cwd=ROOT, check=True, stdout=sys.stderr)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print("| CPU ms an update | primacy | Plain JAX | PyTorch | Speed over plain | Over PyTorch |")
    print("|---" * 6 + "|")
    for agent in agents or UPDATES:
        rounds = measure(agent)
        cells = [f"{1e3 * statistics.median(column):,.0f}" for column in zip(*rounds, strict=True)]
        for peer in (1, 2):
            ratios = [each[peer] / each[0] for each in rounds]
            cells.append(spread(ratios, 2))
        print(f"| {' | '.join([agent, *cells])} |", flush=True)


if __name__ == "__main__":
    serve(*sys.argv[2:]) if sys.argv[1:2] == ["--serve"] else main(*sys.argv[1:])
