"""Giving each participant of a bandit their parameters."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from primacy.choice.models.model import Model
from primacy.choice.simulation.bandit import Bandit
from primacy.choice.trials import as_labels
from primacy.errors import InputError, unknown_name


def parameters_by_participant(
    model: Model, bandit: Bandit, given: Mapping[str, float] | pd.DataFrame | None
) -> dict[str, np.ndarray]:
    """Every parameter's checked values, in the order of the bandit's participants.

    Values may lie beyond the model's bounds, which are for fitting, but not beyond its domain.
    """
    people = pd.Index(bandit.participants)
    if isinstance(given, pd.DataFrame):
        table = _rows_of(people, given)
    else:
        for name in sorted((given or {}).keys() - model.bounds.keys()):
            raise unknown_name(f"{model.name} parameter", name, model.bounds)
        table = pd.DataFrame(dict(given or {}), index=people)
    table = table.assign(
        **{name: value for name, value in model.fixed.items() if name not in table}
    )
    if missing := [name for name in model.bounds if name not in table]:
        raise InputError(f"{model.name} needs a value for {', '.join(missing)}. Give each one.")
    values = {
        name: pd.to_numeric(table[name], errors="coerce").to_numpy(float) for name in model.bounds
    }
    for parameter in model.on(1, len(bandit.options)).parameters:
        parameter.check(values[parameter.name])
    return values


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
