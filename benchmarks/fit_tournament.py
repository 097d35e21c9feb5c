"""`primacy fit tournament` as a whole process, and `replicate` on the fitted participants.

Needs the tournament in the data cache. Name models as arguments: fit_tournament.py ric arbitrary
"""

import os
import subprocess
import sys
import tempfile
import time

import pandas as pd

from primacy import choice

SIMULATIONS = 100


def fit_in_a_process(model: str, out: str) -> tuple[float, float]:
    """Seconds and peak GB, with nothing compiled beforehand."""
    command = [sys.executable, "-m", "primacy", "fit", "tournament", "--model", model, "--out", out]
    cold = os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "false"}
    began = time.perf_counter()
    process = subprocess.Popen(command, env=cold, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Fitting {model} failed.")
    return time.perf_counter() - began, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def simulated_per_second(model: str, fits: pd.DataFrame) -> float:
    bandit = choice.Bandit.from_trials(choice.read_trials("tournament"))
    plays = choice.replicate(model, bandit, fits, simulations=SIMULATIONS + 1)
    next(plays)
    began = time.perf_counter()
    return sum(len(play.choices) for play in plays) / (time.perf_counter() - began)


def main() -> None:
    print(
        "| Model | Whole process, s | Peak GB | Negative log-likelihood | "
        "Million simulated trials/s |\n" + "|---" * 5 + "|"
    )
    for model in sys.argv[1:] or ["ric", "arbitrary"]:
        with tempfile.TemporaryDirectory() as out:
            seconds, memory = fit_in_a_process(model, out)
            fits = choice.read_fits(out, model=model)
        print(
            f"| `{model}` | {seconds:.1f} | {memory:.2f} | "
            f"{fits['negative_log_likelihood'].sum():,.1f} | "
            f"{simulated_per_second(model, fits) / 1e6:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
