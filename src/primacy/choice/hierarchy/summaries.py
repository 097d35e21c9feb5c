"""Tables from draws. An `estimate` is a posterior mean. `low` to `high` holds the central 95%."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from primacy.choice.hierarchy.coding import ScopedTerm
from primacy.choice.hierarchy.design import Design
from primacy.choice.hierarchy.draws import Draws

INTERVAL = ("estimate", "low", "high")
EVERYONE = "Intercept"
_CHANGE = ("change", "change_low", "change_high")
_TAKEN = ("model", "parameter", "term", "participants", *INTERVAL)


def interval(values: np.ndarray) -> np.ndarray:
    """The mean and the interval's ends over the first axis, along the last."""
    return np.stack([values.mean(axis=0), *np.quantile(values, [0.025, 0.975], axis=0)], axis=-1)


def effect_draws(draws: Draws, parameter: str) -> np.ndarray:
    """(chains, draws, reported terms), on the scale of the link."""
    return draws.coefficients[parameter] @ draws.design.terms[parameter].contrasts.T


def typical_draws(draws: Draws, parameter: str, values: Mapping[str, Any]) -> np.ndarray:
    """The parameter of the median person with these `values`, in its own units, by draw."""
    predictor = draws.coefficients[parameter] @ draws.design.typical(parameter, values)
    return draws.links[parameter].value(predictor.ravel())


def effects_table(draws: Draws) -> pd.DataFrame:
    """A row for each term that was asked for."""
    from arviz_stats.base import array_stats

    rows = []
    for name, terms in draws.design.terms.items():
        effects = np.moveaxis(effect_draws(draws, name), -1, 0)
        for term, (source, _), x in zip(terms.reported, terms.sources, effects, strict=True):
            change = _change(draws, name, source, x.ravel())
            checks = float(array_stats.rhat(x)), float(array_stats.ess(x))
            rows.append((name, term, *interval(x.ravel()), np.mean(x > 0), *change, *checks))
    names = ["parameter", "term", *INTERVAL, "probability_positive", *_CHANGE, "r_hat", "ess"]
    return pd.DataFrame(rows, columns=names)


def groups_table(draws: Draws) -> pd.DataFrame:
    """The median person overall, and at the values of each term. Other variables are left empty."""
    design, rows = draws.design, []
    for name in design.terms:
        for values in group_values(design, name):
            rows.append(
                {"parameter": name, "term": ":".join(values) or EVERYONE}
                | {column_name(key): value for key, value in values.items()}
                | {"participants": people_with(design, values)}
                | dict(zip(INTERVAL, interval(typical_draws(draws, name, values)), strict=True))
            )
    names = ["parameter", "term", *map(column_name, design.variables), "participants", *INTERVAL]
    return pd.DataFrame(rows, columns=names)


def individuals_table(draws: Draws) -> pd.DataFrame:
    """A row for each free parameter and cell."""
    cells, values = draws.design.cells.rename(columns=column_name), draws.values()
    tables = [
        cells.assign(parameter=name, **dict(zip(INTERVAL, interval(values[name]).T, strict=True)))
        for name in draws.design.terms
    ]
    names = ["parameter", *cells.columns, *INTERVAL]
    return pd.concat(tables, ignore_index=True)[names] if tables else pd.DataFrame(columns=names)


def participants_table(draws: Draws) -> pd.DataFrame:
    """A row for each participant and free parameter, over all their cells."""
    design, values = draws.design, draws.values()
    found = {name: interval(by_participant(design, values[name])) for name in design.terms}
    people = enumerate(design.cells["participant"].unique())
    rows = [(who, name, *each[place]) for place, who in people for name, each in found.items()]
    return pd.DataFrame(rows, columns=["participant", "parameter", *INTERVAL])


def spreads_table(draws: Draws) -> pd.DataFrame:
    """Standard deviations across people, on the scale of the link: overall, and then by level."""
    rows = []
    for name, terms in draws.design.terms.items():
        for place, term in enumerate(dict.fromkeys(terms.random_names)):
            found = {(name, term, None, None): draws.spreads[name][..., place]}
            by_level = {k: x for k, x in draws.level_spreads.items() if k[:2] == (name, term)}
            rows += [(*key, *interval(x.ravel())) for key, x in (*found.items(), *by_level.items())]
    table = pd.DataFrame(rows, columns=["parameter", "term", "variable", "level", *INTERVAL])
    return table.astype({"variable": "str", "level": "str"})


