"""A schedule estimated from the payoffs that people saw: the simplest that their rewards allow."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from primacy.choice.tasks.design import own_columns
from primacy.choice.tasks.misfit import Misfit, Seen, combined
from primacy.choice.tasks.payoffs import Payoffs
from primacy.choice.tasks.versions import guess_versions


class Pooling(NamedTuple):
    """Rows that share their payoff distributions, at all times or only on the same trial."""

    groups: np.ndarray
    phrase: str
    by_trial: bool = False


class Estimate(NamedTuple):
    """The distributions, and the one behind each row and option.

    Attributes:
        phrase: Where each one's payoffs were seen.
        residual: How far each seen payoff lay from its mean.
    """

    payoffs: Payoffs
    distribution: np.ndarray
    phrase: str
    by_trial: bool
    residual: np.ndarray
    misfit: Misfit


def estimate(seen: Seen, kinds: np.ndarray) -> Estimate:
    """Pool payoffs as widely as the check allows, or else return the widest with its misfit.

    `kinds` tells, by row and option, which pay alike within a pool: usually the option itself.
    """
    kind = kinds[seen.row, seen.option]
    poolings = _poolings(seen, kind)
    widest = next(poolings)
    residual, sizes = _residuals(seen, kind, widest)
    variance = float(np.mean(residual**2))
    chosen, misfit = widest, seen.misfit(residual, variance, sizes)
    if misfit.is_suspicious:
        for pooling in poolings:
            left, sizes = _residuals(seen, kind, pooling)
            if pooling.by_trial and np.mean(left**2) >= variance:
                continue  # It predicts worse, so it would replay more noise than schedule.
            smaller = seen.misfit(left, variance, sizes)
            mostly_gone = smaller.share < misfit.share / 2 and not smaller.is_suspicious
            if smaller.is_small or mostly_gone:
                chosen, residual, misfit = pooling, left, smaller
                break
    payoffs, distribution = _resampling(seen, kinds, chosen)
    # What was never seen in its pool draws from a wider one.
    everywhere = Pooling(np.zeros(len(kinds), int), "")
    for wider in (kinds, widest), (kinds, everywhere), (0 * kinds, everywhere):
        if (unseen := distribution < 0).any():
            more, fallback = _resampling(seen, *wider)
            found = unseen & (fallback >= 0)
            distribution = np.where(found, fallback + len(payoffs.first), distribution)
            payoffs = payoffs.joined(more)
    when = " on the nearest trial (they drift)" if chosen.by_trial else ""
    return Estimate(payoffs, distribution, chosen.phrase + when, chosen.by_trial, residual, misfit)


def _poolings(seen: Seen, kind: np.ndarray) -> Iterator[Pooling]:
    """By the columns, from the widest to each block alone, and then by guessed versions."""
    trials, frame, units = seen.trials, seen.trials.frame, seen.units
    count = units.max() + 1
    groups, alike = np.zeros(len(frame), int), []
    if "problem" in frame:
        groups, alike = pd.factorize(frame["problem"])[0], ["problem"]
    bases = [(groups, alike)]
    if trials.contexts:
        # A context that few blocks share, such as a picture's file name, pools nothing.
        by_context = combined(groups, trials.context_codes), [*alike, "context"]
        bases = [by_context, *bases] if len(trials.contexts) <= count / 2 else [*bases, by_context]
    for groups, alike in bases:
        phrase = f"in the same {' and '.join(alike)}" if alike else "in any block"
        yield from (Pooling(groups, phrase, by_trial) for by_trial in (False, True))
    for name, codes in _labels_of_units(seen):
        for groups, alike in reversed(bases):
            phrase = f"with the same {' and '.join([*alike, f'value of {name!r}'])}"
            pooled = combined(groups, codes)
            yield from (Pooling(pooled, phrase, by_trial) for by_trial in (False, True))
    yield Pooling(units, "in the same block" + " and context" * bool(trials.contexts))
    groups, blocks = bases[0][0], trials.block_codes
    cell = combined(combined(groups[seen.row], kind), frame["trial"].to_numpy()[seen.row])
    for version in guess_versions(blocks[seen.row], cell, seen.payoff, blocks[-1] + 1):
        phrase = f"in the same one of {len(set(version))} versions, which the rewards reveal,"
        yield Pooling(combined(groups, version[blocks]), phrase, by_trial=True)


def _labels_of_units(seen: Seen) -> list[tuple[str, np.ndarray]]:
    """The columns that sort whole units into a few groups, the coarsest first."""
    frame, found = seen.trials.frame, []
    first_rows = np.unique(seen.units, return_index=True)[1]
    for name in [*frame.columns.intersection(["condition", "block"]), *own_columns(seen.trials)]:
        codes, labels = pd.factorize(frame[name], use_na_sentinel=False)
        if (
            1 < len(labels) <= len(first_rows) / 2
            and (codes[first_rows][seen.units] == codes).all()
        ):
            found.append((name, codes))
    return sorted(found, key=lambda each: each[1].max())


def _residuals(seen: Seen, kind: np.ndarray, pooling: Pooling) -> tuple[np.ndarray, Any]:
    """Each payoff less its pool's mean, and how many payoffs that mean rests on.

    A pool for one trial is small, so its mean leaves the payoff itself out.
    """
    cell = combined(pooling.groups[seen.row], kind)
    size = np.bincount(cell)[cell]
    mean = np.bincount(cell, seen.payoff)[cell] / size
    if not pooling.by_trial:
        return _rounded(seen.payoff, mean), size
    trial = seen.trials.frame["trial"].to_numpy()[seen.row]
    return _rounded(seen.payoff, mean_of_others(combined(cell, trial), seen.payoff, mean)), np.inf


def mean_of_others(cell: np.ndarray, payoff: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    """For each payoff, the mean of the others in its cell, or `otherwise` where there are none."""
    others = np.bincount(cell)[cell] - 1
    mean = (np.bincount(cell, payoff)[cell] - payoff) / others.clip(1)
    return np.where(others > 0, mean, otherwise)


def _rounded(payoff: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """The difference, without the rounding error that a sure payoff would repeat every time."""
    return np.where(np.isclose(payoff, mean, rtol=1e-9, atol=0), 0, payoff - mean)


def _resampling(seen: Seen, kinds: np.ndarray, pooling: Pooling) -> tuple[Payoffs, np.ndarray]:
    """A distribution for each pool and kind, and -1 for the rows and options with none."""
    time = seen.trials.frame["trial"].to_numpy() * pooling.by_trial
    # Pools are spaced so that the nearest key is always one of the same pool, if any is.
    span = 4 * (int(time.max()) + 1)
    keys = (pooling.groups[:, None] * (kinds.max() + 1) + kinds) * span + time[:, None]
    own_keys = keys[seen.row, seen.option]
    known, count = np.unique(own_keys, return_counts=True)
    nearest = np.searchsorted((known[1:] + known[:-1]) / 2, keys)
    payoffs = Payoffs.resampling(seen.payoff[own_keys.argsort(kind="stable")], count)
    return payoffs, np.where(known[nearest] // span == keys // span, nearest, -1)
