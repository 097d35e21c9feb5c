"""SAC updates a second, end to end on one core, interleaved with SBX and Stable-Baselines3.

All three learn cheetah-run in float32 with equal networks and batch. A measurement is a window
of training after compilation: acting, the simulator, replay and the updates, with no evaluation.
The peers are installed into .venv-sac-peers on the first run. Use an idle Linux machine.
"""

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

from cells import spread
from sac_peers import ENVIRONMENT, peer_python

ROUNDS = 5
FLOP_PER_UPDATE = 582e6  # The paper's SAC with 17 observations and 6 actions.
CASES = {
    "Paper preset, ratio 32": {"preset": "paper", "ratio": 32, "decisions": 12},
    "Paper preset, ratio 1": {"preset": "paper", "ratio": 1, "decisions": 300},
    "Small preset, ratio 4": {"preset": "small", "ratio": 4, "decisions": 500},
}


def start(python: Path | str, system: str) -> subprocess.Popen[str]:
    command = [str(python), str(Path(__file__).with_name("sac_speed_worker.py")), system]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=ENVIRONMENT)


def ask(worker: subprocess.Popen[str], case: dict[str, object] | None) -> float:
    assert worker.stdin and worker.stdout
    print(json.dumps(case), file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def main() -> None:
    peers = peer_python()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    workers = [start(sys.executable, "primacy"), start(peers, "sbx"), start(peers, "sb3")]
    print("| Updates a second | primacy | SBX | SB3 | Over SBX | Over SB3 |\n" + "|---" * 6 + "|")
    shares = []
    for title, case in CASES.items():
        rounds = []
        for _ in range(ROUNDS):
            rounds.append([ask(worker, case) for worker in workers])
            if case["ratio"] == 32:
                shares.append(100 * rounds[-1][0] * FLOP_PER_UPDATE / ask(workers[0], None))
        rates = [f"{statistics.median(column):,.0f}" for column in zip(*rounds, strict=True)]
        ratios = [spread([each[0] / each[peer] for each in rounds], 2) for peer in (1, 2)]
        print(f"| {' | '.join([title, *rates, *ratios])} |", flush=True)
    print(f"\nPer cent of the matrix-multiply limit at ratio 32: {spread(shares, 0)}")
    for worker in workers:
        worker.communicate()


if __name__ == "__main__":
    main()
