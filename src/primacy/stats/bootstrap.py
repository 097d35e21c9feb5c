"""The stratified bootstrap of Agarwal et al. (2021): runs are redrawn within each task.

A sample is an array whose last axis holds the runs, task after task, and `sizes` counts the runs
of each task. Tasks need not have equally many.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from primacy.errors import InputError

MAX_RESAMPLES = 1_000_000
# Resamples are made in batches that stay in the processor's cache.
_BATCH_ENTRIES = 1 << 16


@dataclass(frozen=True)
class Bootstrap:
    """Percentile intervals. A result depends on `seed` and on one agent's own scores alone."""

    resamples: int
    confidence: float = 0.95
    seed: int = 0

    def __post_init__(self) -> None:
        if not 1 <= self.resamples <= MAX_RESAMPLES:
            raise InputError(
                f"resamples must be from 1 to {MAX_RESAMPLES:,}, not {self.resamples}."
            )
        if not 0 < self.confidence < 1:
            raise InputError(f"confidence must be a share such as 0.95, not {self.confidence}.")
        if self.seed < 0:
            raise InputError(f"seed must not be negative, and it is {self.seed}.")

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

    def interval(
        self, statistic: Callable[[np.ndarray], np.ndarray], sizes: np.ndarray
    ) -> np.ndarray:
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
