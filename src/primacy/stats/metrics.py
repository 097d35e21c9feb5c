"""The aggregates of Agarwal et al. (2021), over a last axis that holds runs, task after task."""

import numpy as np

from primacy.errors import unknown_name

METRICS = ("iqm", "mean", "median", "optimality_gap")


def interquartile_mean(scores: np.ndarray) -> np.ndarray:
    """The mean of all N runs without the ⌊N/4⌋ lowest and highest.

    >>> float(interquartile_mean(np.array([9.0, 1, 2, 100, 4])))
    5.0
    """
    count = scores.shape[-1]
    return np.sort(scores)[..., count // 4 : count - count // 4].mean(axis=-1)


def task_means(scores: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return np.add.reduceat(scores, np.cumsum(sizes) - sizes, axis=-1) / sizes


def middle(values: np.ndarray) -> np.ndarray:
    """The median. On many short rows, sorting is far quicker than `np.median`."""
    count, ordered = values.shape[-1], np.sort(values)
    return (ordered[..., (count - 1) // 2] + ordered[..., count // 2]) / 2


def optimality_gap(scores: np.ndarray, target: float) -> np.ndarray:
    """The mean shortfall from `target`. Exceeding it earns nothing."""
    return target - np.minimum(scores, target).mean(axis=-1)


def metric_of(name: str, scores: np.ndarray, sizes: np.ndarray, target: float) -> np.ndarray:
    match name:
        case "iqm":
            return interquartile_mean(scores)
        case "mean":
            return task_means(scores, sizes).mean(axis=-1)
        case "median":
            return middle(task_means(scores, sizes))
        case "optimality_gap":
            return optimality_gap(scores, target)
    raise unknown_name("metric", name, METRICS)
