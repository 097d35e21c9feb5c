"""Refusing designs that the data cannot answer, or that are too large."""

from collections.abc import Iterable, Mapping
from itertools import product

import numpy as np
import pandas as pd

from primacy.choice.auditing import listing
from primacy.choice.hierarchy.coding import Coding, Columns, Variable, matrix
from primacy.choice.hierarchy.formulas import Term
from primacy.errors import InputError

FEWEST_PARTICIPANTS = 5
MOST_COEFFICIENTS, MOST_WITHIN, MOST_CELLS = 40, 15, 32
_COLLINEAR = 1e-3  # The share of a column's variance that the others must leave unexplained.


def check_participants(count: int) -> None:
    if count < FEWEST_PARTICIPANTS:
        raise InputError(
            f"A hierarchy needs at least {FEWEST_PARTICIPANTS} participants, and there are "
            f"{count}. Fit each by maximum likelihood, without --method and --effect."
        )


def check_cells(cells: pd.DataFrame) -> None:
    counts = cells["participant"].value_counts()
    if counts.max() > MOST_CELLS:
        own = cells[cells["participant"] == counts.idxmax()]
        raise InputError(
            f"Participant {counts.idxmax()} has {counts.max():,} combinations of "
            f"{listing(own.columns[own.nunique() > 1])}, and the limit is {MOST_CELLS}. Group the "
            "values into a few levels. What changes on every trial belongs in a model of your own."
        )
    if constant := [name for name in cells.columns[1:] if cells[name].nunique() < 2]:
        name = constant[0]
        raise InputError(
            f"{name} is {cells[name].iloc[0]} for everyone, so it can have no effect. Check "
            "--where, or leave it out of the formula."
        )


def check_size(coding: Coding) -> None:
    if coding.width > MOST_COEFFICIENTS:
        raise InputError(
            f"The formulas need {coding.width:,} coefficients for a parameter, and the limit is "
            f"{MOST_COEFFICIENTS}. Leave out interactions, or merge levels."
        )
    if (within := sum(each.width for each in coding.within_people())) > MOST_WITHIN:
        raise InputError(
            f"The formulas have {within:,} contrasts within a person, and the limit is "
            f"{MOST_WITHIN}. Leave out interactions, or merge levels."
        )


def check_levels(
    terms: Iterable[Term], variables: Mapping[str, Variable], cells: pd.DataFrame
) -> None:
    """Each level needs two people, and so does each combination of levels in an interaction."""
    for term in terms:
        names = [name for name in term if variables[name].levels or cells[name].nunique() == 2]
        for levels in product(*(cells[name].unique() for name in names)) if names else ():
            people = cells["participant"][(cells[names] == list(levels)).all(axis=1)].unique()
            if len(people) < 2:
                where = " and ".join(f"{n} is {x}" for n, x in zip(names, levels, strict=True))
                who = f"only one participant ({people[0]})" if len(people) else "no participant"
                raise InputError(
                    f"There is {who} for whom {where}, and the term {':'.join(term)} needs at "
                    "least two. Correct the spelling, merge levels, drop the level with --where, "
                    "or leave out the term."
                )


def check_independent(columns: Columns, person: np.ndarray, formula: str) -> None:
    """There must be people to spare, and no column may follow from the others."""
    people, values = person.max() + 1, matrix(columns, len(person))
    between = int((pd.DataFrame(values).groupby(person).nunique().max() == 1).sum())
    if between > people - 2:
        raise InputError(
            f"'{formula}' has {between} coefficients between people, too many for {people} "
            "participants. Leave out terms."
        )
    names, centred = list(columns), values[:, 1:] - values[:, 1:].mean(axis=0)
    scaled = centred / np.linalg.norm(centred, axis=0).clip(1e-300)
    for place, name in enumerate(names):
        weights = np.linalg.lstsq(scaled[:, :place], scaled[:, place], rcond=None)[0]
        if np.sum((scaled[:, place] - scaled[:, :place] @ weights) ** 2) < _COLLINEAR:
            others = [names[each] for each in np.flatnonzero(np.abs(weights) > 0.05)]
            raise InputError(
                f"The terms of '{formula}' are collinear: {name} follows from "
                f"{listing(others) or 'the intercept'}, so their effects cannot be told apart. "
                "Leave one out."
            )
