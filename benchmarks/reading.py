"""How the time and memory to read trials grow with the file, beside pandas' bare CSV parser.

Run: python benchmarks/reading.py
The trials are random, in the tournament's shape. Each measurement is a process of its own.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

READERS = {
    "`read_trials`": "from primacy.choice.reading.reader import read_trials as read",
    "`pandas.read_csv`, unchecked": "from pandas import read_csv as read",
}
MEASURE = """
import resource, sys, time
start = time.perf_counter()
read(sys.argv[1])
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(time.perf_counter() - start, peak / (1e9 if sys.platform == "darwin" else 1e6))
"""


def write_trials(path: Path, people: int) -> None:
    random = np.random.default_rng(0)
    with path.open("w", newline="") as file:
        for first in range(0, people, 200):  # In parts, since a child inherits our peak memory.
            person, block, trial = (each.ravel() + 1 for each in np.indices((200, 12, 100)))
            table = pd.DataFrame({"subject": first + person, "block": block, "trial": trial})
            table["problem"] = block + 12 * (person % 10)
            table["choice"] = random.integers(2, size=len(table))
            table["reward"] = random.normal(0, 10, len(table)).round(1)
            table.to_csv(file, index=False, header=first == 0)


def main() -> None:
    print("| Rows | Reader | Seconds | Peak GB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "trials.csv"
        for people in (200, 2000):
            write_trials(path, people)
            for name, setup in READERS.items():
                command = [sys.executable, "-c", setup + MEASURE, str(path)]
                seconds, peak = map(float, subprocess.check_output(command).split())
                print(f"| {people * 1200:,} | {name} | {seconds:.2f} | {peak:.2f} |")


if __name__ == "__main__":
    main()
