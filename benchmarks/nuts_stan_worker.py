"""primacy's side of nuts_stan.py, in a fresh process: TASK FOLDER LAUNCHED SEED...

The first fit has the default settings, and is timed from the launch of the process. The others
reuse its compiled code, and keep as many draws as Stan does.
"""

import sys
import time
from pathlib import Path

import numpy as np
from nuts_stan_peer import DRAWS
from nuts_stan_tasks import CASES, Case

from primacy import choice
from primacy.choice.hierarchy.draws import Draws


def arrays(case: Case, draws: Draws) -> dict:
    """As `Stan.sample` gives them."""
    groups = {"means": draws.coefficients, "spreads": draws.spreads, "people": draws.people}
    return {
        **{
            kind: np.concatenate([each[name] for name in case.twins], axis=-1)
            for kind, each in groups.items()
        },
        "divergences": draws.statistics["diverging"].sum(),
        "steps": draws.statistics["n_steps"].mean(),
        "converged": draws.converged,
    }


def main(task: str, folder: Path, launched: float, seeds: list[int]) -> None:
    case = CASES[task]
    trials = choice.read_trials(folder / task / "trials.csv")

    def fit(name: str, start: float, method: choice.Nuts, seed: int) -> None:
        draws = choice.fit(trials, case.model, method=method, seed=seed).posterior
        seconds = time.time() - start
        np.savez(folder / task / f"{name}-{seed}.npz", seconds=seconds, **arrays(case, draws))

    fit("cold", launched, choice.Nuts(priors=case.priors), 100 + seeds[0])
    for seed in seeds:
        fit("primacy", time.time(), choice.Nuts(priors=case.priors, draws=DRAWS), seed)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), float(sys.argv[3]), list(map(int, sys.argv[4:])))
