"""The coverage of intervals on scores: the agents' half of benchmarks/coverage.py.

A width is in units of 3.92 standard deviations of the estimate, which is what an interval would
need if it knew them. A band on a learning curve is the mean's or the IQM's interval at each step.
An absent interval counts as a miss. Each case has 4,000 studies, 2,000 for probabilities and 1,000
for percentile intervals. Run alone, this prints the worst cases that the manual quotes.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from primacy.stats.bootstrap import Percentile
from primacy.stats.intervals import Student
from primacy.stats.metrics import METRICS, metric_of
from primacy.stats.samples import Sample

SEED = 2013  # The methods were chosen on seeds below 10.
TARGET, POPULATION = 1000, 100_000
STUDENT, PERCENTILE = Student(), Percentile(500)


@dataclass(frozen=True)
class Agent:
    """The tasks' means span `means` evenly. A failed run scores `failed`, give or take 30%."""

    kind: str
    means: tuple[float, float]
    deviation: float
    failing: float = 0
    failed: float = 0

    def runs(self, generator: np.random.Generator, shape: tuple[int, int, int]) -> np.ndarray:
        """By repeat, task and seed."""
        means = np.linspace(*self.means, shape[1]) if shape[1] > 1 else np.mean([self.means], 1)
        sound = means[:, None] + self.deviation * generator.standard_normal(shape)
        failed = self.failed * np.abs(1 + 0.3 * generator.standard_normal(shape))
        return np.where(generator.random(shape) < self.failing, failed, sound)


AGENTS = {
    "500 ± 100": Agent("normal", (500, 500), 100),
    "800 ± 50": Agent("normal", (800, 800), 50),
    "tasks from 200 to 950, ± 60": Agent("normal", (200, 950), 60),
    "800 ± 50, or 100": Agent("a fifth fail", (800, 800), 50, 0.2, 100),
    "900 ± 20, or 5": Agent("a fifth fail", (900, 900), 20, 0.2, 5),
    "tasks from 200 to 950, ± 40, or 20": Agent("a fifth fail", (200, 950), 40, 0.2, 20),
    # What the intervals do not allow for.
    "800 ± 50, or 100 in a tenth of runs": Agent("a tenth fail", (800, 800), 50, 0.1, 100),
    "800 ± 50, or 100 in four fifths": Agent("a fifth succeed", (800, 800), 50, 0.8, 100),
}


def sample_of(runs: np.ndarray) -> Sample:
    tasks, seeds = runs.shape[-2:]
    floors = np.minimum(runs.min(axis=-1), 0)
    return Sample(runs.reshape(*runs.shape[:-2], -1), np.full(tasks, seeds), floors)


def winning(ours: np.ndarray, theirs: np.ndarray, method: Student | Percentile) -> np.ndarray:
    pairs = zip(np.sort(ours), np.sort(theirs), strict=True)
    return np.stack([method.chance_of_winning(x, y) for x, y in pairs], axis=1)


def intervals(
    agent: Agent, tasks: int, seeds: int, repeats: int, generator: np.random.Generator
) -> Iterator[tuple[str, np.ndarray, np.ndarray | float]]:
    """Each kind of interval, its estimates and bounds by repeat, and the truth."""
    rival = replace(agent, means=(agent.means[0] - 50, agent.means[1] - 50), failing=0)
    every, rivals = (a.runs(generator, (1, tasks, POPULATION))[0] for a in (agent, rival))
    ours, twin, theirs = (a.runs(generator, (repeats, tasks, seeds)) for a in (agent, agent, rival))
    sample, few = sample_of(ours), repeats // 4
    for name in METRICS:
        truth = metric_of(name, every.ravel(), np.full(tasks, POPULATION), TARGET)
        yield name, STUDENT.metric(name, sample, TARGET), truth
        if name in ("iqm", "mean"):
            yield f"{name}, percentile", PERCENTILE.metric(name, sample_of(ours[:few]), 0), truth
    levels = np.quantile(every, [0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95])
    yield "profile", STUDENT.share_above(sample, levels), (every.ravel() > levels[:, None]).mean(1)
    gain, chance = every.mean() - rivals.mean(), (every > rivals).mean()
    yield "difference", STUDENT.difference(sample, sample_of(theirs)), gain
    yield "difference, identical agents", STUDENT.difference(sample, sample_of(twin)), 0
    yield "improvement", winning(ours[: 2 * few], theirs[: 2 * few], STUDENT), chance
    yield "improvement, identical agents", winning(ours[: 2 * few], twin[: 2 * few], STUDENT), 0.5


def rows(quick: bool, seed: int = SEED) -> pd.DataFrame:
    """A profile's coverage is that of its worst threshold."""
    generator, found = np.random.default_rng(seed), []
    for (name, agent), tasks, seeds in product(AGENTS.items(), (1, 5), (3, 5, 10)):
        case = {"case": f"{agent.kind}: {name}; {tasks} × {seeds} runs", "kind": agent.kind}
        for interval, bounds, truth in intervals(
            agent, tasks, seeds, 400 if quick else 4_000, generator
        ):
            estimate, low, high = bounds
            measured = {
                "repeats": len(estimate),
                "coverage": np.mean((low <= truth) & (truth <= high), axis=0).min(),
                "width": np.nanmean(high - low) / (3.92 * estimate.std(axis=0).mean()),
            }
            found.append({"interval": interval, **case, "runs": f"{tasks} × {seeds}", **measured})
    return pd.DataFrame(found)


def main(*arguments: str) -> None:
    table = rows("--quick" in arguments)
    worst = table.pivot_table("coverage", "interval", "kind", "min", sort=False)
    normal = table[table["kind"] == "normal"]
    widths = normal.pivot_table("width", "interval", "runs", "median", sort=False)
    cells = worst.map("{:.1%}".format).join(widths.map("{:.1f}".format)).reset_index()
    for line in [cells.columns, ["---"] * cells.shape[1], *cells.to_numpy()]:
        print(f"| {' | '.join(line)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
