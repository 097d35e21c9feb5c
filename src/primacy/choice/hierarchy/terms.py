"""One parameter's columns in a design.

Parameters trade off, so a difference that one parameter may not show turns up in another. Every
parameter therefore gets the terms of all the formulas. Those that its own formula lacks are
*adjustments*: not reported, and orthogonal to its own terms, which so keep their meaning.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from primacy.choice.hierarchy import estimability
from primacy.choice.hierarchy.coding import Coding, Columns, ScopedTerm, matrix
from primacy.choice.hierarchy.formulas import Formula
from primacy.choice.hierarchy.variables import level_named


@dataclass(frozen=True, eq=False)
class Terms:
    """One parameter's part of a design.

    Attributes:
        fixed: (cells, K). The first column is ones. The others are centred, and scaled so that
            one prior suits them all. Within a participant they lie in the span of `random`.
        fixed_names: A name for each of the K columns.
        random: (cells, R). The first column is ones, and the others vary within people.
        random_names: The term of each of the R columns. Columns of one term share a spread.
        reported: The terms that were asked for, as `effects.csv` names them.
        contrasts: (reported, K). It turns coefficients into those terms, in the columns' own units.
        formula: As the user wrote it; empty for a parameter that has only adjustments.
        coding: Its columns, once centred, follow the first of `fixed`. Adjustments to a
            formula come after them.
        baselines: The level from which each reported term of a variable counts.
    """

    fixed: np.ndarray
    fixed_names: tuple[str, ...]
    random: np.ndarray
    random_names: tuple[str, ...]
    reported: tuple[str, ...]
    contrasts: np.ndarray
    formula: str = ""
    coding: Coding = field(default_factory=lambda: Coding({}, ()))
    baselines: Mapping[str, str] = field(default_factory=dict)

    @property
    def sources(self) -> list[tuple[ScopedTerm, tuple[str | None, ...]]]:
        """For each reported term, its variables and its level of each; None for a number."""
        return self.coding.sources(self.baselines) if self.formula else []


def terms_of(
    name: str, formula: Formula | None, everything: Coding, cells: pd.DataFrame, person: np.ndarray
) -> Terms:
    variables, weights = everything.variables, cell_weights(person)
    coding = everything if formula is None else Coding.of(formula.terms, variables)
    baselines = _baselines(formula, cells) if formula else {}
    asked = coding.as_reported(cells, baselines) if formula else {}
    if formula:
        estimability.check_levels(formula.terms, variables, cells)
        estimability.check_independent(asked, person, f"{name} ~ {formula.text}")
    adjustments = everything if coding.terms else coding  # `PARAMETER ~ 1` opts out.
    fixed = {"Intercept": np.ones(len(cells))}
    fixed |= {key: x - weights @ x for key, x in coding.as_sampled(cells).items()}
    own = np.column_stack([*fixed.values()])
    for key, column in adjustments.as_sampled(cells).items():
        if _is_new(column, fixed):
            fixed[f"{key} (adjustment)"] = _residual(column, own, weights)
    contrasts = _solve(matrix(asked, len(cells)), own)[1:]
    return Terms(
        np.column_stack([*fixed.values()]),
        tuple(fixed),
        *_random(adjustments, cells, weights),
        tuple(asked),
        np.pad(contrasts, ((0, 0), (0, len(fixed) - own.shape[1]))),
        formula.text if formula else "",
        coding,
        baselines,
    )


def _baselines(formula: Formula, cells: pd.DataFrame) -> dict[str, str]:
    first = {n: cells[n].cat.categories[0] for n in formula.variables if cells[n].dtype != float}
    return first | {n: level_named(x, cells[n]) for n, x in formula.factors.items() if x}


def _random(
    coding: Coding, cells: pd.DataFrame, weights: np.ndarray
) -> tuple[np.ndarray, tuple[str, ...]]:
    """A deviation at each level, less their mean, has the term's spread."""
    columns: Columns = {}
    names = ["Intercept"]
    for term in coding.within_people():
        own = term.as_sampled(cells, size=1)
        if any(_is_new(column, columns) for column in own.values()):
            columns |= {key: column - weights @ column for key, column in own.items()}
            names += [":".join(name for name, _ in term.terms[0])] * len(own)
    return matrix(columns, len(cells)), tuple(names)


def cell_weights(person: np.ndarray) -> np.ndarray:
    """Of the cells, so that each participant counts the same."""
    counts = np.bincount(person)
    return 1 / (counts[person] * len(counts))


def _solve(columns: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Least squares, whatever the units of the columns."""
    sizes = np.linalg.norm(columns, axis=0)
    return np.linalg.lstsq(columns / sizes, targets, rcond=None)[0] / sizes[:, None]


def _residual(column: np.ndarray, others: np.ndarray, weights: np.ndarray) -> np.ndarray:
    root = np.sqrt(weights)
    return column - others @ np.linalg.lstsq(others * root[:, None], column * root, rcond=None)[0]


def _is_new(column: np.ndarray, others: Columns) -> bool:
    left = _residual(column, matrix(others, len(column)), np.ones(len(column)))
    return bool(np.abs(left).max() > 1e-8)
