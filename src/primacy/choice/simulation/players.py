"""The players of a task: a model, and each participant's parameters."""

from collections.abc import Callable, Mapping
from itertools import product
from typing import TypeAlias

import numpy as np
import pandas as pd

from primacy.choice.inference.fitted import Fit
from primacy.choice.models.catalogue import get_model
from primacy.choice.models.model import Model
from primacy.choice.simulation.cells import ParameterDraws, cell_columns
from primacy.choice.tasks.design import fingerprints
from primacy.choice.tasks.task import Task
from primacy.choice.trials import as_labels
from primacy.errors import InputError, unknown_name
from primacy.tables.table import name_key

Given: TypeAlias = Mapping[str, float] | pd.DataFrame | ParameterDraws | None
"""Parameters: a value by name for everyone, a table with a row a participant or cell, or draws."""


def unpack(model: str | Model | Fit, parameters: Given) -> tuple[Model, Given]:
    """A fit stands for its model and, unless others are given, its posterior or its estimates."""
    if not isinstance(model, Fit):
        return get_model(model), parameters
    if parameters is None and model.posterior:
        return model.model, ParameterDraws.of(model.posterior, model.trials)
    return model.model, model.estimates if parameters is None else parameters


def fitted_to(model: str | Model | Fit, parameters: Given) -> dict[str, bytes]:
    """By participant, a digest of the trials behind the parameters, where they are estimates."""
    if isinstance(model, Fit):
        return fingerprints(model.trials)
    if isinstance(parameters, ParameterDraws):
        first = parameters.table(0)
        hashes = pd.util.hash_pandas_object(first, index=False)
        return {name: b"%d" % each for name, each in zip(_names(first), hashes, strict=True)}
    if not isinstance(parameters, pd.DataFrame) or "negative_log_likelihood" not in parameters:
        return {}
    losses = parameters["negative_log_likelihood"]
    return {
        name: repr(loss).encode() for name, loss in zip(_names(parameters), losses, strict=True)
    }


def checked_parameters(
    model: Model,
    task: Task,
    given: Mapping[str, float] | pd.DataFrame | None,
    sample: Callable[[], list[np.ndarray]],
) -> pd.DataFrame:
    """Every parameter's checked values, indexed by the task's participants in their order.

    Where a participant has several rows, the columns that tell them apart come first.

    Values may lie beyond the model's bounds, which are for fitting, but not beyond its domain.
    `sample` gives each participant's payoffs, for the constants that a fit takes from them.
    """
    people = pd.Index(task.participants)
    if isinstance(given, pd.DataFrame):
        spelled = {name_key(name): name for name in model.bounds if name not in given}
        table = _rows_of(people, given).rename(columns=lambda c: spelled.get(name_key(str(c)), c))
    else:
        if unknown := (given or {}).keys() - model.bounds.keys():
            raise unknown_name(f"{model.name} parameter", min(unknown), model.bounds)
        table = pd.DataFrame(dict(given or {}), index=people)
    person, columns = people.get_indexer(table.index), cell_columns(table, task, model.bounds)
    rules = {p.name: p.from_payoffs for p in model.parameters if p.from_payoffs}
    if unset := [name for name in rules if name not in table]:
        payoffs = sample()
        table = table.assign(**{k: np.array([*map(rules[k], payoffs)])[person] for k in unset})
    table = table.assign(
        **{name: value for name, value in model.fixed.items() if name not in table}
    )
    if missing := [name for name in model.bounds if name not in table]:
        raise InputError(
            f"{model.name} needs a value for {', '.join(missing)}. "
            f"Give each one, as in --fix {missing[0]}=0.2."
        )
    values = {
        name: pd.to_numeric(table[name], errors="coerce").to_numpy(float) for name in model.bounds
    }
    most = task.most_offered_each[person]
    for parameter, count in product(model.parameters, np.unique(most)):
        parameter.check(values[parameter.name][most == count], int(count))
    return table[columns].assign(**values).rename_axis("participant")


def _names(table: pd.DataFrame) -> pd.Index:
    return pd.Index(as_labels(table.get("participant", table.index.to_series())))


def _rows_of(people: pd.Index, table: pd.DataFrame) -> pd.DataFrame:
    table = table.set_axis(_names(table))
    if (missing := people.difference(table.index)).size:
        raise InputError(
            f"There are no parameters for {missing.size} participants, such as {missing[0]}. Give "
            "them some, or leave them out with the task's recast."
        )
    return table.loc[people]
