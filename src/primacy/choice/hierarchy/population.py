"""The group level: how people's coefficients are distributed, and the priors on that."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import block_diag

from primacy.choice.hierarchy.design import Design, Terms
from primacy.choice.hierarchy.priors import Prior

# A half-t prior with this many degrees of freedom is a half-normal one, to seven digits.
_NORMAL_DF = 1e9


class Population(NamedTuple):
    """A *group vector* holds all K fixed coefficients, and then the logarithms of all S spreads.

    Attributes:
        means: (K, D, participants). It takes fixed coefficients to the means of people's D own.
        spread_of: For each of those D, its spread.
        centre, scale: Of the normal prior on each fixed coefficient.
        spread_scale, spread_df: Of the half-t prior on each spread.
    """

    means: Any
    spread_of: Any
    centre: Any
    scale: Any
    spread_scale: Any
    spread_df: Any

    @classmethod
    def of(cls, design: Design, priors: Mapping[str, Prior]) -> "Population":
        normals, half_ts, spread_of = [], [], []
        for name, terms in design.terms.items():
            prior, names = priors[name], spread_names(terms)
            normals += [(prior.centre, prior.scale)]
            normals += [(0, prior.effect)] * (terms.fixed.shape[1] - 1)
            spread_of += [len(half_ts) + names.index(each) for each in terms.random_names]
            half_ts += [(prior.spread, min(prior.spread_df, _NORMAL_DF))] * len(names)
        ends = np.cumsum(np.bincount(design.participant_of_cell))
        means = [
            block_diag(*(_own_means(terms, cells) for terms in design.terms.values()))
            for cells in np.split(np.arange(ends[-1]), ends[:-1])
        ]
        priors_by_row = *np.array(normals, float).T, *np.array(half_ts, float).T
        return cls(np.ascontiguousarray(np.array(means).T), np.array(spread_of), *priors_by_row)

    def mean_and_spread(self, group: Any) -> tuple[Any, Any]:
        """Of people's coefficients, as (..., D, participants) and (..., D, 1)."""
        count, xp = len(self.centre), group.__array_namespace__()
        spreads = xp.exp(group[..., count:])[..., self.spread_of, None]
        return xp.tensordot(group[..., :count], self.means, axes=1), spreads

    def log_prior(self, group: Any) -> Any:
        """The density of a group vector, up to a constant."""
        xp = group.__array_namespace__()
        fixed, log_spreads = group[: len(self.centre)], group[len(self.centre) :]
        ratio = (xp.exp(log_spreads) / self.spread_scale) ** 2 / self.spread_df
        half_t = log_spreads - (self.spread_df + 1) / 2 * xp.log1p(ratio)
        return half_t.sum() - (((fixed - self.centre) / self.scale) ** 2).sum() / 2


def spread_names(terms: Terms) -> list[str]:
    return list(dict.fromkeys(terms.random_names))


def _own_means(terms: Terms, cells: np.ndarray) -> np.ndarray:
    """(R, K): one person's fixed columns, written in their random ones."""
    return np.linalg.lstsq(terms.random[cells], terms.fixed[cells], rcond=1e-9)[0]
