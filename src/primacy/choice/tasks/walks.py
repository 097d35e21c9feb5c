"""Chances of reward that wander between bounds, and the walk that best explains seen rewards."""

from itertools import product
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtri
from scipy.special import xlogy

from primacy.choice.tasks.misfit import Misfit, Seen, combined, dependence

_BOUNDS = (0.25, 0.75), (0.2, 0.8), (0.1, 0.9), (0.0, 1.0)
_DRIFTS = 0.025, 0.05, 0.1, 0.2
_GRID = 24  # How many chances between the bounds the filter tracks.


class Walk(NamedTuple):
    """A chance starts anywhere between `low` and `high`, and takes normal steps of SD `drift`."""

    low: float
    high: float
    drift: float

    def begin(self, random: Any) -> Any:
        return self.low + (self.high - self.low) * random

    def step(self, chance: Any, random: Any) -> Any:
        """A step that would cross a bound is reflected there."""
        width = self.high - self.low
        moved = (chance - self.low + self.drift * ndtri(random)) % (2 * width)
        return self.high - jnp.abs(moved - width)

    def __str__(self) -> str:
        return (
            f"random walks between {self.low:g} and {self.high:g}, with steps of SD {self.drift:g}"
        )


def fit_walk(seen: Seen) -> tuple[Walk, Misfit] | None:
    """The likeliest of the usual walks, if rewards take two values and it beats fixed chances."""
    if len(np.unique(seen.payoff)) != 2:
        return None
    won = 1.0 * (seen.payoff == seen.payoff.max())

    def log_likelihood(chance: np.ndarray) -> float:
        return (xlogy(won, chance) + xlogy(1 - won, 1 - chance)).sum()

    walks = (Walk(*bounds, drift) for bounds, drift in product(_BOUNDS, _DRIFTS))
    walk, chance = max(
        ((w, _foresee(w, seen, won)) for w in walks), key=lambda x: log_likelihood(x[1])
    )
    fixed = np.bincount(seen.option, won) / np.bincount(seen.option).clip(1)
    if log_likelihood(chance) <= log_likelihood(fixed[seen.option]):
        return None
    groups = combined((10 * chance).astype(int), seen.option)
    level = dependence(
        won - chance, groups, won.var(), "rewards are more or less frequent than that"
    )
    return walk, max(level, seen.misfit(won - chance, won.var()), key=lambda each: each.contradicts)


def _foresee(walk: Walk, seen: Seen, won: np.ndarray) -> np.ndarray:
    """Each reward's chance, given that option's earlier ones in the block: a filter on a grid."""
    grid = (np.arange(_GRID) + 0.5) / _GRID
    chances = walk.begin(grid)
    # Cosines are the modes of a reflected walk, so any number of steps is one multiplication.
    modes = np.cos(np.pi * np.outer(np.arange(_GRID), grid))
    to_modes = np.linalg.inv(modes)
    fading = (np.pi * np.arange(_GRID) * walk.drift / (walk.high - walk.low)) ** 2 / 2
    arm = combined(seen.trials.block_codes[seen.row], seen.option)
    trial = seen.trials.frame["trial"].to_numpy()[seen.row]
    belief, last = np.full((arm.max() + 1, _GRID), 1 / _GRID), np.zeros(arm.max() + 1)
    foreseen, order = np.empty(len(won)), trial.argsort(kind="stable")
    for now in np.split(order, np.flatnonzero(np.diff(trial[order])) + 1):
        steps = trial[now] - last[arm[now]]
        prior = (belief[arm[now]] @ to_modes * np.exp(-np.outer(steps, fading)) @ modes).clip(1e-12)
        foreseen[now] = prior @ chances / prior.sum(axis=1)
        posterior = prior * np.where(won[now, None], chances, 1 - chances)
        belief[arm[now]], last[arm[now]] = posterior / posterior.sum(1, keepdims=True), trial[now]
    return foreseen
