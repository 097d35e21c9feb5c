"""Time and memory of the hierarchy as participants are added, each size in a fresh process.

    python benchmarks/nuts_scaling.py [PARTICIPANTS ...]

The trials are the simulated reversal task of nuts_stan.py, with 160 for each participant. The fit
has the default settings, and runs on two cores. Cold includes compilation.
"""

import os
import resource
import sys
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import jax
import numpy as np
import pandas as pd
from nuts_stan_tasks import CASES

from primacy import choice
from primacy.choice.hierarchy.draws import Draws
from primacy.choice.hierarchy.observations import Observations
from primacy.choice.inference.history import History
from primacy.choice.models.stepping import double_precision

CASE, STEPS = CASES["reversal"], 500


@jax.jit
def climb(observations: Observations, start: jax.Array) -> jax.Array:
    """Gradients in a compiled loop, as in a trajectory."""
    return jax.lax.fori_loop(
        0, STEPS, lambda _, x: x + 1e-6 * observations.with_gradient(x)[1], start
    )


def gradient_seconds(trials: choice.Trials, draws: Draws) -> float:
    """Of everyone's log-likelihood, as one chain takes it."""
    history = History.of(trials, CASE.model)
    with double_precision():
        observations = Observations.of(history, draws.design, draws.links, draws.fixed)
        point = np.zeros((len(draws.links), len(trials.participants)))
        observations, point = jax.device_put((observations, point))
        timer = timeit.Timer(lambda: jax.block_until_ready(climb(observations, point)))
        return float(np.median(timer.repeat(5, 1))) / STEPS


def measure(people: int) -> dict:
    trials, marks = CASE.data(people=people), [time.perf_counter()]
    for seed in 1, 2:
        draws = choice.fit(trials, CASE.model, method="nuts", seed=seed).posterior
        marks.append(time.perf_counter())
    return {
        "participants": people,
        "cold, s": marks[1] - marks[0],
        "warm, s": marks[2] - marks[1],
        "peak GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6,
        "gradient, ms": 1000 * gradient_seconds(trials, draws),
        "steps": draws.statistics["n_steps"].mean(),
        "draws": draws.shape[1],
        "least ESS": draws.diagnostics["ess_bulk"].min(),
        "converged": draws.converged,
    }


def main(sizes: list[int]) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    os.environ["JAX_ENABLE_COMPILATION_CACHE"] = "false"
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        table = pd.DataFrame(pool.map(measure, sizes))
    print(table.to_string(index=False, float_format="{:.3g}".format))


if __name__ == "__main__":
    main(list(map(int, sys.argv[1:] or [50, 500])))
