"""The two ways to put an interval on a statistic of runs.

`Student` is the default. `Percentile` is rliable's, which published numbers use, and which is too
narrow with few runs. Each method returns the estimate, the low bound and the high bound along a
first axis. The bounds are NaN where there is too little to go on.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, Protocol, TypeAlias

import numpy as np

from primacy.errors import InputError, unknown_name
from primacy.stats.bootstrap import MAX_RESAMPLES, Percentile
from primacy.stats.failures import ONE_IN, possible_failures
from primacy.stats.metrics import metric_of
from primacy.stats.samples import Sample
from primacy.stats.shares import share_interval, winning_interval
from primacy.stats.student import margins, task_variances

IntervalName: TypeAlias = Literal["student", "percentile"]

INTERVAL = ["estimate", "low", "high"]


def named(interval: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip(INTERVAL, interval, strict=True))


class Intervals(Protocol):
    needs_floor: ClassVar[bool]

    def metric(self, name: str, sample: Sample, target: float) -> np.ndarray:
        """One of `METRICS`."""

    def share_above(self, sample: Sample, thresholds: np.ndarray) -> np.ndarray:
        """The share of runs above each of the sorted thresholds."""

    def chance_of_winning(
        self, ours: Sequence[np.ndarray], theirs: Sequence[np.ndarray]
    ) -> np.ndarray:
        """From each side's sorted scores on each task."""


def intervals_named(name: str, resamples: int, confidence: float, seed: int) -> Intervals:
    if not 1 <= resamples <= MAX_RESAMPLES:
        raise InputError(f"resamples must be from 1 to {MAX_RESAMPLES:,}, not {resamples}.")
    if seed < 0:
        raise InputError(f"seed must not be negative, and it is {seed}.")
    methods: dict[str, Intervals] = {
        "student": Student(confidence),
        "percentile": Percentile(resamples, confidence, seed),
    }
    if name not in methods:
        raise unknown_name("interval", name, methods)
    return methods[name]


@dataclass(frozen=True)
class Student:
    """Intervals from Student's t that allow for failed runs, and binomial ones for shares."""

    needs_floor: ClassVar[bool] = True
    confidence: float = 0.95

    def __post_init__(self) -> None:
        if not 0 < self.confidence < 1:
            raise InputError(f"confidence must be a share such as 0.95, not {self.confidence}.")

    @property
    def level(self) -> float:
        return (1 + self.confidence) / 2

    def metric(self, name: str, sample: Sample, target: float) -> np.ndarray:
        scores, sizes = sample.scores, sample.sizes
        estimate = metric_of(name, scores, sizes, target)
        if sizes.min() < 2:
            return _without_bounds(estimate)
        below, above = margins(name, scores, sizes, target, self.level)
        worst = self._with_failures(name, sample, target)
        if name == "optimality_gap":
            bounds = [estimate - below, np.fmax(estimate + above, worst)]
            limits = (0.0, max(target - sample.limits[0], 0))
        else:
            bounds, limits = [np.fmin(estimate - below, worst), estimate + above], sample.limits
        return _where_spread(scores, sizes, estimate, *np.clip(bounds, *limits))

    def difference(self, ours: Sample, theirs: Sample) -> np.ndarray:
        """Of the means, for runs that are paired in order."""
        gains, sizes = ours.scores - theirs.scores, ours.sizes
        estimate = metric_of("mean", gains, sizes, np.nan)
        if sizes.min() < 2:
            return _without_bounds(estimate)
        margin, _ = margins("mean", gains, sizes, np.nan, self.level)
        below, above = (np.fmax(margin, self._drop(side, margin)) for side in (ours, theirs))
        return _where_spread(gains, sizes, estimate, estimate - below, estimate + above)

    def share_above(self, sample: Sample, thresholds: np.ndarray) -> np.ndarray:
        above = sample.scores[..., None, :] > thresholds[:, None]
        if sample.sizes.min() < 2:
            return _without_bounds(above.mean(axis=-1))
        return share_interval(above, sample.sizes, self.level)

    def chance_of_winning(
        self, ours: Sequence[np.ndarray], theirs: Sequence[np.ndarray]
    ) -> np.ndarray:
        if min(map(len, [*ours, *theirs])) < 2:
            wins = [np.sign(x[:, None] - y).mean() for x, y in zip(ours, theirs, strict=True)]
            return _without_bounds(np.asarray((1 + np.mean(wins)) / 2))
        return winning_interval(ours, theirs, self.level)

    def _with_failures(self, name: str, sample: Sample, target: float) -> np.ndarray:
        """The bound on the worse side if a fifth of runs fail, or NaN where they do not."""
        sizes = sample.sizes
        failures = possible_failures(sample.scores, sizes, sample.floors, self.confidence)
        if not failures.weight.any():
            return failures.weight * np.nan
        below, above = margins(name, failures.sound, sizes, target, self.level)
        worse = above if name == "optimality_gap" else -below
        bound = metric_of(name, failures.mixed, ONE_IN * sizes, target) + failures.weight * worse
        return np.where(failures.weight > 0, bound, np.nan)

    def _drop(self, sample: Sample, margin: np.ndarray) -> np.ndarray:
        """How far a difference could move through one side's failures, with its own `margin`."""
        sizes = sample.sizes
        failures = possible_failures(sample.scores, sizes, sample.floors, self.confidence)
        seen = metric_of("mean", sample.scores, sizes, np.nan)
        drop = seen - metric_of("mean", failures.mixed, ONE_IN * sizes, np.nan)
        return np.where((failures.weight > 0) & (drop > 0), drop + failures.weight * margin, np.nan)


def _without_bounds(estimate: np.ndarray) -> np.ndarray:
    return np.stack([estimate, estimate * np.nan, estimate * np.nan])


def _where_spread(scores: np.ndarray, sizes: np.ndarray, *interval: np.ndarray) -> np.ndarray:
    """Runs that all score alike say nothing of how others would differ."""
    varied = task_variances(scores, sizes).any(axis=-1)
    return np.where(varied, np.stack(interval), _without_bounds(interval[0]))
