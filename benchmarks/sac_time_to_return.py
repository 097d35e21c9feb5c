"""Wall time until SAC reaches a fixed return: the fast preset against SBX and Stable-Baselines3.

A run is a new process on one core, timed from its launch, so imports and compilation count.
Evaluations do not. Each core takes one task and seed at a time, and runs every system on it in
turn. Use an idle Linux machine. It takes the number of seeds, and resumes if interrupted.
"""

import json
import os
import queue
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
from cells import spread
from sac_peers import ENVIRONMENT, peer_python

from primacy import deep

OUT = Path("out/sac-time-to-return")
TASKS = ["dmc:cartpole-swingup", "dmc:reacher-easy", "dmc:ball_in_cup-catch"]
GOAL, MOST_SECONDS = 750, 400


def systems(ours: deep.Settings) -> dict[str, tuple[str, dict[str, object]]]:
    """Each system's package and options."""
    layers = [ours.hidden_width] * ours.hidden_layers
    sizes = {"policy_kwargs": {"net_arch": layers}, "batch_size": ours.batch_size}
    return {
        "primacy": ("primacy", {}),
        "SBX, our sizes": ("sbx", sizes),
        "SBX": ("sbx", {}),
        "SB3": ("sb3", {}),
    }


def race(task: str, seed: int, core: int, peers: Path) -> list[dict[str, object]]:
    ours, rows = deep.configure("sac", task, "fast"), []
    environment = {k: v for k, v in ENVIRONMENT.items() if k != "JAX_COMPILATION_CACHE_DIR"}
    for name, (package, options) in systems(ours).items():
        case = {"task": task, "repeat": ours.action_repeat, "seed": seed, "goal": GOAL}
        case |= {"launched": time.time(), "most_seconds": MOST_SECONDS}
        python = sys.executable if package == "primacy" else peers
        worker = Path(__file__).with_name("sac_time_to_return_worker.py")
        command = [
            "taskset",
            "-c",
            core,
            python,
            worker,
            package,
            *map(json.dumps, (case, options)),
        ]
        result = subprocess.check_output(list(map(str, command)), env=environment)
        rows.append({"task": task, "seed": seed, "system": name} | json.loads(result))
        print(rows[-1], file=sys.stderr)
    return rows


def main(seeds: int = 3) -> None:
    peers, cores = peer_python(), queue.SimpleQueue()
    for core in os.sched_getaffinity(0):
        cores.put(core)
    OUT.mkdir(parents=True, exist_ok=True)

    def rows_of(task: str, seed: int) -> list[dict[str, object]]:
        file = OUT / f"{task.removeprefix('dmc:')}-{seed}.json"
        if not file.exists():
            core = cores.get()
            try:
                file.write_text(json.dumps(race(task, seed, core, peers)))
            finally:
                cores.put(core)
        return json.loads(file.read_text())

    with ThreadPoolExecutor(cores.qsize()) as pool:
        races = [pool.submit(rows_of, task, seed) for seed in range(seeds) for task in TASKS]
        runs = pd.DataFrame([row for each in races for row in each.result()])
    report(runs)


def report(runs: pd.DataFrame) -> None:
    """A run that is stopped counts with the time that it had, which understates its need."""
    runs["shown"] = runs["reached"].map({True: "", False: ">"}) + runs["seconds"].map(
        "{:.0f}".format
    )
    cells = runs.groupby(["task", "system"], sort=False)["shown"].agg(", ".join).unstack(sort=False)
    seconds = runs.pivot(index=["task", "seed"], columns="system", values="seconds")
    ratios = seconds.div(seconds["primacy"], axis=0)[cells.columns]
    summary = [spread(r, 1) for _, r in ratios.items()]
    cells.loc["Time over primacy's"] = ["", *summary[1:]]
    print(f"| Seconds, each seed | {' | '.join(cells.columns)} |\n" + "|---" * 5 + "|")
    for row in cells.itertuples():
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
