"""The contrast between blocks that saw a high outcome and blocks that saw a low one."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from primacy.choice.measures.intervals import Estimate, mean_over, t_test
from primacy.choice.measures.offers import DesignError


@dataclass(frozen=True, kw_only=True)
class Contrast:
    """The share of risky choices after a high outcome, against that after a low one.

    A cell is the mean over the blocks with one problem and one outcome, and cells weigh equally.
    `standard_error`, `low` and `high` (95%) belong to `difference` and, like the two other
    errors, respect participants and problems as clusters. From `t` on, the fields are the
    unpaired pooled-variance test over cells that Shteingart et al. (2013) used.

    With ten problems or more, an interval is clustered by both, and speaks of new people and new
    problems. With fewer, it speaks only of those problems. A single participant's blocks are the
    clusters. Unequal cells lower the degrees of freedom, and with under three effective clusters
    there is no interval. Other measures' shares of choices get the exact binomial interval at the
    sample size that their clusters are worth.
    """

    after_low: float
    after_high: float
    difference: float
    standard_error: float
    low: float
    high: float
    after_low_standard_error: float
    after_high_standard_error: float
    problems: int
    cells_after_low: int
    cells_after_high: int
    blocks: int
    t: float
    df: int
    p: float
    t_low: float
    t_high: float
    hedges_g: float


def paired(units: pd.DataFrame) -> pd.DataFrame:
    """The blocks of those gambles that have both cells."""
    gamble, high = units["gamble"].to_numpy(), units["high"].to_numpy()
    return units[np.isin(gamble, np.intersect1d(gamble[high], gamble[~high]))]


def contrast(units: pd.DataFrame) -> Contrast:
    """Contrast `rate` by `high`. `units` has one row a history, with its gamble and clusters."""
    low, high = _by_outcome(units)
    after_low, after_high = _mean(low), _mean(high)
    low_cells, high_cells = _cell_means(low), _cell_means(high)
    gap = difference(units)
    return Contrast(
        after_low=after_low.value,
        after_high=after_high.value,
        difference=gap.value,
        **gap.interval()._asdict(),
        after_low_standard_error=after_low.interval().standard_error,
        after_high_standard_error=after_high.interval().standard_error,
        problems=units["problem"].nunique(),
        cells_after_low=len(low_cells),
        cells_after_high=len(high_cells),
        blocks=units["block"].nunique(),
        **t_test(high_cells, low_cells)._asdict(),
    )


def difference(units: pd.DataFrame) -> Estimate:
    """After high minus after low. What a gamble's two cells share is no part of its error."""
    low, high = _by_outcome(units)
    gap = _mean(high) - _mean(low)
    gamble = np.concatenate([high["gamble"], low["gamble"]])
    if not np.array_equal(np.unique(low["gamble"]), np.unique(high["gamble"])):
        return gap
    size = np.abs(gap.weights)
    shared = np.bincount(gamble, size * gap.residuals)[gamble] / np.bincount(gamble, size)[gamble]
    return replace(gap, residuals=gap.residuals - shared)


def _by_outcome(units: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    high = units["high"].to_numpy()
    if high.all() or not high.any():
        raise DesignError(
            "No problem was played both after a high and after a low outcome. Outcomes are "
            "compared within a problem, so each problem needs several blocks or participants."
        )
    return units[~high], units[high]


def _mean(units: pd.DataFrame) -> Estimate:
    return mean_over(units, units["rate"], units["gamble"])


def _cell_means(units: pd.DataFrame) -> NDArray[np.float64]:
    cell = pd.factorize(units["gamble"].to_numpy())[0]
    return np.bincount(cell, units["rate"]) / np.bincount(cell)
