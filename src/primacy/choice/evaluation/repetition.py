"""Analysing one simulated experiment after another, in a way that survives an interruption."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betaincinv

from primacy.choice.trials import Trials
from primacy.files import atomic_write


def analyse_each(
    experiment: Callable[[int], Trials],
    analysis: Callable[[Trials], Sequence[float]],
    count: int,
    name: str,
    checkpoints: str | Path | None,
    advance: Callable[[float], None],
) -> np.ndarray:
    """The numbers that `analysis` gives, with a row for each of `count` experiments.

    Simulating is quick and analysing is slow, so a result is stored under a digest of its trials.
    `name` must identify the analysis.
    """
    results = []
    for number in range(count):
        trials = experiment(number)
        path = Path(checkpoints, f"{name}-{_digest(trials)}.npy") if checkpoints else None
        if path and path.exists():
            results.append(np.load(path))
        else:
            results.append(np.array(analysis(trials), float))
            if path:
                path.parent.mkdir(parents=True, exist_ok=True)
                with atomic_write(path) as file:
                    np.save(file, results[-1])
        advance(1)
    return np.array(results)


def exact_interval(events: ArrayLike) -> tuple[float, float, float]:
    """The share of true events, and its 95% interval (Clopper and Pearson).

    >>> np.round(exact_interval([True] * 5 + [False] * 95), 3).tolist()
    [0.05, 0.016, 0.113]
    """
    hits = int(np.count_nonzero(events))
    misses = np.size(events) - hits
    low = betaincinv(hits, misses + 1, 0.025) if hits else 0.0
    high = betaincinv(hits + 1, misses, 0.975) if misses else 1.0
    return hits / (hits + misses), float(low), float(high)


def _digest(trials: Trials) -> str:
    rows = pd.util.hash_pandas_object(trials.frame, index=False).to_numpy()
    return hashlib.sha256(rows.tobytes()).hexdigest()[:32]
