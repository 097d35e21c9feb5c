"""The plasticity measures, on plain arrays. Every framework's diagnostics end here."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

# Samples for activations: several times a usual layer's width, since no rank can exceed it.
BATCH_SIZE = 1_024
DORMANT_SCORE = 0.1
UPDATES_BETWEEN_DIAGNOSES = 10_000

# The fitting probe: full-batch Adam on a few samples, towards their own values plus unit noise.
PROBE_SAMPLES = 64
PROBE_STEPS = 200
PROBE_RATE = 1e-3


class Experience(NamedTuple):
    """Consecutive decisions, oldest first.

    Attributes:
        values: The agent's estimate for each action that it took.
        rewards: What followed, with any bonus that the estimates are trained to include.
        terminal: No value follows this step.
        over: The episode ends here, for any reason.
    """

    values: Any
    rewards: Any
    terminal: Any
    over: Any


def unit_scores(activity: Any) -> Any:
    """Each unit's mean |h| over its layer's mean (Sokar et al. 2023), in NumPy or JAX."""
    return activity / (activity.mean() + 1e-9)


def dormant_share(activities: Sequence[np.ndarray]) -> float:
    """The share of all units that score at most 0.1, from each layer's mean |h| by unit.

    >>> dormant_share([np.array([0.0, 0.09, 1.0, 2.91]), np.array([5.0])])
    0.4
    """
    if not activities or not all(np.isfinite(layer).all() for layer in activities):
        return math.nan
    return float(np.mean(np.concatenate([unit_scores(a) <= DORMANT_SCORE for a in activities])))


def feature_rank(features: np.ndarray) -> float:
    """How many singular values of (samples, units) make up 99% of their sum: the srank.

    >>> feature_rank(np.diag([60.0, 39.5, 0.5]))
    2.0
    """
    if not features.size or not np.isfinite(features).all():
        return math.nan
    running = np.cumsum(np.linalg.svd(features.astype(np.float64), compute_uv=False))
    return float(np.searchsorted(running, 0.99 * running[-1]) + (running[-1] > 0))


def norm(arrays: Iterable[Any]) -> float:
    """The Euclidean norm of all entries together; NaN if there are none."""
    squares = [np.square(np.asarray(array, np.float64)).sum() for array in arrays]
    return math.sqrt(sum(squares)) if squares else math.nan


def probe_samples(batch: Any) -> Any:
    """Samples from all over an array, which may be in order of time."""
    return batch[:: max(1, len(batch) // PROBE_SAMPLES)][:PROBE_SAMPLES]


def probe_noise(shape: tuple[int, ...], seed: int) -> np.ndarray:
    """Noise of mean square 1, so that a probe's loss is the share left unfitted."""
    noise = np.random.default_rng(seed).standard_normal(shape)
    return (noise / np.sqrt(np.mean(noise**2))).astype(np.float32)


def value_bias(experience: Experience, discount: float) -> tuple[float, float]:
    """The mean estimate, and how far it exceeds the discounted return that followed.

    Where an episode is cut short, its last estimate stands in for the rest. That hides a share
    γ^k of the bias k steps earlier, so the errors are divided by the share that shows.

    >>> value_bias(Experience([3.0, 3.0], [1.0, 1.0], [False, True], [False, True]), 0.5)
    (3.0, 1.75)
    """
    values, rewards, terminal, over = (np.asarray(x, np.float64).tolist() for x in experience)
    errors = shown = observed = hidden = 0.0
    for t in reversed(range(len(values))):
        if terminal[t]:
            observed, hidden = rewards[t], 0.0
        elif over[t] or t == len(values) - 1:
            observed, hidden = values[t], 1.0
        else:
            observed, hidden = rewards[t] + discount * observed, discount * hidden
        errors += values[t] - observed
        shown += 1 - hidden
    return float(np.mean(values)), errors / shown if shown else math.nan
