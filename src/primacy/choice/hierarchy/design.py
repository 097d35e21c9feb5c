"""Who and what each parameter depends on, as matrices.

A *cell* is one participant under one combination of the design's variables. In a cell, a
parameter's linear predictor is `fixed @ coefficients + random @ that participant's deviations`.

Parameters trade off, so a difference that one parameter may not show turns up in another. Every
parameter therefore gets the terms of all the formulas. Those that its own formula lacks are
*adjustments*: not reported, and orthogonal to its own terms, which so keep their meaning.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from primacy.choice.hierarchy import estimability
from primacy.choice.hierarchy.coding import Coding, Columns, Variable, matrix
from primacy.choice.hierarchy.formulas import (
    Effects,
    Formula,
    as_list,
    parse_formula,
    split_effects,
)
from primacy.choice.hierarchy.variables import column_of, level_named, read_variable
from primacy.choice.models.model import Model
from primacy.choice.trials import Trials
from primacy.errors import InputError, unknown_name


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


@dataclass(frozen=True, eq=False)
class Design:
    """The cells of a data set, and every free parameter's terms.

    Attributes:
        cells: A row a cell, in the order of the participants: `participant`, and the variables.
        cell_of_row: For each row of the trials' frame, its cell.
        participant_of_cell: Positions in `Trials.participants`.
    """

    cells: pd.DataFrame
    cell_of_row: np.ndarray
    participant_of_cell: np.ndarray
    terms: Mapping[str, Terms]
    variables: Mapping[str, Variable] = field(default_factory=dict)

    @classmethod
    def of(cls, trials: Trials, parameters: Sequence[str], effects: Effects = ()) -> "Design":
        """The design that effects such as `"learning_rate ~ group"` give to free `parameters`."""
        return _designs(trials, [parameters], effects)[0]

    def matching(self, values: Mapping[str, object]) -> np.ndarray:
        """Which cells have all these values."""
        return (self.cells[list(values)] == list(values.values())).all(axis=1).to_numpy()

    def typical(self, parameter: str, values: Mapping[str, object]) -> np.ndarray:
        """The row of `fixed` at these `values`, with other variables averaged over everyone.

        Without a formula that says what to hold equal, it is the mean of the cells that match.
        """
        terms, weights = self.terms[parameter], _weights(self.participant_of_cell)
        if not terms.formula:
            return np.average(terms.fixed, axis=0, weights=weights * self.matching(values))
        there, usual = (
            weights @ matrix(terms.coding.as_sampled(cells), len(weights))
            for cells in (self.cells.assign(**values), self.cells)
        )
        shift = np.concatenate([[1], (there - usual)[1:]])
        return np.pad(shift, (0, len(terms.fixed_names) - len(shift)))


def designs_for(trials: Trials, models: Iterable[Model], effects: Effects) -> list[Design]:
    """An effect applies to the models that have its parameter, and adjusts the others."""
    models = list(models)
    free = [[each.name for each in model.free] for model in models]
    effects = as_list(effects)
    for name in sorted(split_effects(effects).keys() - {name for each in free for name in each}):
        if holders := [model.name for model in models if name in model.bounds]:
            raise InputError(
                f"{name} is fixed in {holders[0]}, so it can have no effect. Free it with "
                f"--bound {name}=LOW:HIGH, or leave out its effect."
            )
    return _designs(trials, free, effects)


def _designs(trials: Trials, models: Sequence[Sequence[str]], effects: Effects) -> list[Design]:
    estimability.check_participants(len(trials.participants))
    names = [*dict.fromkeys(name for each in models for name in each)]
    written = split_effects(effects, names)
    if unknown := written.keys() - names:
        raise unknown_name("parameter", min(unknown), names)
    formulas = {n: parse_formula(text, partial(column_of, trials)) for n, text in written.items()}
    cells, cell_of_row, person = _cells(trials, formulas.values())
    variables = {n: Variable.of(cells[n], person, _weights(person)) for n in cells.columns[1:]}
    everything = Coding.of([term for f in formulas.values() for term in f.terms], variables)
    estimability.check_size(everything)
    terms = {name: _terms(name, formulas.get(name), everything, cells, person) for name in names}
    cells = cells.astype({name: "str" for name, each in variables.items() if each.levels})
    return [
        Design(cells, cell_of_row, person, {name: terms[name] for name in each}, variables)
        for each in models
    ]


def _cells(
    trials: Trials, formulas: Collection[Formula]
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The cells, each trial's cell, and each cell's participant."""
    columns = {"participant": pd.Series(pd.factorize(trials.frame["participant"])[0])}
    for formula in formulas:
        for name in formula.variables:
            if name not in columns:
                as_levels = any(name in each.factors for each in formulas)
                columns[name] = read_variable(trials, name, as_levels)
    rows = pd.DataFrame(columns)
    cell_of_row = rows.groupby(list(columns), observed=True).ngroup().to_numpy()
    cells = rows.take(np.unique(cell_of_row, return_index=True)[1]).reset_index(drop=True)
    person = cells["participant"].to_numpy()
    cells = cells.assign(participant=pd.Index(trials.participants)[person])
    estimability.check_cells(cells)
    return cells, cell_of_row, person


def _terms(
    name: str, formula: Formula | None, everything: Coding, cells: pd.DataFrame, person: np.ndarray
) -> Terms:
    variables, weights = everything.variables, _weights(person)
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
    contrasts = np.linalg.lstsq(matrix(asked, len(cells)), own, rcond=None)[0][1:]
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


def _weights(person: np.ndarray) -> np.ndarray:
    """Of the cells, so that each participant counts the same."""
    counts = np.bincount(person)
    return 1 / (counts[person] * len(counts))


def _residual(column: np.ndarray, others: np.ndarray, weights: np.ndarray) -> np.ndarray:
    root = np.sqrt(weights)
    return column - others @ np.linalg.lstsq(others * root[:, None], column * root, rcond=None)[0]


def _is_new(column: np.ndarray, others: Columns) -> bool:
    left = _residual(column, matrix(others, len(column)), np.ones(len(column)))
    return bool(np.abs(left).max() > 1e-8)
