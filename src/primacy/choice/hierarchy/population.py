"""The group level: how people's coefficients are distributed, and the priors on that.

Patients often vary more than controls. With one spread for both, a small, variable group would
seem to differ too often. So each spread may differ between the levels of the between-person
factors in its parameter's own formula.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import block_diag, helmert

from primacy.choice.hierarchy.design import Design, Terms
from primacy.choice.hierarchy.priors import Prior

# A half-t prior with this many degrees of freedom is a half-normal one, to seven digits.
_NORMAL_DF = 1e9


class Ratio(NamedTuple):
    """One spread's contrasts between a factor's levels, on a log scale.

    Attributes:
        columns: (levels, levels - 1). Any two levels are one unit apart.
    """

    parameter: str
    source: str
    variable: str
    columns: np.ndarray


class Population(NamedTuple):
    """A *group vector* holds K fixed coefficients, the logarithms of S spreads, and G contrasts.

    Attributes:
        means: (K, D, participants). It takes fixed coefficients to the means of people's D own.
        spread_of: For each of those D, its spread.
        contrasts: (G, D, participants). It takes the contrasts to changes of the log spreads.
        centre, scale: Of the normal prior on each fixed coefficient.
        spread_scale, spread_df: Of the half-t prior on each spread.
        contrast_scale: Of the normal prior on each contrast.
    """

    means: Any
    spread_of: Any
    contrasts: Any
    centre: Any
    scale: Any
    spread_scale: Any
    spread_df: Any
    contrast_scale: Any

    @classmethod
    def of(cls, design: Design, priors: Mapping[str, Prior]) -> "Population":
        normals: list[tuple[float, float]] = []
        for name, terms in design.terms.items():
            normals += [(priors[name].centre, priors[name].scale)]
            normals += [(0, priors[name].effect)] * (terms.fixed.shape[1] - 1)
        sources = [(n, each) for n, terms in design.terms.items() for each in terms.random_names]
        spreads = [*dict.fromkeys(sources)]
        half_ts = [(priors[n].spread, min(priors[n].spread_df, _NORMAL_DF)) for n, _ in spreads]
        ends = np.cumsum(np.bincount(design.participant_of_cell))
        means = [
            block_diag(*(_own_means(terms, cells) for terms in design.terms.values()))
            for cells in np.split(np.arange(ends[-1]), ends[:-1])
        ]
        contrasts, scales = [], []
        for parameter, source, variable, columns in ratios(design, priors):
            level = [
                *map(design.variables[variable].levels.index, design.cells[variable][ends - 1])
            ]
            applies = [each == (parameter, source) for each in sources]
            contrasts += [np.outer(applies, column[level]) for column in columns.T]
            scales += [priors[parameter].spread_ratio] * columns.shape[1]
        centre, scale = np.array(normals, float).T
        spread_scale, spread_df = np.array(half_ts, float).T
        return cls(
            np.ascontiguousarray(np.array(means).T),
            np.array([*map(spreads.index, sources)]),
            np.reshape(contrasts, (len(scales), len(sources), len(ends))),
            centre,
            scale,
            spread_scale,
            spread_df,
            np.array(scales, float),
        )

    def parts(self, group: Any) -> tuple[Any, Any, Any]:
        """The fixed coefficients, the log spreads and the contrasts."""
        first, second = len(self.centre), len(self.centre) + len(self.spread_scale)
        return group[..., :first], group[..., first:second], group[..., second:]

    def mean_and_spread(self, group: Any) -> tuple[Any, Any]:
        """Of people's coefficients, each as (..., D, participants)."""
        (fixed, log_spreads, contrasts), xp = self.parts(group), group.__array_namespace__()
        changes = xp.tensordot(contrasts, self.contrasts, axes=1)
        spreads = xp.exp(log_spreads[..., self.spread_of, None] + changes)
        return xp.tensordot(fixed, self.means, axes=1), spreads

    def log_prior(self, group: Any) -> Any:
        """The density of a group vector, up to a constant."""
        (fixed, log_spreads, contrasts), xp = self.parts(group), group.__array_namespace__()
        size = (xp.exp(log_spreads) / self.spread_scale) ** 2 / self.spread_df
        half_t = log_spreads - (self.spread_df + 1) / 2 * xp.log1p(size)
        scores = xp.concat([(fixed - self.centre) / self.scale, contrasts / self.contrast_scale])
        return half_t.sum() - (scores**2).sum() / 2


def spread_names(terms: Terms) -> list[str]:
    return list(dict.fromkeys(terms.random_names))


def ratios(design: Design, priors: Mapping[str, Prior]) -> Iterator[Ratio]:
    """In the order of the group vector's contrasts."""
    for parameter, terms in design.terms.items():
        if not (terms.formula and priors[parameter].spread_ratio):
            continue
        for name in dict.fromkeys(name for term in terms.coding.terms for name, _ in term):
            variable = design.variables[name]
            if variable.levels and not variable.within:
                columns = helmert(len(variable.levels)).T / np.sqrt(2)
                yield from (Ratio(parameter, each, name, columns) for each in spread_names(terms))


def _own_means(terms: Terms, cells: np.ndarray) -> np.ndarray:
    """(R, K): one person's fixed columns, written in their random ones."""
    return np.linalg.lstsq(terms.random[cells], terms.fixed[cells], rcond=1e-9)[0]
