"""Confidence intervals from the profile likelihood, which stay valid on and near a bound.

An interval spans all the points whose loss is within a limit of the best. These can form long
ridges and separate islands, and whatever a search misses makes the interval too narrow. So every
stretch of every range is searched, and from the outermost good points a walk finds the edges.
"""

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import chdtri

from primacy.choice.inference.descent import descend
from primacy.choice.inference.fitted import Fit
from primacy.choice.inference.fitting import check_maximum_likelihood, likelihood_of, positions_of
from primacy.choice.inference.likelihood import SCREEN, Likelihood
from primacy.choice.inference.search import is_staircase, latin_hypercube
from primacy.choice.inference.staircase import mutate, ranking
from primacy.choice.streams import stream
from primacy.errors import InputError
from primacy.progress import progress

_STRETCHES, _PEOPLE_A_BATCH = 8, 256
# The scales of the random jumps from the outermost points, as in `staircase`.
_JUMPS = 0.03, 0.01, 0.03, 0.003
# A walk ends when its step is this share of the way that it has come, or after so many steps.
_PRECISION, _MOST_STEPS = 0.003, 30
# A fit is near chance if the most exploration adds less than this to its loss.
_NEAR_CHANCE = 10


def profile_intervals(fitted: Fit, *, confidence: float = 0.95) -> pd.DataFrame:
    """The values of each parameter that a likelihood-ratio test does not reject.

    The other parameters are fitted again at every value. One row a participant and parameter:
    `participant`, `model`, `parameter`, `estimate`, `low`, `high`. An interval that reaches a
    bound ends there: the data do not rule out values beyond it.

    An interval spans ridges and separate islands too. On a staircase in the learning parameters, or
    with exploration near chance, χ² covers too little, and the critical value is that of a
    threshold parameter (Hansen 2000). Like `robustness`, `held_out_likelihood` and `reliability`,
    it fits each person again, and so refuses a hierarchical fit.
    """
    if not 0 < confidence < 1:
        raise InputError(f"confidence lies between 0 and 1, such as 0.95; got {confidence}.")
    check_maximum_likelihood(fitted, "profile_intervals")
    likelihood, free = likelihood_of(fitted.trials, fitted.model), fitted.model.free
    people, positions = positions_of(fitted, likelihood)
    table = pd.MultiIndex.from_product(
        [fitted.estimates.index, [fitted.model.name], [each.name for each in free]],
        names=["participant", "model", "parameter"],
    ).to_frame(index=False)
    if table.empty:
        return table.assign(estimate=np.nan, low=np.nan, high=np.nan)
    limits = _limits(likelihood, people, positions, confidence)
    batches, edges = np.array_split(np.arange(len(people)), -(-len(people) // _PEOPLE_A_BATCH)), []
    with progress(f"Profiling {fitted.model.name}", len(batches)) as advance:
        for some in batches:
            region = _Region(likelihood, people[some], positions[some], limits[some])
            edges.append(region.edges(stream(fitted.seed, "profiles")))
            advance(1)
    ends = np.concatenate(edges)
    own = [likelihood.ranges[each.name].of(people[:, None]) for each in free]
    values = np.stack([each.value_at(ends[:, i]) for i, each in enumerate(own)], axis=1)
    estimate = fitted.estimates[[each.name for each in free]].to_numpy().ravel()
    low, high = values.reshape(-1, 2).T
    return table.assign(
        estimate=estimate, low=np.minimum(low, estimate), high=np.maximum(high, estimate)
    )


def _limits(
    likelihood: Likelihood, people: np.ndarray, positions: np.ndarray, confidence: float
) -> np.ndarray:
    """The highest loss that is accepted for each participant.

    A fit takes in more noise than χ² allows for where it picks the lowest of many steps, or where
    exploration can make the other parameters vanish. There, the critical value of a threshold
    parameter (Hansen 2000) restores the coverage.
    """
    free, best = likelihood.model.free, likelihood.loss(people, positions)
    explores = np.array([each.per_option for each in free])
    exploring = likelihood.loss(people, np.where(explores, 1, positions))
    irregular = is_staircase(free, positions) | (explores.any() & (exploring < best + _NEAR_CHANCE))
    return best + np.where(irregular, -np.log1p(-(confidence**0.5)), chdtri(1, 1 - confidence) / 2)


class _Region:
    """For each participant, parameter and side, the outermost point known to be in the region."""

    def __init__(
        self, likelihood: Likelihood, people: np.ndarray, best: np.ndarray, limits: np.ndarray
    ) -> None:
        self.likelihood, self.people, self.best, self.limits = likelihood, people, best, limits
        self.count, self.dimensions = best.shape
        self.outermost = np.tile(best[:, None, None], (1, self.dimensions, 2, 1))

    def edges(self, random: Generator) -> np.ndarray:
        """Positions, by participant, parameter and side."""
        self._search_stretches(random)
        self._walk(0.1)
        for scale in _JUMPS:
            self._jump(scale, random)
        self._walk(0.01)
        return np.einsum("pisi->pis", self.outermost)

    def _admit(self, points: np.ndarray, losses: np.ndarray) -> None:
        """Take in some points of each participant, as (participants, count, dimensions)."""
        everyone = np.arange(self.count)
        for axis, side in np.ndindex(self.dimensions, 2):
            outwards, known = 2 * side - 1, self.outermost[:, axis, side]
            reach = outwards * (points[..., axis] - known[:, [axis]])
            reach = np.where(losses <= self.limits[:, None], reach, 0)
            further = reach.max(axis=1) > 0
            known[further] = points[everyone, reach.argmax(axis=1)][further]

    def _search_stretches(self, random: Generator) -> None:
        """Descend from the best point of a screen in each stretch of each parameter's range."""
        screen = latin_hypercube(random, SCREEN * self.dimensions, self.dimensions)
        points = np.tile(screen, (self.count, 1, 1))
        losses = self.likelihood.loss(self.people, points)
        stretch = np.minimum(screen * _STRETCHES, _STRETCHES - 1).astype(int)
        axes, numbers = np.indices((self.dimensions, _STRETCHES)).reshape(2, -1)
        inside = (stretch[:, axes] == numbers).T
        starts = screen[[ranking(np.where(inside, each, np.inf))[:, 0] for each in losses]]
        held = np.tile(np.eye(self.dimensions, dtype=bool)[axes], (self.count, 1))
        limits, who = self.limits.repeat(len(axes)), self.people.repeat(len(axes))
        flat = starts.reshape(held.shape)
        found = descend(self.likelihood.surface, who, flat, held, limits, limits)
        self._admit(points, losses)
        self._admit(found.positions.reshape(starts.shape), found.loss.reshape(self.count, -1))

    def _jump(self, scale: float, random: Generator) -> None:
        """Try random points around the outermost, which crosses the steps that stop a descent."""
        parents = self.outermost.reshape(self.count, -1, self.dimensions)
        parents = parents[:, np.arange(SCREEN) % parents.shape[1]]
        points = mutate(parents, np.ones(self.dimensions, bool), scale, random)
        self._admit(points, self.likelihood.loss(self.people, points))

    def _walk(self, first_step: float) -> None:
        """Step outwards and fit the rest again. A step grows if it stays within the limit."""
        who, axis, side = np.indices(self.outermost.shape[:3]).reshape(3, -1)
        points, held = (
            self.outermost.reshape(len(who), -1),
            np.eye(self.dimensions, dtype=bool)[axis],
        )
        steps, heading = np.full(len(who), first_step), held * (2.0 * side[:, None] - 1)
        for _ in range(_MOST_STEPS):
            come = np.abs(points[held] - self.best[who, axis])
            rows = np.flatnonzero((points[held] != side) & (steps > _PRECISION * come + 1e-5))
            if not rows.size:
                break
            starts = np.clip(points[rows] + steps[rows, None] * heading[rows], 0, 1)
            limit, people = self.limits[who[rows]], self.people[who[rows]]
            found = descend(self.likelihood.surface, people, starts, held[rows], limit - 1, limit)
            good = found.loss <= limit
            moved = found.positions[good] - points[rows[good]]
            heading[rows[good]] = moved / np.abs(moved[held[rows[good]]])[:, None]
            points[rows[good]] = found.positions[good]
            steps[rows] *= np.where(good, 1.3, 0.35)
