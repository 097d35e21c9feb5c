"""CPU time and peak memory to read and summarise logs of 10,000 points a run, in each format.

    python benchmarks/logs.py [RUNS...]

Ten simulated runs are written in each format, and linked into as many folders as are needed.
"""

import json
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

POINTS, SEEDS, AGENTS = 10_000, 10, 5


def monitor(folder: Path, steps: np.ndarray, returns: np.ndarray) -> None:
    rows = pd.DataFrame({"r": returns, "l": np.diff(steps, prepend=0), "t": steps / 1e3})
    header = json.dumps({"t_start": 0, "env_id": None})
    (folder / "0.monitor.csv").write_text(f"#{header}\n{rows.to_csv(index=False)}")


def evaluations(folder: Path, steps: np.ndarray, returns: np.ndarray) -> None:
    np.savez(folder / "evaluations", timesteps=steps, results=np.tile(returns[:, None], 5))


def progress(folder: Path, steps: np.ndarray, returns: np.ndarray) -> None:
    columns = {"time/total_timesteps": steps, "rollout/ep_rew_mean": returns, "train/loss": returns}
    pd.DataFrame(columns).to_csv(folder / "progress.csv", index=False)


def events(folder: Path, steps: np.ndarray, returns: np.ndarray) -> None:
    from tensorboardX import SummaryWriter

    with SummaryWriter(str(folder), max_queue=POINTS) as writer:
        for step, score in zip(steps, returns, strict=True):
            writer.add_scalar("charts/episodic_return", score, step)


def measure(folder: Path) -> str:
    from primacy import stats
    from primacy.stats.sources import as_scores

    began = time.process_time()
    scores = as_scores(folder)
    read = time.process_time()
    stats.summarize(scores)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    seconds = f"{read - began:.1f} | {time.process_time() - read:.1f}"
    return f"{len(scores.runs):,} | {seconds} | {peak:.2f}"


def link(originals: Path, folder: Path, runs: int) -> None:
    for number in range(runs):
        cell, seed = divmod(number, SEEDS)
        run = folder / f"agent{cell % AGENTS}" / f"Task{cell // AGENTS}-v0_{seed}"
        run.mkdir(parents=True)
        for file in (originals / str(seed)).iterdir():
            (run / file.name).hardlink_to(file)


def main(*sizes: str) -> None:
    print("| Format | Runs | Reading, s | Statistics, s | Peak memory, GB |\n|---|---|---|---|---|")
    generator = np.random.default_rng(0)
    for write in evaluations, monitor, progress, events:
        with TemporaryDirectory() as name:
            for seed in range(SEEDS):
                (folder := Path(name, "originals", str(seed))).mkdir(parents=True)
                steps = generator.integers(20, 200, POINTS).cumsum()
                write(folder, steps, generator.normal(steps / 1e3, 50).round(6))
            for size in sizes or ("100", "1000"):
                link(Path(name, "originals"), Path(name, size), int(size))
                with ProcessPoolExecutor(1, get_context("spawn")) as process:
                    cells = process.submit(measure, Path(name, size)).result()
                print(f"| {write.__name__} | {cells} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
