"""`primacy fit tournament` as a whole process, and `replicate` on the fitted participants.

Needs the tournament in the data cache. If `reference_fits.csv` lies beside it, the optima are
checked against those. Name other models as arguments: fit_tournament.py ric arbitrary
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from primacy import choice
from primacy.cache import cache_folder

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


def against_reference(fits: pd.DataFrame, model: str) -> str:
    path = Path(cache_folder(), "tournament", "reference_fits.csv")
    reference = pd.read_csv(path).query("model == @model") if path.exists() else pd.DataFrame()
    if reference.empty:
        return "– | –"
    reference.index = reference["set"] + "/" + reference["subject"].astype(str)
    gaps = fits.set_index("participant")["negative_log_likelihood"] - reference["nll"]
    return f"{reference['nll'].sum():,.1f} | {(gaps < -0.05).sum()}, {(gaps > 0.05).sum()}"


def simulated_per_second(model: str, fits: pd.DataFrame) -> float:
    bandit = choice.Bandit.from_trials(choice.read_trials("tournament"))
    plays = choice.replicate(model, bandit, fits, simulations=SIMULATIONS + 1)
    next(plays)
    began = time.perf_counter()
    return sum(len(play.choices) for play in plays) / (time.perf_counter() - began)


def main() -> None:
    print(
        "| Model | Whole process, s | Peak GB | Negative log-likelihood | Reference | "
        "People better, worse by 0.05 | Million simulated trials/s |\n" + "|---" * 7 + "|"
    )
    for model in sys.argv[1:] or ["ric", "arbitrary"]:
        with tempfile.TemporaryDirectory() as out:
            seconds, memory = fit_in_a_process(model, out)
            fits = choice.read_fits(out, model=model)
        print(
            f"| `{model}` | {seconds:.1f} | {memory:.2f} | "
            f"{fits['negative_log_likelihood'].sum():,.1f} | {against_reference(fits, model)} | "
            f"{simulated_per_second(model, fits) / 1e6:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
