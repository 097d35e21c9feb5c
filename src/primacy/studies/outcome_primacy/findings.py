"""What each part of the study hands back: measures with their uncertainty, and tables."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from primacy.studies.study import Tables

SPREAD = ["measured", "standard_error", "low", "high"]
_F_RATIOS = ["anova_first_outcome", "anova_p_high", "anova_interaction"]


def measures(learner: str, values: Mapping[str, float | tuple[float, ...]]) -> pd.DataFrame:
    """Rows of results. A value is a number, or a tuple with the first columns of `SPREAD`."""
    rows = [dict(zip(SPREAD, np.atleast_1d(value), strict=False)) for value in values.values()]
    return pd.DataFrame(rows, columns=SPREAD, dtype=float).assign(
        learner=learner, measure=list(values)
    )


def measures_over(learner: str, runs: Iterable[Mapping[str, float]]) -> pd.DataFrame:
    """Rows of results, from the measures of each simulated experiment.

    An F with one degree of freedom is a squared t, so its interval is made for the root.

    >>> runs = [{"anova_p_high": f} for f in (0.01, 1, 4, 0.25, 9, 1)]
    >>> measures_over("ric", runs)[["low", "high"]].round(1).to_numpy().tolist()
    [[0.0, 17.8]]
    """
    table = pd.DataFrame(runs)
    rows, squares = spread(table), table.columns.intersection(_F_RATIOS)
    rows.loc[squares, ["low", "high"]] = spread(table[squares] ** 0.5)[["low", "high"]].clip(0) ** 2
    return rows.reset_index(names="measure").assign(learner=learner)


def spread(runs: pd.DataFrame | ArrayLike) -> pd.DataFrame:
    """For each column, the mean of simulated experiments, their SD and a 95% prediction interval.

    The SD is the standard error of one experiment with these participants and problems.
    """
    table = pd.DataFrame(runs)
    mean, count = table.mean(), table.count()
    margin = stdtrit(count - 1, 0.975) * table.std() * np.sqrt(1 + 1 / count)
    columns = mean, table.std(), mean - margin, mean + margin
    return pd.DataFrame(dict(zip(SPREAD, columns, strict=True)))


def joined(parts: Iterable[Tables]) -> Tables:
    """Stack the tables that share a name."""
    by_name: dict[str, list[pd.DataFrame]] = {}
    for part in parts:
        for name, table in part.items():
            by_name.setdefault(name, []).append(table)
    return {name: pd.concat(tables, ignore_index=True) for name, tables in by_name.items()}
