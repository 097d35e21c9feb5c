"""The players that `primacy simulate` names: a model, and parameters from a stored fit."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from primacy.choice.inference.storage import read_fits, read_posterior
from primacy.choice.models.catalogue import get_model, get_models, parse_bounds
from primacy.choice.models.model import Model
from primacy.choice.simulation.cells import ParameterDraws, varying_within
from primacy.choice.simulation.players import Given
from primacy.choice.trials import Trials
from primacy.errors import InputError
from primacy.progress import log
from primacy.tables.table import name_key


def players(
    model: str | None, fits: Path | None, settings: Sequence[str], trials: Trials | None = None
) -> tuple[Model, list[str], Given]:
    """A model with its `settings` fixed; and from `fits`, people and their other parameters.

    Args:
        trials: Those whose experiment is to be repeated, if any.
    """
    if fits is None:
        return get_models(get_model(model or "ric"), settings)[0], [], None
    table = read_fits(fits, model=model)
    names = list(table["model"].unique()) if "model" in table else [model or "ric"]
    if len(names) > 1:
        raise InputError(f"{fits} has fits of {', '.join(names)}. Choose one with --model.")
    fitted = table[table["failure"] == ""] if "failure" in table else table
    if fitted.empty:
        raise InputError(f"{fits} has no participant whose fit succeeded.")
    player, fixed = get_models(names, settings)[0], [*map(name_key, parse_bounds(settings))]
    table = fitted[[name for name in fitted if name_key(name) not in fixed]].set_index(
        "participant"
    )
    people = list(table.index.unique())
    if "nuts" not in set(table.get("method", ())) or not table["free_parameters"].any():
        return player, people, table
    if not table["converged"].all():
        log.warning("The fit of %s has not converged, so its draws cannot be trusted.", names[0])
    if not fits.is_dir():
        _check_means_suffice(fits, names[0])
        return player, people, table
    draws = _draws(fits, names[0], table.filter(list(player.bounds)))
    return player, people, draws.for_trials(trials) if trials else draws


def _draws(folder: Path, model: str, table: pd.DataFrame) -> ParameterDraws:
    """Of the parameters and people in `table`. It has the values of those that were not free."""
    cells, free = read_posterior(folder, model)
    kept, count = cells["participant"].isin(table.index).to_numpy(), len(next(iter(free.values())))
    fixed = table.loc[cells["participant"][kept]]
    values = {
        str(name): free[name][:, kept] if name in free else np.broadcast_to(x, (count, len(x)))
        for name, x in fixed.items()
    }
    return ParameterDraws(cells[kept], values, count)


def _check_means_suffice(file: Path, model: str) -> None:
    """A row a participant averages over their conditions."""
    remedy = "To play with the posterior, give --fits the folder of the fit."
    if file.name == "fits.csv" and file.with_name("fits.json").exists():
        within = varying_within(read_posterior(file.parent, model)[0])
        if within:
            raise InputError(f"{file} averages over {within[0]}, whose effects it lacks. {remedy}")
    log.warning("%s holds posterior means, over all of a person's conditions. %s", file, remedy)
