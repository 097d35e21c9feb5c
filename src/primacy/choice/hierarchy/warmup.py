"""The schedule of warm-up, and how it grows when a run has to try harder."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from primacy.choice.hierarchy.adaptation import around, learned, regrouped
from primacy.choice.hierarchy.chains import Chains, Phase
from primacy.choice.hierarchy.transition import Tuning

Report = Callable[[float], None]


class Effort(NamedTuple):
    """How hard one attempt tries.

    Attributes:
        windows: Iterations after each of which the tuning is learned anew. The last only settles
            the step size.
        jumps: Metropolis moves an iteration; `rugged_jumps` where some coefficients are leashed.
    """

    windows: tuple[int, ...]
    acceptance: float
    depth: int
    jumps: int
    rugged_jumps: int

    def phase(self, tuning: Tuning, iterations: int, depth: int | None = None) -> Phase:
        jumps = self.rugged_jumps if tuning.leash.any() else self.jumps
        return Phase(iterations, jumps, depth or self.depth, self.acceptance)


EFFORTS = (
    Effort((10, 15, 25, 40, 60, 30), 0.8, 6, 3, 24),
    Effort((30, 40, 60, 120, 50), 0.95, 8, 8, 48),
    Effort((50, 50, 100, 200, 100), 0.99, 9, 16, 96),
)

APPROACH = (Phase(8, jumps=8, depth=0),) * 4
# At first a coefficient is leashed only if it is plainly rugged. While steps stay shorter than
# `_SHORT_STEP`, which a normal posterior never needs, less and less is tolerated. In the end all
# are leashed, since a likelihood that jumps shows nothing in its gradient.
_TOLERANCES, _SHORT_STEP = (2.5, 1.25, 0.6, -np.inf), 0.06


def approach(chains: Chains, tuning: Tuning, report: Report) -> Tuning:
    """Bring each chain from its own start to its own rough empirical-Bayes solution.

    Far from the posterior, gradients are huge and NUTS crawls. Jumps do not mind.
    """
    population = chains.population
    for phase in APPROACH:
        window = chains.run(tuning, phase, report)
        chains.point = chains.point._replace(group=regrouped(population, chains.point.people))
        tuning = learned(population, window, tuning.leash > 0, np.inf, chains.random)
        tuning = tuning._replace(transport=around(population, chains.point.group, tuning.transport))
    return tuning


def tune(chains: Chains, tuning: Tuning, effort: Effort, report: Report) -> Tuning:
    """Run the effort's windows. All chains end with one tuning and one step size."""
    *windows, last = effort.windows
    setbacks, short = 0, _SHORT_STEP * np.sqrt((1 - effort.acceptance) / 0.2)
    for iterations in windows:
        is_early = iterations < 20
        phase = effort.phase(tuning, iterations, 4 if is_early else effort.depth - 1)
        window = chains.run(tuning, phase._replace(jumps=max(phase.jumps, 6), gain=2), report)
        if not is_early and np.median(window.step_size[:, iterations // 2 :]) < short:
            setbacks = min(setbacks + 1, len(_TOLERANCES) - 1)
        kept = (tuning.leash > 0) & (iterations > 25)
        tuning = learned(chains.population, window, kept, _TOLERANCES[setbacks], chains.random)
    window = chains.run(tuning, effort.phase(tuning, last)._replace(gain=1.2), report)
    settled = np.exp(np.log(window.step_size[:, last // 2 :]).mean())
    chains.step_size = np.full_like(chains.step_size, settled)
    return tuning
