"""Q-learning with softmax, fitted by primacy and by cpm-toolbox with numba, in turn on one core.

Both get the same simulated participants (one block of 200 trials), initial values, bounds and
number of starts. Each fits twice in a fresh process: cold includes imports and compilation.
cpm-toolbox is AGPL, so it is installed into its own .venv-cpm on the first run.
Give other numbers of participants as arguments: fit_peers.py 50 500
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from primacy import choice

ROOT = Path(__file__).parent.parent
TRIALS, STARTS, MOST_INVERSE_TEMPERATURE = 200, 5, 10
MODEL = f"arbitrary+softmax+initial_value=0.5+inverse_temperature=0:{MOST_INVERSE_TEMPERATURE}"

# Each script defines `fit(table)`, which returns every participant's loss in order.
OURS = f"""
from primacy import choice

def fit(table):
    fitted = choice.fit(choice.Trials(table), "{MODEL}", starts={STARTS})
    return fitted.table["negative_log_likelihood"]
"""
CPM = f"""
import numpy
from cpm.applications.reinforcement_learning import RLRW
from cpm.optimisation import FminBound, minimise

def fit(table):
    data = pandas.DataFrame(dict(
        ppt=table["participant"], arm_0=1, arm_1=2, reward_0=table["reward"],
        reward_1=table["reward"], response=table["choice"], observed=table["choice"],
    ))
    settings = [[0.5, 0, 1], [5, 0, {MOST_INVERSE_TEMPERATURE}]]
    model = RLRW(data=data[data["ppt"] == 1], dimensions=2, parameters_settings=settings)
    numpy.random.seed(0)
    search = FminBound(
        model=model, data=data.groupby("ppt"), minimisation=minimise.LogLikelihood.bernoulli,
        number_of_starts={STARTS}, approx_grad=True, hessian="finite_differences",
        ppt_identifier="ppt",
    )
    search.optimise(display=False)
    return search.export()["fun"]
"""
TIMED = """
import json, os, resource, sys, time
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
marks = [time.perf_counter()]
import pandas
{}
table = pandas.read_csv(sys.argv[1])
for _ in range(2):
    losses = fit(table)
    marks.append(time.perf_counter())
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
peak /= (1e9 if sys.platform == "darwin" else 1e6)
print(json.dumps([marks[1] - marks[0], marks[2] - marks[1], peak, list(map(float, losses))]))
"""


def peer_python() -> Path:
    folder, uv = ROOT / ".venv-cpm", ROOT / ".uv/bin/uv"
    if not (folder / "installed").exists():
        subprocess.run(
            [uv, "venv", "-q", "--clear", "--no-project", "-p", sys.executable, folder], check=True
        )
        install = [
            uv,
            "pip",
            "install",
            "-q",
            "--compile-bytecode",
            "--python",
            folder / "bin/python",
        ]
        subprocess.run([*install, "cpm-toolbox[numba]==0.26.0"], check=True)
        (folder / "installed").touch()
    return folder / "bin/python"


def cohort(size: int) -> pd.DataFrame:
    arms = {"option": [0, 0, 1, 1], "payoff": [1, 0, 1, 0], "probability": [0.7, 0.3, 0.3, 0.7]}
    bandit, random = (
        choice.Bandit.from_problems(pd.DataFrame(arms), participants=size, trials=TRIALS),
        np.random.default_rng(0),
    )
    truth = {
        "learning_rate": random.uniform(0.05, 0.95, size),
        "inverse_temperature": random.uniform(1, 8, size),
    }
    trials = choice.simulate(MODEL, bandit, pd.DataFrame(truth, index=bandit.participants))
    return trials.frame[["participant", "choice", "reward"]]


def run(python: str | Path, script: str, data: Path) -> list:
    cold = {name: value for name, value in os.environ.items() if "JAX_COMPILATION" not in name}
    cold["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(dir=data.parent)
    command = [python, "-c", TIMED.format(script), data]
    output = subprocess.run(command, env=cold, stdout=subprocess.PIPE, text=True, check=True).stdout
    return json.loads(output.splitlines()[-1])


def main() -> None:
    tools = {"primacy": (sys.executable, OURS), "cpm-toolbox": (peer_python(), CPM)}
    print(
        "| Participants | Tool | Cold, s | Warm, s | Warm, against cpm | Peak GB | "
        "Within 0.01 of the best |\n" + "|---" * 7 + "|"
    )
    for size in map(int, sys.argv[1:] or [200, 2000]):
        with tempfile.TemporaryDirectory() as folder:
            cohort(size).to_csv(data := Path(folder, "trials.csv"), index=False)
            results = {name: run(*tool, data) for name, tool in tools.items()}
        best = np.min([losses for *_, losses in results.values()], axis=0)
        for name, (cold, warm, peak, losses) in results.items():
            print(
                f"| {size:,} | {name} | {cold:.1f} | {warm:.2f} | "
                f"{results['cpm-toolbox'][1] / warm:.1f}× | {peak:.2f} | "
                f"{np.mean(losses < best + 0.01):.2%} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
