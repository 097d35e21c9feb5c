"""Confidence intervals from the profile likelihood, which stay valid on and near a bound."""

import numpy as np
import pandas as pd
from scipy.special import chdtri

from primacy.choice.inference.descent import descend
from primacy.choice.inference.fitting import (
    Fit,
    check_maximum_likelihood,
    likelihood_of,
    positions_of,
)
from primacy.choice.inference.likelihood import Likelihood
from primacy.errors import InputError
from primacy.progress import progress

# Shares of the way from the estimate to a bound that are tried first, outermost first, so that a
# second region of good values is not overlooked. Bisection then finds the edge.
_PROBES, _BISECTIONS = (1, 2 / 3, 1 / 3), 8


def profile_intervals(fitted: Fit, *, confidence: float = 0.95) -> pd.DataFrame:
    """The values of each parameter that a likelihood-ratio test does not reject.

    The other parameters are fitted again at every value. One row a participant and parameter:
    `participant`, `model`, `parameter`, `estimate`, `low`, `high`. An interval that reaches a
    bound ends there: the data do not rule out values beyond it.
    """
    if not 0 < confidence < 1:
        raise InputError(f"confidence lies between 0 and 1, such as 0.95; got {confidence}.")
    check_maximum_likelihood(fitted, "profile_intervals")
    likelihood, free = likelihood_of(fitted.trials, fitted.model), fitted.model.free
    people, positions = positions_of(fitted, likelihood)
    table = pd.MultiIndex.from_product(
        [fitted.estimates.index, [fitted.model.name], [each.name for each in free]],
        names=["participant", "model", "parameter"],
    ).to_frame(index=False)
    if table.empty:
        return table.assign(estimate=np.nan, low=np.nan, high=np.nan)
    limit = likelihood.loss(people, positions) + chdtri(1, 1 - confidence) / 2
    edges = _edges(likelihood, people, positions, limit)
    own = [likelihood.ranges[each.name].of(people[:, None]) for each in free]
    values = np.stack([each.value_at(edges[:, i]) for i, each in enumerate(own)], axis=1)
    estimate = fitted.estimates[[each.name for each in free]].to_numpy().ravel()
    low, high = values.reshape(-1, 2).T
    return table.assign(
        estimate=estimate, low=np.minimum(low, estimate), high=np.maximum(high, estimate)
    )


def _edges(
    likelihood: Likelihood, people: np.ndarray, positions: np.ndarray, limit: np.ndarray
) -> np.ndarray:
    """Where the profile passes `limit`, as positions by participant, parameter and side."""
    count, dimensions = positions.shape
    who, axis, bound = np.indices((count, dimensions, 2)).reshape(3, -1)
    origin, held, last_good = (
        positions[who, axis],
        np.eye(dimensions, dtype=bool)[axis],
        positions[who],
    )
    inside, outside = np.zeros(len(who)), np.ones(len(who))

    def probe(rows: np.ndarray, share: np.ndarray) -> None:
        if not rows.size:
            return
        value = origin[rows] + share * (bound[rows] - origin[rows])
        starts, most = np.where(held[rows], value[:, None], last_good[rows]), limit[who[rows]]
        found = descend(likelihood.surface, people[who[rows]], starts, held[rows], most, most)
        good = found.loss <= most
        inside[rows[good]], outside[rows[~good]] = share[good], share[~good]
        last_good[rows[good]] = found.positions[good]

    with progress(f"Profiling {likelihood.model.name}", len(_PROBES) + _BISECTIONS) as advance:
        for share in _PROBES:
            rows = np.flatnonzero(inside == 0)
            probe(rows, np.full(len(rows), share))
            advance(1)
        for _ in range(_BISECTIONS):
            rows = np.flatnonzero(inside < 1)
            probe(rows, (inside[rows] + outside[rows]) / 2)
            advance(1)
    edge = np.where(inside == 1, bound, origin + (inside + outside) / 2 * (bound - origin))
    return edge.reshape(count, dimensions, 2)
