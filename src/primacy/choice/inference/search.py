"""The global search: screen the whole range, descend from the best points, then look again.

Where choice is nearly deterministic, the likelihood is a staircase in the learning parameters,
and its lowest step can be narrow. Descents alone miss it. So that region gets a search of
its own, and rounds of hops along one axis at a time follow. A model with many parameters is also
searched on each bound.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, Protocol

import numpy as np
from numpy.random import Generator

from primacy.choice.inference.descent import Minima, descend
from primacy.choice.inference.likelihood import SCREEN, Surface
from primacy.choice.inference.staircase import evolve, ranking
from primacy.choice.models.parameters import Parameter

AGREEMENT = 0.05
"""Two starts agree if their log-likelihoods end this close."""

# Points screened for each start: over the whole range, and along each axis in a round of hops.
_ANYWHERE, _PER_AXIS = 8, 2
# The positions of log-scale parameters at which the staircase is searched.
_SHARPNESS = 0.5, 0.72, 0.97
_STEEP = 0.6
# A step is worth a descent if its loss is within this of the best.
_WORTH_A_DESCENT = 10
_MOST_ROUNDS = 5
# With fewer starts than this, as in the refits of a comparison, the costliest searches are cut.
_THOROUGH = 8
_FEW_PARAMETERS = 3


class Objective(Protocol):
    def loss(self, participants: np.ndarray, positions: np.ndarray) -> np.ndarray: ...
    def surface(self, participants: np.ndarray, positions: np.ndarray) -> Surface: ...


class Optima(NamedTuple):
    """Each participant's best point, and how many of the first descents ended as low."""

    positions: np.ndarray
    loss: np.ndarray
    converged: np.ndarray
    agreeing: np.ndarray


def search(
    objective: Objective,
    people: np.ndarray,
    free: Sequence[Parameter],
    starts: int,
    seed: int,
    advance: Callable[[float], None],
) -> Optima:
    """Minimise each participant's loss. Everyone gets the same candidates, whatever their order.

    `advance` is told of each share of the work that is done.
    """
    everyone = np.arange(len(people))
    unfound = np.zeros((len(people), len(free))), np.full(len(people), np.inf), everyone < 0
    race = _Race(objective, people, Minima(*unfound))
    if not free:
        loss = objective.loss(people, race.best.positions)
        return Optima(race.best.positions, loss, np.isfinite(loss), np.full(len(loss), starts))
    for_start, for_stairs, for_hops, for_blind, for_faces = np.random.default_rng(seed).spawn(5)
    anywhere = latin_hypercube(for_start, starts * _ANYWHERE, len(free))
    ranked = race.rank(everyone, np.tile(anywhere, (len(people), 1, 1)))
    first_losses = race.descend(everyone, _spaced(ranked, starts, 0.25))
    # A model with exploration always gets the search of the staircase, and needs no more.
    explores = any(parameter.per_option for parameter in free)
    wide = len(free) > _FEW_PARAMETERS and starts >= _THOROUGH and not explores
    if wide:
        _descend_blind(race, free, starts, for_blind)
    advance(0.3)

    def agreeing() -> np.ndarray:
        return (first_losses < race.best.loss[:, None] + AGREEMENT).sum(axis=1)

    # With exploration, all starts can agree on a plateau at chance that hides a lower step.
    doubtful = (agreeing() < max(starts, 2)) | explores
    unsure = np.flatnonzero(doubtful & np.isfinite(race.best.loss))
    _search_staircase(race, unsure, free, starts, for_stairs)
    advance(0.2 if wide else 0.6)
    for _ in range(_MOST_ROUNDS):
        before = race.best.loss[unsure]
        hops = _hops(for_hops, race.best.positions[unsure], starts * _PER_AXIS)
        race.descend(unsure, _spaced(race.rank(unsure, hops), 2, 0.004))
        unsure = unsure[race.best.loss[unsure] < before - 0.01]
    advance(0.1)
    if wide:
        _search_faces(race, doubtful, starts, for_faces)
        advance(0.4)
    return Optima(*race.best, agreeing())


