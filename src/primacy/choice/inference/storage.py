"""Fits on disk: `fits.csv`, which can be read back alone, and its settings in `fits.json`."""

import json
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from primacy.choice.hierarchy.draws import Draws
from primacy.choice.hierarchy.netcdf import read_cell_values, write_posterior
from primacy.choice.inference.fitted import Fit
from primacy.choice.inference.fitting import DIAGNOSTICS, SCORES
from primacy.choice.saving import FORMAT_VERSION, Files, save_files
from primacy.errors import InputError, unknown_name
from primacy.files import check_format
from primacy.tables.reading import read_table
from primacy.tables.table import name_key

_TEXT = ("participant", "model", "method", "on_bounds", "unidentified", "failure")
_FINDINGS = {f"{n}.csv": attrgetter(n) for n in ("effects", "groups", "individuals", "spreads")}


def save_fits(fits: Collection[Fit], out: str | Path, *, overwrite: bool = False) -> None:
    """Write `fits.csv` and `fits.json` to the folder `out`, and the files of any fit by NUTS.

    `fits.csv` is each `Fit.table`, with `method` and `format_version`. `fits.json` has
    `format_version`, the packages' `versions`, and under `models` each one's `model`,
    `description`, `method`, `bounds`, `seed` and `starts`. After NUTS, `starts` gives way to
    `formulas`, the `centres` of numbers, `links`, `priors`, `chains`, `warmup`, `draws`,
    `divergences`, `converged`, `problems` and the `posterior` file.

    A fit by NUTS that has converged has rows in `effects.csv`, `groups.csv`, `individuals.csv` and
    `spreads.csv`, which are those tables of its `Fit`. `convergence.csv` has the `r_hat`,
    `ess_bulk` and `ess_tail` of each group-level `quantity`.

    `arviz.from_netcdf` opens the first model's draws in `posterior.nc`, the second's in
    `posterior-2.nc`, and so on. For each parameter, the group `posterior` has:

    | Array | Axis beside `chain` and `draw` | Content |
    |---|---|---|
    | `NAME` | `cell`: a participant in one condition | The parameter, in its own units |
    | `NAME_typical` | | That of the median person |
    | `NAME_effect` | `NAME_term` | The terms of `effects.csv`, after convergence |
    | `NAME_spread` | `NAME_source` | The spreads |
    | `NAME_level_spread` | `NAME_level` | The spreads by group |
    | `NAME_coefficient` | `NAME_column` | Intercept, Helmert contrasts, z-scores, adjustments |

    `sample_stats` has `diverging`, `n_steps`, `energy`, `step_size` and `acceptance_rate`. The
    attributes are `format_version`, `primacy_version`, `model`, `converged` and `problems`, and, as
    JSON, the `cells` and the `parameters`.
    """
    save_files(fit_files(fits), out, overwrite)


def fit_files(fits: Collection[Fit]) -> Files:
    parameters = dict.fromkeys(name for fitted in fits for name in fitted.model.bounds)
    table = pd.concat([fitted.table.assign(method=fitted.method) for fitted in fits])
    table = table[["participant", "model", *parameters, *SCORES, *DIAGNOSTICS, "method"]]
    versions = {package: version(package) for package in ("primacy", "jax", "numpy")}
    settings = [_settings(each, _posterior_names(fits).get(each.model.name)) for each in fits]
    return _posterior_files(fits) | {
        "fits.json": {"versions": versions, "models": settings},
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
            return cells[name]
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


def read_posterior(folder: str | Path, model: str) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """A stored fit's cells, and each free parameter in its own units as (draws, cells)."""
    path = Path(folder) / "fits.json"
    try:
        stored = json.loads(path.read_bytes())
        files = {each["model"]: each.get("posterior") for each in stored["models"]}
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(f"{path} is missing or damaged. Fit again, or give fits.csv.") from None
    check_format(path, stored.get("format_version"), FORMAT_VERSION)
    if not isinstance(name := files.get(model), str):
        raise InputError(f"{folder} holds no posterior of {model}. Fit it with --method nuts.")
    return read_cell_values(Path(folder) / Path(name).name)


def _posterior_files(fits: Collection[Fit]) -> Files:
    """Only a fit that has converged has findings."""
    sampled = [(each.model.name, each.posterior) for each in fits if each.posterior is not None]
    sound = [each for each in fits if each.posterior is not None and not each.doubt]
    files: Files = {}
    for name, found in _FINDINGS.items():
        files[name] = _stacked([*map(found, sound)])
    checks = [draws.diagnostics.assign(model=name) for name, draws in sampled]
    files["convergence.csv"] = _stacked([each[["model", *each.columns[:-1]]] for each in checks])
    for name, file in _posterior_names(fits).items():
        files[file] = partial(write_posterior, dict(sampled)[name], name)
    return files


def _stacked(tables: list[pd.DataFrame]) -> pd.DataFrame | None:
    return pd.concat([each for each in tables if len(each)] or tables) if tables else None


def _posterior_names(fits: Collection[Fit]) -> dict[str, str]:
    """ArviZ expects one model in a file."""
    names = [each.model.name for each in fits if each.posterior is not None and each.model.free]
    return {n: f"posterior{f'-{i + 1}' * (i > 0)}.nc" for i, n in enumerate(names)}


def _settings(fitted: Fit, posterior: str | None) -> dict[str, Any]:
    draws = fitted.posterior
    return {
        "model": fitted.model.name,
        "description": fitted.model.description,
        "method": fitted.method,
        "bounds": {name: list(map(float, both)) for name, both in fitted.model.bounds.items()},
        "seed": int(fitted.seed),
    } | ({"starts": int(fitted.starts)} if draws is None else _sampling(draws, posterior))


def _sampling(draws: Draws, posterior: str | None) -> dict[str, Any]:
    design = draws.design
    return {
        "posterior": posterior,
        "formulas": {name: terms.formula for name, terms in design.terms.items() if terms.formula},
        "centres": {name: each.mean for name, each in design.variables.items() if not each.levels},
        "links": {name: each.describe() for name, each in draws.links.items()},
        "priors": {name: draws.describe_prior(name) for name in draws.priors},
        "chains": draws.shape[0],
        "warmup": int(draws.warmup),
        "draws": draws.shape[1],
        "divergences": int(draws.statistics["diverging"].sum()),
        "converged": draws.converged,
        "problems": list(draws.problems),
    }
