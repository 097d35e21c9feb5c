"""What a fifth of runs failing would do to an aggregate, where the runs cannot rule that out.

When a fifth of runs fail, three runs hold no failure half of the time. Their spread then says
nothing of it, and any interval that rests on the spread alone is too high.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr

from primacy.stats.metrics import task_means

ONE_IN = 5
# A run has failed if it came less than this share of the way from its task's floor to the best run.
_FAILED_BELOW = 1 / 3


@dataclass(frozen=True)
class Failures:
    """A sample, had one run in `ONE_IN` failed on each task with too few runs to tell.

    Attributes:
        weight: The share of the sampling error to add to this: all of it once a run has failed,
            and until then the chance of seeing none fail. It is 0 where the rate is ruled out.
        sound: The scores, with each failed run given the mean of its task's other runs.
        mixed: `ONE_IN` copies of each sound score, of which one is at its task's floor.
    """

    weight: np.ndarray
    sound: np.ndarray
    mixed: np.ndarray


def possible_failures(
    scores: np.ndarray, sizes: np.ndarray, floors: np.ndarray, confidence: float
) -> Failures:
    """`floors` holds what a failed run scores on each task."""

    def by_run(values: np.ndarray) -> np.ndarray:
        return np.repeat(values, sizes, axis=-1)

    few = by_run((1 - 1 / ONE_IN) ** sizes > 1 - confidence)
    floor, best = by_run(floors), by_run(np.maximum.reduceat(scores, np.cumsum(sizes) - sizes, -1))
    failed = few & (scores - floor < _FAILED_BELOW * (best - floor))
    others = task_means(np.where(failed, 0, scores), sizes) / task_means(1.0 - failed, sizes)
    sound = np.where(failed, by_run(others), scores)
    mixed = np.repeat(sound, ONE_IN, axis=-1)
    mixed[..., ::ONE_IN] = np.where(few, floor, sound)
    chance = bdtr(failed.sum(axis=-1), few.sum(), 1 / ONE_IN) * few.any()
    weight = np.where(failed.any(axis=-1), 1, chance) * (chance > 1 - confidence)
    return Failures(weight, sound, mixed)
