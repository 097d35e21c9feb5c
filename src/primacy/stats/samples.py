"""One agent's scores as arrays, which is how the intervals take them."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Sample:
    """Runs on one or more tasks.

    Attributes:
        scores: Runs lie along the last axis, task after task. Other axes hold separate samples.
        sizes: How many runs each task has.
        floors: What a failed run scores on each task.
        limits: The lowest and the highest score that there can be.
    """

    scores: np.ndarray
    sizes: np.ndarray
    floors: np.ndarray
    limits: tuple[float, float] = (-np.inf, np.inf)
