"""Wall time and peak memory of `primacy reproduce outcome-primacy`, from a cold start.

Run: python benchmarks/outcome_primacy.py [--out DIR]
It needs the tournament's data. Nothing is reused: no fits, and no compiled code.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, help="a new folder in which to keep the results")
    kept = parser.parse_args().out
    if kept and kept.exists():
        parser.error(f"{kept} exists, and its fits would be reused. Name a new folder.")
    cold = os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "false"}
    with tempfile.TemporaryDirectory() as folder:
        command = ["primacy", "reproduce", "outcome-primacy", "--out", str(kept or folder)]
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", *command], env=cold, stdout=sys.stderr, check=True)
        seconds = time.perf_counter() - start
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    print("| Command | Seconds | CPU seconds | Peak GB |\n|---|---|---|---|")
    cpu = usage.ru_utime + usage.ru_stime
    print(f"| `{' '.join(command[:3])}` | {seconds:.0f} | {cpu:.0f} | {peak:.2f} |")


if __name__ == "__main__":
    main()
