"""Giving each participant of a bandit their parameters."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from primacy.choice.inference.fitting import Fit
from primacy.choice.inference.storage import read_fits
from primacy.choice.models.catalogue import get_model, get_models, parse_bounds
from primacy.choice.models.model import Model
from primacy.choice.simulation.bandit import Bandit
from primacy.choice.trials import as_labels
from primacy.errors import InputError, unknown_name
from primacy.tables.table import name_key

Given: TypeAlias = Mapping[str, float] | pd.DataFrame | None
"""Parameters: a value by name for everyone, or a table with a row a participant."""


def unpack(model: str | Model | Fit, parameters: Given) -> tuple[Model, Given]:
    """A fit stands for its model and, unless others are given, its estimates."""
    if isinstance(model, Fit):
        return model.model, model.estimates if parameters is None else parameters
    return get_model(model), parameters


def players(
    model: str | None, fits: Path | None, settings: Sequence[str]
) -> tuple[Model, pd.DataFrame | None]:
    """A model with its `settings` fixed, and from a file its other parameters by participant."""
    if fits is None:
        return get_models(get_model(model or "ric"), settings)[0], None
    table = read_fits(fits, model=model)
    names = list(table["model"].unique()) if "model" in table else [model or "ric"]
    if len(names) > 1:
        raise InputError(f"{fits} has fits of {', '.join(names)}. Choose one with --model.")
    fitted = table[table["failure"] == ""] if "failure" in table else table
    if fitted.empty:
        raise InputError(f"{fits} has no participant whose fit succeeded.")
    fixed = {name_key(name) for name in parse_bounds(settings)}
    overridden = fitted[[name for name in fitted if name_key(name) not in fixed]]
    return get_models(names, settings)[0], overridden.set_index("participant")


def parameter_table(model: Model, bandit: Bandit, given: Given) -> pd.DataFrame:
    """Every parameter's checked values, indexed by the bandit's participants in their order.

    Values may lie beyond the model's bounds, which are for fitting, but not beyond its domain.
    """
    people = pd.Index(bandit.participants)
    if isinstance(given, pd.DataFrame):
        spelled = {name_key(name): name for name in model.bounds if name not in given}
        table = _rows_of(people, given).rename(columns=lambda c: spelled.get(name_key(str(c)), c))
    else:
        for name in sorted((given or {}).keys() - model.bounds.keys()):
            raise unknown_name(f"{model.name} parameter", name, model.bounds)
        table = pd.DataFrame(dict(given or {}), index=people)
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
    for parameter in model.parameters:
        parameter.check(values[parameter.name], bandit.most_offered)
    return pd.DataFrame(values, index=people.rename("participant"))


def _rows_of(people: pd.Index, table: pd.DataFrame) -> pd.DataFrame:
    names = table["participant"] if "participant" in table else table.index.to_series()
    table = table.set_axis(pd.Index(as_labels(names)))
    if table.index.has_duplicates:
        repeated = table.index[table.index.duplicated()][0]
        raise InputError(
            f"Participant {repeated} has several rows of parameters. Keep one model's."
        )
    if (missing := people.difference(table.index)).size:
        raise InputError(
            f"There are no parameters for {missing.size} participants, such as {missing[0]}. Give "
            "them some, or leave them out with Bandit.recast."
        )
    return table.loc[people]
