"""primacy's sampler beside CmdStan running hBayesDM's models: speed, and agreement of posteriors.

    micromamba create -y -p PEER/env -c conda-forge cmdstan=2.32.1
    pip download --no-deps hbayesdm==1.1.1 -d PEER && tar xzf PEER/hbayesdm-1.1.1.tar.gz -C PEER
    python benchmarks/nuts_stan.py PEER OUT --targets 0.8

PRIMACY_DATA must hold labs/ahn2014. Both samplers get the same data and priors, and run four chains
of 1,000 draws on two cores, in turn. Stan has its usual 1,000 iterations of warm-up, and starts
within 0.5 of 0. The tasks were chosen before anything was timed, and our sampler was tuned on other
data. Each result is kept in OUT, and the same command goes on after an interruption.

Speed is the bulk effective sample size of the slowest group-level mean or spread, over the seconds
of warm-up and sampling. For agreement, each difference between the two posteriors' means and SDs is
divided by its Monte Carlo error, so equal posteriors give a root mean square near 1.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tyro
from nuts_stan_peer import CORES, Stan
from nuts_stan_tables import show
from nuts_stan_tasks import CASES

SEEDS = 3


def prepare(stan: Stan, folder: Path) -> None:
    if not (folder / "build.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        stan.trials.frame.to_csv(folder / "trials.csv", index=False)
        facts = {"compile seconds": stan.build(), "likelihood gap": stan.likelihood_gap(folder)}
        (folder / "build.json").write_text(json.dumps(facts))


def run_primacy(folder: Path, seeds: list[int]) -> None:
    if not (folder / f"primacy-{seeds[-1]}.npz").exists():
        worker = Path(__file__).with_name("nuts_stan_worker.py")
        command = [
            sys.executable,
            worker,
            folder.name,
            folder.parent,
            *map(str, [time.time(), *seeds]),
        ]
        cold = os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "false"}
        subprocess.run(command, env=cold, check=True)


def run_stan(stan: Stan, folder: Path, acceptance: float, seed: int) -> None:
    if not (file := folder / f"stan{acceptance}-{seed}.npz").exists():
        with tempfile.TemporaryDirectory() as scratch:
            np.savez(file, **stan.sample(Path(scratch), acceptance, seed))


def main(
    peer: Path, out: Path, /, targets: tuple[float, ...] = (0.8, 0.95), data_seed: int = 0
) -> None:
    """Stan runs once for each acceptance target: 0.8 is its own, and 0.95 is hBayesDM's."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    stans = {
        out / task: Stan(peer.resolve(), case, case.data(data_seed)) for task, case in CASES.items()
    }
    for folder, stan in stans.items():
        prepare(stan, folder)
    for seed, acceptance in enumerate(targets, 1):
        for folder, stan in stans.items():
            print(f"{folder.name}, at {acceptance}", file=sys.stderr)
            run_primacy(folder, [10 * seed + each for each in range(SEEDS)])
            run_stan(stan, folder, acceptance, seed)
    show(out)


if __name__ == "__main__":
    tyro.cli(main)
