"""The interval of an AUC from few runs, and how often it holds the true value.

Simulated runs come in tasks, as those of `diagnostics_runs.py` do. A task shifts both the sign and
the gain, and the true AUC is that of new runs on the same tasks. It takes half a minute:

    python benchmarks/diagnostics_intervals.py
"""

import itertools

import numpy as np
from diagnostics_runs import TASKS
from scipy.stats import norm, rankdata

REPEATS, MANY = 1_000, 200
_GRID = np.linspace(0, 1, 1_001)


def area_under_curve(sign: np.ndarray, helped: np.ndarray) -> float:
    """The chance that a run which was helped has the higher sign than one which was not."""
    hits, others = helped.sum(), (~helped).sum()
    return (rankdata(sign)[helped].mean() - (hits + 1) / 2) / others


def interval(area: float, hits: int, others: int) -> tuple[float, float]:
    """The true values within 1.96 of their own standard errors, so it stays wide near 0 and 1.

    The variance is Hanley and McNeil's, made symmetric in the two groups.
    """
    a, half = _GRID, (hits + others) / 2 - 1
    variance = a * (1 - a) * (1 + half * ((1 - a) / (2 - a) + a / (1 + a))) / (hits * others)
    inside = a[np.abs(a - area) <= norm.ppf(0.975) * np.sqrt(variance)]
    return inside.min(), inside.max()


def coverage(correlation: float, helped_share: float, task_share: float) -> float:
    """`task_share` is the part of the variance of sign and gain that lies between tasks."""
    generator, covered = np.random.default_rng(0), []
    tasks = np.repeat(np.arange(len(TASKS)), [seeds for seeds, _, _ in TASKS.values()])
    mixing = np.linalg.cholesky([[1, correlation], [correlation, 1]]).T
    while len(covered) < REPEATS:
        shifts = task_share**0.5 * generator.normal(size=(len(TASKS), 2))[tasks]
        own = (1 - task_share) ** 0.5 * generator.normal(size=(1 + MANY, len(tasks), 2))
        sign, gain = np.moveaxis((shifts + own) @ mixing, -1, 0)
        helped = gain > norm.isf(helped_share)
        if 0 < (hits := helped[0].sum()) < len(tasks):
            low, high = interval(area_under_curve(sign[0], helped[0]), hits, len(tasks) - hits)
            covered.append(low <= area_under_curve(sign[1:].ravel(), helped[1:].ravel()) <= high)
    return float(np.mean(covered))


if __name__ == "__main__":
    print("| Correlation | Share helped | Share between tasks | Coverage |\n|---|---|---|---|")
    for case in itertools.product((0, 0.5, 0.9), (0.25, 0.5), (0, 0.5)):
        print(f"| {' | '.join(map(str, case))} | {coverage(*case):.1%} |", flush=True)
