"""The stratified bootstrap of Agarwal et al. (2021): runs are redrawn within each task.

A sample is an array whose last axis holds the runs, task after task, and `sizes` counts the runs
of each task. Tasks need not have equally many.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from primacy.stats.metrics import metric_of, task_means
from primacy.stats.samples import Sample

Statistic = Callable[[np.ndarray], np.ndarray]

MAX_RESAMPLES = 1_000_000
# Resamples are made in batches that stay in the processor's cache.
_BATCH_ENTRIES = 1 << 16


@dataclass(frozen=True)
class Percentile:
    """rliable's intervals. A result depends on `seed` and on one agent's own scores alone."""

    needs_floor: ClassVar[bool] = False
    resamples: int
    confidence: float = 0.95
    seed: int = 0

    def metric(self, name: str, sample: Sample, target: float) -> np.ndarray:
        rows, sizes = sample.scores.reshape(-1, sample.sizes.sum()), sample.sizes

        def statistic(drawn: np.ndarray) -> np.ndarray:
            return np.stack([metric_of(name, row.take(drawn), sizes, target) for row in rows], -1)

        return self._interval(statistic, sizes).reshape(3, *sample.scores.shape[:-1])

    def share_above(self, sample: Sample, thresholds: np.ndarray) -> np.ndarray:
        return self._interval(_share_above(sample.scores, thresholds), sample.sizes)

    def chance_of_winning(
        self, ours: Sequence[np.ndarray], theirs: Sequence[np.ndarray]
    ) -> np.ndarray:
        sizes = np.array([len(runs) for runs in [*ours, *theirs]])
        return self._interval(_chance_of_winning(ours, theirs), sizes)

    def positions(self, sizes: np.ndarray) -> Iterator[np.ndarray]:
        """Batches of resamples, each row holding the positions of the runs drawn."""
        generator = np.random.default_rng(self.seed)
        first = np.repeat(np.cumsum(sizes) - sizes, sizes)
        count = np.repeat(sizes, sizes).astype(float)
        batch = max(1, _BATCH_ENTRIES // len(first))
        for done in range(0, self.resamples, batch):
            # Scaling uniform draws is several times faster than integers with varying bounds.
            draws = generator.random((min(batch, self.resamples - done), len(first)))
            draws *= count
            drawn = draws.astype(np.intp)
            drawn += first
            yield drawn

    def _interval(self, statistic: Statistic, sizes: np.ndarray) -> np.ndarray:
        """Rows of estimate, low and high. `statistic` gives a row for each row of positions.

        With one run a task nothing varies, so the bounds are NaN and not a false certainty.
        """
        estimate = statistic(np.arange(sizes.sum())[None])[0]
        if sizes.max() == 1:
            return np.stack([estimate, estimate * np.nan, estimate * np.nan])
        resampled = np.concatenate([statistic(drawn) for drawn in self.positions(sizes)])
        tail = (1 - self.confidence) / 2
        return np.stack([estimate, *np.quantile(resampled, [tail, 1 - tail], axis=0)])


def tally(positions: np.ndarray, length: int) -> np.ndarray:
    """How often each of `length` positions occurs in each row.

    >>> tally(np.array([[0, 0, 2]]), 3).tolist()
    [[2, 0, 1]]
    """
    rows = len(positions)
    spread = positions + length * np.arange(rows)[:, None]
    return np.bincount(spread.ravel(), minlength=rows * length).reshape(rows, length)


def _share_above(values: np.ndarray, levels: np.ndarray) -> Statistic:
    levels_passed = np.searchsorted(levels, values)

    def statistic(drawn: np.ndarray) -> np.ndarray:
        not_above = tally(levels_passed[drawn], len(levels) + 1).cumsum(axis=1)[:, :-1]
        return 1 - not_above / len(values)

    return statistic


def _chance_of_winning(ours: Sequence[np.ndarray], theirs: Sequence[np.ndarray]) -> Statistic:
    """Mann and Whitney's U over each task's sorted scores. Our runs come first in a resample."""
    our_sizes, their_sizes = (np.array([len(runs) for runs in side]) for side in (ours, theirs))
    split, starts = our_sizes.sum(), np.repeat(np.cumsum(their_sizes) - their_sizes, our_sizes)
    below, up_to = (
        starts
        + np.concatenate([t.searchsorted(o, side) for o, t in zip(ours, theirs, strict=True)])
        for side in ("left", "right")
    )

    def statistic(drawn: np.ndarray) -> np.ndarray:
        counts = tally(drawn, drawn.shape[1])
        before = np.pad(counts[:, split:].cumsum(axis=1), ((0, 0), (1, 0)))
        beaten = (before[:, below] + before[:, up_to]) / 2 - starts
        return (task_means(counts[:, :split] * beaten, our_sizes) / their_sizes).mean(axis=1)

    return statistic