@dataclass(frozen=True)
class _Race:
    """Each participant's best point so far. Candidates have the shape (who, count, dimensions)."""

    objective: Objective
    people: np.ndarray
    best: Minima

    def rank(self, who: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        """The candidates, from the lowest loss up."""
        if not who.size:
            return candidates
        losses = self.objective.loss(self.people[who], candidates)
        return np.take_along_axis(candidates, ranking(losses)[..., None], axis=1)

    def descend(self, who: np.ndarray, origins: np.ndarray) -> np.ndarray:
        """Descend from each origin, keep what beats the best, and return where the losses end."""
        flat = origins.reshape(-1, origins.shape[2])
        return self.descend_each(who.repeat(origins.shape[1]), flat).reshape(origins.shape[:2])

    def descend_each(self, who: np.ndarray, origins: np.ndarray) -> np.ndarray:
        """`descend`, from one origin for each entry of `who`, which may have repeats."""
        if not who.size:
            return np.zeros(0)
        rival = self.best.loss[who]
        found = descend(self.objective.surface, self.people[who], origins, rival=rival)
        order = ranking(found.loss)
        lowest = order[np.unique(who[order], return_index=True)[1]]
        wins = lowest[found.loss[lowest] < rival[lowest] - 1e-9]
        for known, new in zip(self.best, found, strict=True):
            known[who[wins]] = new[wins]
        return found.loss


def is_staircase(free: Sequence[Parameter], positions: np.ndarray) -> np.ndarray:
    """At each position, whether the likelihood has steps along two or more parameters."""
    sharp, smooth, rugged = _roles(free)
    return (positions[:, sharp] > _STEEP).all(axis=1) & smooth.any() & (rugged.sum() > 1)


def _roles(free: Sequence[Parameter]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Flags for what makes choice deterministic, for exploration, and for the rest."""
    sharp = np.array([parameter.scale == "log" for parameter in free])
    smooth = np.array([parameter.per_option for parameter in free])
    return sharp, smooth, ~(sharp | smooth)


def _descend_blind(race: _Race, free: Sequence[Parameter], starts: int, random: Generator) -> None:
    """With many parameters, the best screened points can all lie in one broad, shallow basin.

    So descend from unscreened points too, at the moderate temperatures where slopes are useful.
    """
    count = starts * (len(free) - _FEW_PARAMETERS) // 2
    low, high = np.transpose([(0.2, 0.5) if p.scale == "log" else (0.1, 0.9) for p in free])
    origins = low + (high - low) * latin_hypercube(random, count, len(free))
    race.descend(np.arange(len(race.people)), np.tile(origins, (len(race.people), 1, 1)))


def _search_faces(race: _Race, doubtful: np.ndarray, starts: int, random: Generator) -> None:
    """Hold each parameter on each of its bounds, fit the others, and then let it go.

    On a bound a model often becomes another one, as when a trace stops decaying, and the basin
    of that model's optimum hardly reaches inside. Everyone descends from their best point, and
    the `doubtful` also from the best of a screen.
    """
    finite, dimensions = np.isfinite(race.best.loss), race.best.positions.shape[1]
    known, unsure = np.flatnonzero(finite), np.flatnonzero(finite & doubtful)
    if not known.size:
        return
    count, origins, held = 1 + starts // 8, [], []
    owners = np.concatenate([known, unsure.repeat(count)])
    for axis, bound in product(np.eye(dimensions, dtype=bool), (0.0, 1.0)):
        spread = np.where(axis, bound, latin_hypercube(random, _screens(starts), dimensions))
        screened = race.rank(unsure, np.tile(spread, (len(unsure), 1, 1)))[:, :count]
        moved = np.where(axis, bound, race.best.positions[known])
        origins.append(np.vstack([moved, *screened]))
        held.append(np.tile(axis, (len(owners), 1)))
    who = np.tile(owners, len(origins))
    # These descents have no rival, since a start far above the best can still end below it.
    found = descend(race.objective.surface, race.people[who], np.vstack(origins), np.vstack(held))
    race.descend_each(who, found.positions)


def _search_staircase(
    race: _Race, who: np.ndarray, free: Sequence[Parameter], starts: int, random: Generator
) -> None:
    """Search the learning parameters at several large values of those on a log scale."""
    sharp, smooth, rugged = _roles(free)
    if not who.size or not rugged.any():
        return
    if rugged.all():  # Choice cannot become deterministic, so one more screen is enough.
        spread = np.tile(latin_hypercube(random, _screens(starts), len(free)), (len(who), 1, 1))
        race.descend(who, _spaced(race.rank(who, spread), (starts + 2) // 3, 0.1))
        return
    corner = np.select([sharp, smooth], [1.0, 0.5], race.best.positions[who])
    anchors = descend(race.objective.surface, race.people[who], corner, held=~smooth)
    # Without exploration, a few surprising choices rule the staircase out.
    plausible = smooth.any() | (anchors.loss < race.best.loss[who] + 3)
    who, exploration = who[plausible], np.minimum(anchors.positions[plausible, None], 0.6)
    if not who.size:
        return

    def loss(some: np.ndarray, points: np.ndarray) -> np.ndarray:
        return race.objective.loss(race.people[who[some]], points)

    count, descents = _screens(starts * min(rugged.sum(), 2)), (starts + 3) // 4
    generations = starts if starts >= _THOROUGH else starts // 2
    levels, owners, origins = _SHARPNESS if sharp.any() else [1], [], []
    for level, own_random in zip(levels, random.spawn(len(levels)), strict=True):
        spread = np.where(sharp, level, latin_hypercube(own_random, count, len(free)))
        spread = np.where(smooth, exploration, spread)
        points, losses = evolve(loss, spread, race.best.loss[who], rugged, generations, own_random)
        close = losses[:, 0] < race.best.loss[who] + _WORTH_A_DESCENT
        owners.append(who[close].repeat(descents))
        origins.append(_spaced(points[close], descents, 0.02).reshape(-1, len(free)))
    race.descend_each(np.concatenate(owners), np.concatenate(origins))


def _screens(starts: int) -> int:
    """A number of points that is cheap to evaluate: one `SCREEN` for every eight starts."""
    return SCREEN * -(-starts // 8)


def latin_hypercube(random: Generator, points: int, dimensions: int) -> np.ndarray:
    """Evenly spread points, a few of them on the bounds, where estimates often lie."""
    levels = np.clip(np.linspace(-0.02, 1.02, points), 0, 1)
    return random.permuted(np.tile(levels[:, None], dimensions), axis=0)


def _hops(random: Generator, centres: np.ndarray, count: int) -> np.ndarray:
    """For each parameter, `count` points that change it alone: half anywhere, half close by."""
    lines = []
    for axis in range(centres.shape[1]):
        levels = (np.arange(count // 2) + random.random()) / (count // 2)
        anywhere = np.tile(1.1 * levels - 0.05, (len(centres), 1))
        nearby = centres[:, [axis]] + 0.1 * (2 * levels - 1) ** 3
        line = np.repeat(centres[:, None], 2 * len(levels), axis=1)
        line[..., axis] = np.clip(np.hstack([anywhere, nearby]), 0, 1)
        lines.append(line)
    return np.hstack(lines)


def _spaced(ranked: np.ndarray, count: int, spacing: np.ndarray | float) -> np.ndarray:
    """The first `count` candidates that lie `spacing` apart on some axis, or the least crowded."""
    crowding, chosen = np.zeros(ranked.shape[:2]), []
    for _ in range(count):
        chosen.append(ranked[np.arange(len(ranked)), crowding.argmin(axis=1)])
        crowding += (np.abs(ranked - chosen[-1][:, None]) < spacing).all(axis=2)
    return np.stack(chosen, axis=1)
