"""From terms to the columns of a design matrix."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations, product
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy.linalg import helmert

from primacy.choice.hierarchy.formulas import Term

Columns: TypeAlias = dict[str, np.ndarray]
ScopedTerm: TypeAlias = tuple[tuple[str, bool], ...]
"""Each variable, and whether it enters by contrasts rather than with a column for every level."""


@dataclass(frozen=True)
class Variable:
    """A column of `Design.cells`.

    Attributes:
        within: Whether it changes within any participant.
        levels: In alphabetical order; none for a number.
        mean: Of a number, over participants, each of whom counts once.
    """

    name: str
    within: bool
    levels: tuple[str, ...] = ()
    mean: float = 0.0
    sd: float = 1.0

    @classmethod
    def of(cls, values: pd.Series, person: np.ndarray, weights: np.ndarray) -> "Variable":
        name, within = str(values.name), bool(values.groupby(person).nunique().max() > 1)
        if isinstance(values.dtype, pd.CategoricalDtype):
            return cls(name, within, tuple(values.cat.categories))
        mean = float(weights @ values)
        return cls(name, within, (), mean, float(np.sqrt(weights @ (values - mean) ** 2)))

    def reported_levels(self, reduced: bool, baseline: str | None) -> Sequence[str | None]:
        return [each for each in self.levels if not reduced or each != baseline]

    def as_reported(self, values: pd.Series, reduced: bool, baseline: str | None) -> Columns:
        """Differences from a baseline, or a number in its own units from its mean."""
        if not self.levels:
            return {self.name: values.to_numpy(float) - self.mean}
        levels = self.reported_levels(reduced, baseline)
        return {f"{self.name}[{'T.' * reduced}{x}]": (values == x).to_numpy(float) for x in levels}

    def as_sampled(self, values: pd.Series, reduced: bool, size: float) -> Columns:
        """Orthogonal contrasts of length `size`, which favour no level, or a z-score."""
        if not self.levels:
            return {self.name: (values.to_numpy(float) - self.mean) / self.sd}
        if not reduced:
            return self.as_reported(values, reduced, None)
        contrasts = -size * helmert(len(self.levels))[:, pd.Index(self.levels).get_indexer(values)]
        return {f"{self.name}[H.{x}]": c for x, c in zip(self.levels[1:], contrasts, strict=True)}


@dataclass(frozen=True)
class Coding:
    """A formula's terms, broken up so that their columns and an intercept repeat nothing."""

    variables: Mapping[str, Variable]
    terms: tuple[ScopedTerm, ...]

    @classmethod
    def of(cls, terms: Iterable[Term], variables: Mapping[str, Variable]) -> "Coding":
        """formulaic settles the structure, on a stand-in table of placeholders."""
        import formulaic

        safe = {name: f"v{number}" for number, name in enumerate(variables)}
        names = {placeholder: name for name, placeholder in safe.items()}
        table = {
            safe[n]: pd.Categorical([0, 1]) if v.levels else [0, 1] for n, v in variables.items()
        }
        text = " + ".join(["1", *(":".join(safe[name] for name in term) for term in terms)])
        if text == "1":
            return cls(variables, ())
        spec = formulaic.model_matrix(text, pd.DataFrame(table), context={}).model_spec
        scoped = [each for term in spec.structure[1:] for each in term.scoped_terms]
        found = (tuple((names[f.factor.expr], f.reduced) for f in each.factors) for each in scoped)
        return cls(variables, tuple(found))

    @property
    def width(self) -> int:
        """The number of columns."""
        sizes = ([max(len(self.variables[n].levels) - r, 1) for n, r in t] for t in self.terms)
        return sum(int(np.prod(each)) for each in sizes)

    def as_reported(self, cells: pd.DataFrame, baselines: Mapping[str, str]) -> Columns:
        """Treatment coding, under formulaic's names."""
        return _products(
            [self.variables[n].as_reported(cells[n], r, baselines.get(n)) for n, r in term]
            for term in self.terms
        )

    def sources(
        self, baselines: Mapping[str, str]
    ) -> list[tuple[ScopedTerm, tuple[str | None, ...]]]:
        """For each column of `as_reported`, its term and its level of each variable."""
        found = []
        for term in self.terms:
            levels = [
                self.variables[n].reported_levels(r, baselines.get(n)) or [None] for n, r in term
            ]
            found += [(term, pick[::-1]) for pick in product(*levels[::-1])]
        return found

    def as_sampled(self, cells: pd.DataFrame, size: float = 0.5**0.5) -> Columns:
        """By default, coefficients of unit variance give that to any difference between levels."""
        return _products(
            [self.variables[n].as_sampled(cells[n], r, size) for n, r in term]
            for term in self.terms
        )

    def within_people(self) -> "list[Coding]":
        """One term for each set of variables that meet in a term and change within people."""
        found: dict[frozenset[str], ScopedTerm] = {}
        for term in self.terms:
            within = [name for name, _ in term if self.variables[name].within]
            for size in range(1, len(within) + 1):
                for names in combinations(within, size):
                    found.setdefault(frozenset(names), tuple((name, True) for name in names))
        return [Coding(self.variables, (term,)) for term in sorted(found.values(), key=len)]


def matrix(columns: Columns, rows: int) -> np.ndarray:
    """The columns after one of ones."""
    return np.column_stack([np.ones(rows), *columns.values()])


def _products(terms: Iterable[list[Columns]]) -> Columns:
    """The first variable of a term changes fastest."""
    picks = (pick[::-1] for t in terms for pick in product(*(each.items() for each in t[::-1])))
    return {
        ":".join(name for name, _ in pick): reduce(np.multiply, (column for _, column in pick))
        for pick in picks
    }
