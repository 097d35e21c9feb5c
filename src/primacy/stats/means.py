"""The mean of independent values, with its t interval."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit


class Mean(NamedTuple):
    estimate: float
    low: float
    high: float


def mean_interval(values: ArrayLike) -> Mean:
    """The mean and its 95% interval, which one value alone does not have.

    >>> [round(x, 2) for x in mean_interval([1, 2, 3])]
    [2.0, -0.48, 4.48]
    """
    numbers = np.asarray(values, float)
    count, mean = len(numbers), float(numbers.mean())
    spread = numbers.std(ddof=1) / np.sqrt(count) if count > 1 else np.nan
    margin = float(stdtrit(count - 1, 0.975) * spread)
    return Mean(mean, mean - margin, mean + margin)
