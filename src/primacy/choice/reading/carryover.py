"""Whether choices carry across blocks, so that learning does not start afresh in each."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from primacy.choice.reading.labels import groups_of
from primacy.choice.trials import Trials

# A block's late choices, counted back from its last. That one is left out, since a finger may
# stay on its key where nothing else carries over.
_LAGS = np.array([1, 2, 3])
_LEAST_BORDERS = 6
_LEAST_SHARE = 2 / 3  # Of the way from the agreement otherwise to that within a block.
_LEVEL = 0.05  # A needless question costs a flag, and a missed one the fit.


@dataclass(frozen=True)
class Carryover:
    """How often a choice agrees with the late choices of a block.

    `across` is for the first choice of the next block, `within` for the choice as far behind them
    in their own block, and `otherwise` for first choices that they cannot have led to.
    """

    across: float
    within: float
    otherwise: float


def carryover(trials: Trials, offer: np.ndarray) -> Carryover | None:
    """The evidence, if choices plainly agree across a border nearly as well as within a block.

    A stream is one person's trials in one context, with one `offer`. A taste for an option shows
    in every block, so agreement across a border is compared with two others: that with the
    stream's other blocks, which finds reversals, and that of the stream's very first choice, which
    finds a preference that was learned once and kept.
    """
    stream = groups_of(trials.frame["participant"], trials.context_codes, offer)
    rows = np.flatnonzero(trials.choice_codes >= 0)
    rows = rows[np.argsort(stream[rows], kind="stable")]
    stream, choice, free = stream[rows], trials.choice_codes[rows], trials.scored[rows]
    first = np.flatnonzero(np.diff(groups_of(stream, trials.block_codes[rows]), prepend=-1))
    last = np.append(first[1:], len(rows)) - 1
    usable = (last - first > _LAGS.max() + 1) & free[first] & free[last]
    first, last = first[usable], last[usable]
    stream, opening = stream[first], choice[first]
    late = choice[last[:, None] - _LAGS]
    later = np.flatnonzero(stream[1:] == stream[:-1]) + 1
    if len(later) < _LEAST_BORDERS:
        return None
    within = float((choice[last[:, None] - _LAGS - 1] == choice[last, None]).mean())
    across = (late[later - 1] == opening[later, None]).mean(axis=1)
    own = (late == opening[:, None]).mean(axis=1)
    blocks = np.bincount(stream)[stream]
    anywhere = _matches(stream, opening, late) / len(_LAGS)
    starts = np.setdiff1d(later - 1, later)
    comparisons = [
        (across, (anywhere[later] - across) / (blocks[later] - 1)),
        (
            pd.Series(across).groupby(stream[later]).mean().to_numpy(),
            (anywhere[starts] - own[starts]) / (blocks[starts] - 1),
        ),
    ]
    for agreement, otherwise in comparisons:
        room = within - otherwise.mean()
        if _exceeds(agreement - otherwise, max(_LEAST_SHARE * room, 0.1)):
            return Carryover(agreement.mean(), within, otherwise.mean())
    return None


def _matches(stream: np.ndarray, opening: np.ndarray, late: np.ndarray) -> np.ndarray:
    """For each block, how many late choices of its whole stream equal its first."""
    options = max(opening.max(), late.max()) + 1
    counts = pd.Series((stream[:, None] * options + late).ravel()).value_counts()
    return counts.reindex(stream * options + opening, fill_value=0).to_numpy()


def _exceeds(gaps: np.ndarray, least: float) -> bool:
    """Whether their mean is at least `least`, and beyond chance by a one-sided t test."""
    if len(gaps) < _LEAST_BORDERS or gaps.mean() < least:
        return False
    # A few choices often agree perfectly by luck, so their spread has a floor.
    error = np.sqrt((gaps.var(ddof=1) + 1 / len(gaps)) / len(gaps))
    return bool(special.stdtr(len(gaps) - 1, -gaps.mean() / error) < _LEVEL)
