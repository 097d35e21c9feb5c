"""Whether the estimates depend on choices that the data did not make: bounds and priors."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from primacy.choice.evaluation.splitting import rank_correlation
from primacy.choice.inference.fitted import Fit
from primacy.choice.inference.fitting import check_maximum_likelihood, fit
from primacy.choice.inference.hierarchical import FEWEST_PARTICIPANTS, fit_hierarchical
from primacy.choice.models.parameters import Parameter


def robustness(fitted: Fit, *, checkpoints: str | Path | None = None) -> pd.DataFrame:
    """Fit again under other bounds, and hierarchically under a weak and a strong prior.

    Ranges other than those of rates and probabilities are widened, and then narrowed, by a third
    on their own scale. One row a `variant` and `parameter`: its `lower_bound`, `upper_bound` and
    `median`, the rank `correlation` with the original estimates, and the variant's total
    `negative_log_likelihood`.
    """
    check_maximum_likelihood(fitted, "robustness")
    variants = {"as fitted": fitted}
    for name, change in ("wider bounds", 1 / 6), ("narrower bounds", -1 / 6):
        stretched = [_stretched(p.declared or p, change) for p in fitted.model.parameters]
        model = replace(fitted.model, parameters=stretched)
        settings = {"starts": fitted.starts, "seed": fitted.seed}
        variants[name] = fit(fitted.trials, model, checkpoints=checkpoints, **settings)
    if len(fitted.estimates) >= FEWEST_PARTICIPANTS:
        for weight in (0.1, 5):
            variants[f"hierarchical, prior weight {weight}"] = fit_hierarchical(
                fitted, prior_weight=weight
            )
    rows = [
        (
            fitted.model.name,
            name,
            p.name,
            *map(float, p.bounds),
            other.estimates[p.name].median(),
            rank_correlation(fitted.table[p.name].to_numpy(), other.table[p.name].to_numpy()),
            other.table["negative_log_likelihood"].sum(),
        )
        for name, other in variants.items()
        for p in other.model.free
    ]
    names = ["model", "variant", "parameter", "lower_bound", "upper_bound", "median"]
    return pd.DataFrame(rows, columns=[*names, "correlation", "negative_log_likelihood"])


def _stretched(parameter: Parameter, change: float) -> Parameter:
    """With each bound moved outwards by a share of the range, unless it ends the domain."""
    if parameter.scale == "logit" or parameter.is_fixed:
        return parameter
    ends = np.log(parameter.bounds) if parameter.scale == "log" else np.array(parameter.bounds)
    moved = ends + np.diff(ends) * [-change, change]
    moved = np.clip(np.exp(moved) if parameter.scale == "log" else moved, *parameter.domain)
    low, high = np.where(np.equal(parameter.bounds, parameter.domain), parameter.bounds, moved)
    return replace(parameter, low=float(low), high=float(high))
