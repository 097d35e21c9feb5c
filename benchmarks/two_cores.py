"""What a second core gives a single run, and whether it changes what is learned. Linux only.

    python benchmarks/two_cores.py [ROUNDS]

It times the second half of a short run, so compiling does not count.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from cells import spread

CASES = {
    "sac, ratio 32": "sac dmc:cheetah-run --replay-ratio 32 --warmup-steps 20 --steps 60",
    "xqc": "xqc dmc:cheetah-run --warmup-steps 20 --steps 120",
    "lean": "lean dmc:cheetah-run --warmup-steps 200 --steps 3000",
}


def run(arguments: str, cores: list[int]) -> tuple[float, bytes]:
    """The seconds, and the metrics as they were written."""
    half = int(arguments.split()[-1]) // 2
    flags = f"{arguments} --eval-every {half} --log-every {half} --eval-episodes 0".split()
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [sys.executable, "-m", "primacy", "train", *flags, "--out", folder],
            preexec_fn=lambda: os.sched_setaffinity(0, cores),
            capture_output=True,
            check=True,
        )
        seconds = pd.read_csv(Path(folder, "timing.csv"))["seconds"].diff().iloc[-1]
        return seconds, Path(folder, "metrics.csv").read_bytes()


def main(rounds: int) -> None:
    cores = sorted(os.sched_getaffinity(0))[:2]
    for name, arguments in CASES.items():
        pairs = [(run(arguments, cores[:1]), run(arguments, cores)) for _ in range(rounds)]
        gain = spread([one[0] / two[0] for one, two in pairs], 2)
        results = "the same" if all(one[1] == two[1] for one, two in pairs) else "other"
        print(f"{name}: {gain} times as fast, with {results} results.", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 5)