def as_text(draws: Draws) -> str:
    """The groups and the effects, for a terminal."""
    groups = groups_table(draws).assign(of=group_labels(draws.design))[
        ["parameter", "of", *INTERVAL]
    ]
    asked = [name for name, terms in draws.design.terms.items() if terms.formula]
    groups = groups[groups["parameter"].isin(asked) | (groups["of"] == label({}))]
    effects = effects_table(draws)[["parameter", "term", *INTERVAL, "probability_positive"]]
    tables = {"The median person": groups, "Effects, on the scale of each link": effects}
    return "\n\n".join(
        f"{title}, with 95% intervals:\n{each.to_string(index=False, float_format=rounded)}"
        for title, each in tables.items()
        if len(each)
    )


def rounded(value: float) -> str:
    """
    >>> rounded(-0.012345), rounded(24_249.0)
    ('-0.0123', '24,200')
    """
    return f"{float(f'{value:.3g}'):z,.12g}"


def group_labels(design: Design) -> list[str]:
    """Words for each row of `groups_table`."""
    return [label(values) for name in design.terms for values in group_values(design, name)]


def label(values: Mapping[str, Any]) -> str:
    """
    >>> label({"group": "patient", "age": 20.0}), label({})
    ('group patient, age 20', 'everyone')
    """
    parts = (f"{n} {x}" if isinstance(x, str) else f"{n} {x:.6g}" for n, x in values.items())
    return ", ".join(parts) or "everyone"


def by_participant(design: Design, values: np.ndarray) -> np.ndarray:
    """Each participant's mean over their cells, which are the last axis."""
    counts = np.bincount(design.participant_of_cell)
    return np.add.reduceat(values, np.cumsum(counts) - counts, axis=-1) / counts


def group_values(design: Design, parameter: str) -> Iterator[dict[str, Any]]:
    """Nothing, and then each term's levels. A number takes its 10th and 90th percentiles."""
    yield {}
    terms = design.terms[parameter]
    for names in dict.fromkeys(tuple(name for name, _ in term) for term in terms.coding.terms):
        if terms.formula or all(design.variables[name].levels for name in names):
            for values in product(*(_shown(design, name) for name in names)):
                if people_with(design, dict(zip(names, values, strict=True))):
                    yield dict(zip(names, values, strict=True))


def people_with(design: Design, values: Mapping[str, Any]) -> int:
    """How many participants have all the levels among `values`."""
    levels = {name: value for name, value in values.items() if design.variables[name].levels}
    return len(np.unique(design.participant_of_cell[design.matching(levels)]))


def column_name(variable: str) -> str:
    """A variable's column in these tables."""
    return f"file_{variable}" if variable in _TAKEN else variable


def _shown(design: Design, name: str) -> list[Any]:
    if levels := design.variables[name].levels:
        return list(levels)
    values = design.cells[name]
    usual = np.unique(np.quantile(values, [0.1, 0.9], method="nearest"))
    return usual.tolist() if len(usual) == 2 else [values.min(), values.max()]


def _change(draws: Draws, parameter: str, term: ScopedTerm, effect: np.ndarray) -> np.ndarray:
    """A main effect in the parameter's own units, for the median person at the baselines."""
    if len(term) > 1:
        return np.full(3, np.nan)
    terms, link = draws.design.terms[parameter], draws.links[parameter]
    variable = draws.design.variables[term[0][0]]
    partners = {n for t in terms.coding.terms if variable.name in dict(t) for n, _ in t}
    baselines = {name: level for name, level in terms.baselines.items() if name in partners}
    start = (draws.coefficients[parameter] @ draws.design.typical(parameter, baselines)).ravel()
    if variable.levels:
        return interval(link.value(start + effect) - link.value(start))
    step = effect * variable.sd  # A whole unit may lie far outside the data.
    return interval(link.value(start + step) - link.value(start - step)) / (2 * variable.sd)
