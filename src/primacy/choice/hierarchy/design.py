"""Who and what each parameter depends on, as matrices.

A *cell* is one participant under one combination of the design's variables. In a cell, a
parameter's linear predictor is `fixed @ coefficients + random @ that participant's deviations`.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from primacy.choice.hierarchy import estimability
from primacy.choice.hierarchy.coding import Coding, Variable, matrix
from primacy.choice.hierarchy.formulas import (
    Effects,
    Formula,
    as_list,
    parse_formula,
    split_effects,
    with_backticks,
)
from primacy.choice.hierarchy.terms import Terms, cell_weights, terms_of
from primacy.choice.hierarchy.variables import column_names, column_of, read_variable
from primacy.choice.models.model import Model
from primacy.choice.trials import Trials
from primacy.errors import InputError, unknown_name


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

    def describe(self) -> str:
        """Each variable: whether it changes within people, and how many have each level."""
        return "; ".join(map(self._describe, self.variables.values()))

    def _describe(self, variable: Variable) -> str:
        cells = self.cells.groupby("participant", sort=False)[variable.name]
        changing, people = (cells.nunique() > 1).sum(), cells.ngroups
        where = f"within {changing} of {people} people" if changing else "between people"
        counts = self.cells.groupby(variable.name)["participant"].nunique()
        levels = ", ".join(f"{level}: n = {counts[level]}" for level in variable.levels)
        numbers = f"mean {variable.mean:.4g}, SD {variable.sd:.3g}"
        return f"{variable.name}, {where} ({levels or numbers})"

    def matching(self, values: Mapping[str, object]) -> np.ndarray:
        """Which cells have all these values."""
        return (self.cells[list(values)] == list(values.values())).all(axis=1).to_numpy()

    def typical(self, parameter: str, values: Mapping[str, object]) -> np.ndarray:
        """The row of `fixed` at these `values`, with other variables averaged over everyone.

        Without a formula that says what to hold equal, it is the mean of the cells that match.
        """
        terms, weights = self.terms[parameter], cell_weights(self.participant_of_cell)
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
    written = {name: with_backticks(text, column_names(trials)) for name, text in written.items()}
    formulas = {n: parse_formula(text, partial(column_of, trials)) for n, text in written.items()}
    cells, cell_of_row, person = _cells(trials, formulas.values())
    variables = {n: Variable.of(cells[n], person, cell_weights(person)) for n in cells.columns[1:]}
    everything = Coding.of([term for f in formulas.values() for term in f.terms], variables)
    estimability.check_size(everything)
    terms = {name: terms_of(name, formulas.get(name), everything, cells, person) for name in names}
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
