"""Predicting each problem's share of risky choices, and the tournament's scores for that."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from primacy.choice.models.model import Model
from primacy.choice.simulation.playing import Given
from primacy.studies.outcome_primacy.blocks import Experiment

_MOST_RUNS = 1000
# The search has its own random numbers, so that it cannot fit those by which it is scored.
_SEARCH_SEED = 1


def predict(
    model: str | Model, parameters: Given, experiment: Experiment, error: float
) -> np.ndarray:
    """The rate in each problem, simulated until its standard error is `error` on average."""
    moments = []
    for blocks in experiment.runs(model, _MOST_RUNS, parameters):
        moments.append(blocks.by_problem(blocks.rates()[:, None] ** [1, 2]))
        mean, square = np.mean(moments, axis=0).T
        players = len(moments) * len(blocks.problem) / len(mean)
        if np.mean(square - mean**2) / players <= error**2:
            break
    return mean


def scores(predicted: np.ndarray, observed: np.ndarray) -> dict[str, float]:
    """P_agree in percent, Pearson's ρ, and the mean squared difference times 1000."""
    return {
        "agreement": 100 * np.mean((predicted > 0.5) == (observed > 0.5)),
        "correlation": np.corrcoef(predicted, observed)[0, 1],
        "msd": 1000 * np.mean((predicted - observed) ** 2),
    }


def fit_homogeneous(
    model: Model,
    origin: Mapping[str, float] | pd.Series,
    experiment: Experiment,
    observed: np.ndarray,
    evaluations: int,
) -> dict[str, float]:
    """One set of parameters for everyone, with the least MSD that Nelder-Mead finds.

    Every evaluation uses the same random numbers, so that the search sees the parameters' effect
    and not fresh noise.
    """

    def values_at(position: np.ndarray) -> dict[str, float]:
        return {p.name: float(p.value_at(x)) for p, x in zip(model.free, position, strict=True)}

    def msd(position: np.ndarray) -> float:
        (blocks,) = experiment.runs(model, 1, values_at(position), _SEARCH_SEED)
        return scores(blocks.by_problem(blocks.rates()), observed)["msd"]

    start = np.array([each.position_of(np.asarray(origin[each.name])) for each in model.free])
    simplex = np.vstack([start, start + np.diag(np.where(start < 0.5, 0.15, -0.15))])
    options = {"initial_simplex": simplex, "maxfev": evaluations, "xatol": 0.02, "fatol": 0.02}
    found = minimize(
        msd, start, method="Nelder-Mead", bounds=[(0, 1)] * len(start), options=options
    )
    return values_at(found.x)
