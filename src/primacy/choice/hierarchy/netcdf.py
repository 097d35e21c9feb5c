"""`posterior.nc`: one model's draws, in the layout that ArviZ opens."""

import json
import re
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from primacy.choice.hierarchy.draws import Draws
from primacy.choice.hierarchy.summaries import effect_draws
from primacy.errors import InputError
from primacy.files import check_format

POSTERIOR_VERSION = 1
_SUFFIXES: tuple[str, ...] = ("typical", "effect", "term", "coefficient", "column")
_SUFFIXES += ("spread", "source", "level_spread", "level")


def as_arviz(draws: Draws, model: str) -> Any:
    """An `xarray.DataTree` with the groups `posterior` and `sample_stats`."""
    from arviz_base import from_dict

    design, values, stems = draws.design, draws.values(), _stems(draws.design.terms)
    arrays: dict[str, np.ndarray] = {}
    dims: dict[str, list[str]] = {}
    coords = {"cell": _cell_names(draws)}
    for name, terms in design.terms.items():
        stem, coefficients = stems[name], draws.coefficients[name]
        arrays[stem], dims[stem] = values[name].reshape(*draws.shape, -1), ["cell"]
        arrays[f"{stem}_typical"] = draws.links[name].value(coefficients[..., 0])
        labelled = {
            "effect": (effect_draws(draws, name), "term", terms.reported * draws.converged),
            "coefficient": (coefficients, "column", terms.fixed_names),
            "spread": (draws.spreads[name], "source", [*dict.fromkeys(terms.random_names)]),
        }
        levels = {k[1:]: x for k, x in draws.level_spreads.items() if k[0] == name}
        by_level = np.moveaxis(np.reshape([*levels.values()], (-1, *draws.shape)), 0, -1)
        labelled["level_spread"] = by_level, "level", [f"{t}, {n}={x}" for t, n, x in levels]
        for kind, (array, axis, labels) in labelled.items():
            if labels:
                arrays[f"{stem}_{kind}"], dims[f"{stem}_{kind}"] = array, [f"{stem}_{axis}"]
                coords[f"{stem}_{axis}"] = list(labels)
    groups = {"posterior": arrays, "sample_stats": dict(draws.statistics)}
    tree = from_dict(groups, coords=coords, dims=dims, check_conventions=False)
    for group in tree.children.values():
        group.attrs.pop("created_at", None)  # The same draws give the same file.
    tree.attrs = {
        "format_version": POSTERIOR_VERSION,
        "primacy_version": version("primacy"),
        "model": model,
        "converged": int(draws.converged),
        "problems": " ".join(draws.problems),
        "parameters": json.dumps({name: stems[name] for name in design.terms}),
        "cells": json.dumps(design.cells.to_dict("list")),
    }
    return tree


def write_posterior(draws: Draws, model: str, path: Path) -> None:
    as_arviz(draws, model).to_netcdf(path, engine="h5netcdf")


def read_cell_values(path: Path) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """The cells, and each free parameter in its own units as (draws, cells)."""
    import xarray

    try:
        with xarray.open_datatree(path, engine="h5netcdf") as tree:
            check_format(path, np.asarray(tree.attrs["format_version"]).item(), POSTERIOR_VERSION)
            cells = pd.DataFrame(json.loads(tree.attrs["cells"]))
            stems = json.loads(tree.attrs["parameters"]).items()
            return cells, {
                n: np.asarray(tree["posterior"][s]).reshape(-1, len(cells)) for n, s in stems
            }
    except InputError:
        raise
    except (OSError, KeyError, ValueError) as error:
        raise InputError(
            f"{path} is missing, damaged or not a posterior that primacy wrote. Fit again, or "
            "give the fits.csv beside it to use the posterior means."
        ) from error


def _stems(parameters: Iterable[str]) -> dict[str, str]:
    """netCDF allows few marks in a name, and no name may be that of another array or an axis.

    >>> _stems(["a_effect", "a", "draw"])
    {'a': 'a', 'draw': 'draw_', 'a_effect': 'a_effect_'}
    """
    stems, taken = {}, {"chain", "draw", "cell"}
    for name in sorted(parameters, key=len):
        stem = re.sub(r"\W", "_", name)
        while stem in taken:
            stem += "_"
        stems[name] = stem
        taken |= {stem, *(f"{stem}_{suffix}" for suffix in _SUFFIXES)}
    return stems


def _cell_names(draws: Draws) -> list[str]:
    cells = draws.design.cells
    within = [name for name, each in draws.design.variables.items() if each.within]
    return [
        ", ".join([row["participant"], *(f"{name}={row[name]}" for name in within)])
        for row in cells.to_dict("records")
    ]
