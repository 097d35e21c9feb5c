"""Posterior predictive checks: the task's own curves, by group and by condition."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from primacy.choice.checks import check_count
from primacy.choice.evaluation.behaviour import MOST_SIMULATIONS, plays_of, replayed
from primacy.choice.inference.fitted import Fit
from primacy.choice.measures.intervals import share_interval
from primacy.choice.measures.learning import KEYS, events_of
from primacy.choice.tasks.task import Task
from primacy.choice.trials import Trials, as_labels, natural_order
from primacy.errors import InputError
from primacy.progress import progress

MOST_LEVELS = 6
_KEYS = ["variable", "level", *KEYS]
_PEOPLE = ["choices", "people", "people_low", "people_high"]


def predictive_checks(
    fitted: Fit, *, bandit: Task | None = None, simulations: int = 30, seed: int = 0
) -> pd.DataFrame:
    """The people's `learning_curves` beside those of the model playing freely, for each group.

    Each repetition of the experiment takes another draw from the posterior of a fit by NUTS. The
    rows are those of `learning_curves`, for each `level` of each `variable` in the effects.
    Variables are crossed if that makes at most six levels, and a number is split at its median.

    `people` is their share of `choices`, with a clustered 95% interval (`people_low`,
    `people_high`). `simulated` is the model's mean, with the range of 95% of its experiments on
    the same people (`simulated_low`, `simulated_high`).

    Args:
        bandit: The experiment; by default, `task_of` the trials. One with a `doubt` is refused.
    """
    check_count("simulations", simulations, 2, MOST_SIMULATIONS)
    if fitted.posterior is None:
        raise InputError("Predictive checks need a fit by NUTS. For others, use check_behaviour.")
    trials, design = fitted.trials, fitted.posterior.design
    task, places = replayed(trials, fitted, bandit), _places(trials)
    groupings = {
        name: pd.Series(levels[design.cell_of_row], places)
        for name, levels in _groupings(design.cells).items()
    }
    rows = [
        (*key, len(each), each["event"].mean(), *share_interval(each, each["event"])[1:])
        for events in _events(trials, groupings)
        for key, each in events.groupby(_KEYS, dropna=False, observed=True)
    ]
    people = pd.DataFrame(rows, columns=[*_KEYS, *_PEOPLE]).astype({"after": "str"})
    runs: list[pd.DataFrame] = []
    with progress(f"Simulating {fitted.model.name}", simulations) as advance:
        for play in plays_of(fitted, task, None, simulations, seed):
            runs.extend(map(_shares, _events(play.to_trials(), groupings)))
            advance(1)
    table = people.merge(_predicted(pd.concat(runs)), how="left", on=_KEYS) if runs else people
    return table.assign(model=fitted.model.name)[["model", *table]]


def _groupings(cells: pd.DataFrame) -> dict[str, pd.Categorical]:
    """By variable, each cell's level."""
    levels = {str(name): _levels(cells[name]) for name in cells.columns.drop("participant")}
    if not levels:
        return {"": pd.Categorical(["everyone"] * len(cells))}
    crossed = pd.DataFrame(levels).groupby(list(levels), observed=True)
    if crossed.ngroups > MOST_LEVELS or len(levels) == 1:
        return levels
    names = pd.Index([", ".join(each) for each in crossed.size().index])
    return {", ".join(levels): pd.Categorical(names[crossed.ngroup()], names.unique())}


def _levels(column: pd.Series) -> pd.Categorical:
    if pd.api.types.is_numeric_dtype(column) and column.nunique() > MOST_LEVELS:
        middle = min(column.median(), column[column < column.max()].max())
        names = pd.Index([f"up to {middle:g}", f"above {middle:g}"])
        return pd.Categorical.from_codes((column > middle).astype(int), names)
    labels = as_labels(column)
    return pd.Categorical(labels, natural_order(labels))


def _places(trials: Trials) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(trials.frame[["participant", "block", "trial"]])


def _events(trials: Trials, groupings: dict[str, pd.Series]) -> Iterator[pd.DataFrame]:
    """Each measure's events under each grouping. They are found on whole sequences of trials."""
    places = _places(trials)
    levels = {name: each.reindex(places).array for name, each in groupings.items()}
    if any(each.isna().any() for each in levels.values()):
        raise InputError("The task has trials that were not fitted. Give the fit's own experiment.")
    for measure, events in events_of(trials):
        for name, level in levels.items():
            yield events.assign(variable=name, level=level[events.index], measure=measure)


def _shares(events: pd.DataFrame) -> pd.DataFrame:
    shares = events.groupby(_KEYS, dropna=False, observed=True, as_index=False)["event"].mean()
    return shares.astype(dict.fromkeys(["level", "series", "after"], "str"))


def _predicted(shares: pd.DataFrame) -> pd.DataFrame:
    """The mean share, and a t prediction interval for one more experiment."""
    runs = shares.groupby(_KEYS, dropna=False)["event"]
    mean, count = runs.mean(), runs.size()
    margin = stdtrit(count - 1, 0.975) * runs.std() * np.sqrt(1 + 1 / count)
    ends = {"simulated_low": mean - margin, "simulated_high": mean + margin}
    return pd.DataFrame({"simulated": mean, **ends}).clip(0, 1).reset_index()
