"""From the sampler's flat arrays to names that a user knows."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from primacy.choice.hierarchy.design import Design
from primacy.choice.hierarchy.draws import Draws
from primacy.choice.hierarchy.population import Population, ratios, spread_names
from primacy.choice.hierarchy.priors import Prior
from primacy.choice.hierarchy.transition import Iteration

_STATISTICS = "diverging", "n_steps", "energy", "step_size", "acceptance_rate"


def by_parameter(
    design: Design, priors: Mapping[str, Prior], population: Population, kept: Iteration
) -> dict[str, Any]:
    """The fields of `Draws` that hold draws."""
    coefficients, log_spreads, contrasts = population.parts(kept.group)
    items = design.terms.items()
    spreads = _split(np.exp(log_spreads), {n: len(spread_names(terms)) for n, terms in items})
    return {
        "coefficients": _split(coefficients, {n: terms.fixed.shape[1] for n, terms in items}),
        "spreads": spreads,
        "level_spreads": dict(_by_level(design, priors, spreads, contrasts)),
        "people": _split(kept.people.mT, {n: terms.random.shape[1] for n, terms in items}),
        "statistics": {name: getattr(kept, name) for name in _STATISTICS},
    }


def without_parameters(
    design: Design, fixed: Mapping[str, np.ndarray], shape: tuple[int, int]
) -> Draws:
    nothing: dict[str, Any] = {
        n: {} for n in ("priors", "links", "coefficients", "spreads", "people")
    }
    return Draws(
        design=design,
        **nothing,
        fixed=fixed,
        statistics={"diverging": np.zeros(shape, bool)},
        diagnostics=pd.DataFrame(columns=["quantity", "r_hat", "ess_bulk", "ess_tail"]),
        problems=(),
        warmup=0,
    )


def quantities(design: Design, priors: Mapping[str, Prior]) -> list[str]:
    items = design.terms.items()
    fixed = [f"{name}: {column}" for name, terms in items for column in terms.fixed_names]
    spreads = [f"{name}: sd of {each}" for name, terms in items for each in spread_names(terms)]
    contrasts = [
        f"{parameter}: sd of {source} by {variable}[{number + 1}]"
        for parameter, source, variable, columns in ratios(design, priors)
        for number in range(columns.shape[1])
    ]
    return fixed + spreads + contrasts


def _by_level(
    design: Design,
    priors: Mapping[str, Prior],
    spreads: Mapping[str, np.ndarray],
    contrasts: np.ndarray,
) -> Iterator[tuple[tuple[str, str, str, str], np.ndarray]]:
    for parameter, source, variable, columns in ratios(design, priors):
        own, contrasts = np.split(contrasts, [columns.shape[1]], axis=-1)
        middle = spreads[parameter][..., spread_names(design.terms[parameter]).index(source)]
        for level, row in zip(design.variables[variable].levels, columns, strict=True):
            yield (parameter, source, variable, level), middle * np.exp(own @ row)


def _split(draws: np.ndarray, widths: Mapping[str, int]) -> dict[str, np.ndarray]:
    parts = np.split(draws, np.cumsum(list(widths.values()))[:-1], axis=-1)
    return dict(zip(widths, parts, strict=True))
