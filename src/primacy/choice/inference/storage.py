"""Fits on disk: `fits.csv`, which can be read back alone, and its settings in `fits.json`."""

from collections.abc import Collection
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from primacy.choice.inference.fitting import DIAGNOSTICS, SCORES, Fit
from primacy.choice.saving import FORMAT_VERSION, Files, save_files
from primacy.errors import InputError, unknown_name
from primacy.files import as_typed, check_format
from primacy.tables.reading import read_table
from primacy.tables.table import name_key

_TEXT = ("participant", "model", "method", "on_bounds", "unidentified", "failure")


def save_fits(fits: Collection[Fit], out: str | Path, *, overwrite: bool = False) -> None:
    """Write `fits.csv` and `fits.json` to the folder `out`."""
    save_files(fit_files(fits), out, overwrite)


def fit_files(fits: Collection[Fit]) -> Files:
    parameters = dict.fromkeys(name for fitted in fits for name in fitted.model.bounds)
    table = pd.concat([fitted.table.assign(method=_method(fitted)) for fitted in fits])
    table = table[["participant", "model", *parameters, *SCORES, *DIAGNOSTICS, "method"]]
    versions = {package: version(package) for package in ("primacy", "jax", "numpy")}
    return {
        "fits.json": {"versions": versions, "models": [*map(_settings, fits)]},
        "fits.csv": table.assign(format_version=FORMAT_VERSION),
    }


def fits_file(source: str | Path) -> Path:
    """A folder stands for the `fits.csv` in it."""
    return Path(source) / "fits.csv" if Path(source).is_dir() else Path(source)


def read_fits(source: str | Path, *, model: str | None = None) -> pd.DataFrame:
    """The rows of a `fits.csv`, or of the one in a folder. `simulate` takes them as parameters.

    A user's own table needs only `participant` and a column a parameter.

    Args:
        model: Keep this model's rows and parameters.
    """
    path = fits_file(source)
    table = read_table(path)
    table.column("participant")
    known = {name_key(name): name for name in (*_TEXT, *SCORES, *DIAGNOSTICS, "format_version")}
    cells = table.cells.rename(columns=lambda name: known.get(name_key(name), name))
    if cells.columns.has_duplicates:
        raise InputError(
            f"{path} has two columns called {cells.columns[cells.columns.duplicated()][0]}."
        )
    table = replace(table, cells=cells)
    if "format_version" in cells:
        newest = table.numbers("format_version").max()
        check_format(path, int(newest) if newest.is_integer() else None, FORMAT_VERSION)

    def typed(name: str) -> Any:
        if name in _TEXT:
            return cells[name].map(as_typed)
        if name == "converged":
            return cells[name].str.lower() == "true"
        is_text = (
            np.isnan(table.numbers(name, strict=False)).all() and not table.missing(name).all()
        )
        return cells[name] if is_text else table.numbers(name)

    fits = pd.DataFrame(
        {name: typed(name) for name in cells.columns.drop("format_version", errors="ignore")}
    )
    if model is None or "model" not in fits:
        return fits
    if not (fits["model"] == model).any():
        raise InputError(f"{path}: {unknown_name('model', model, fits['model'].unique())}")
    return fits[fits["model"] == model].dropna(axis=1, how="all").reset_index(drop=True)


def _method(fitted: Fit) -> str:
    return "maximum likelihood" if fitted.group is None else "empirical Bayes"


def _settings(fitted: Fit) -> dict[str, Any]:
    return {
        "model": fitted.model.name,
        "description": fitted.model.description,
        "method": _method(fitted),
        "bounds": {name: list(map(float, both)) for name, both in fitted.model.bounds.items()},
        "starts": int(fitted.starts),
        "seed": int(fitted.seed),
    }
