"""Falsification: models play the task freely, and are measured just as the people were."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from primacy.choice.checks import check_count
from primacy.choice.evaluation.signatures import Measure, measures_for
from primacy.choice.inference.fitted import Fit
from primacy.choice.measures.intervals import Estimate
from primacy.choice.measures.learning import mean_curves
from primacy.choice.measures.offers import DesignError
from primacy.choice.models.model import Model
from primacy.choice.simulation.play import Play
from primacy.choice.simulation.players import Given, unpack
from primacy.choice.simulation.playing import replicate
from primacy.choice.streams import seed_for
from primacy.choice.tasks.catalogue import task_of
from primacy.choice.tasks.task import Task
from primacy.choice.trials import Trials
from primacy.progress import progress

MOST_SIMULATIONS = 10_000
# Curves average as many runs as make up this many trials, after which they are smooth.
_TRIALS_FOR_CURVES = 200_000
COLUMNS = {"model": str, "measure": str} | dict.fromkeys(
    ["people", "people_low", "people_high", "simulated", "simulated_low", "simulated_high", "p"],
    float,
)


def check_behaviour(
    trials: Trials,
    model: Fit | str | Model,
    parameters: Given = None,
    *,
    bandit: Task | None = None,
    simulations: int = 20,
    seed: int = 0,
) -> pd.DataFrame:
    """Repeat the experiment with a model in the people's place, and measure both alike.

    One row for each `measure` that the design supports: the value for the `people` with its
    clustered interval (`people_low`, `people_high`), and the mean `simulated` value with the range
    of 95% of experiments (`simulated_low`, `simulated_high`).

    The model `passes` unless `p` is below .05. That is from a t-test of the difference, which
    counts the error of the people's value and of the simulations' mean, with Holm's correction for
    the number of measures.

    The measures are outcome primacy, the weight of rare events, the first switch, the switch rate,
    the risky rate, accuracy and the mean reward, and with two stages the effects of reward and of
    reward × transition on staying.

    Args:
        model: A `Fit`, or a model with `parameters` as for `simulate`. Sampling models work too.
            A fit by NUTS plays each repetition with another draw from its posterior.
        bandit: The experiment; by default, `task_of(trials)`. One with a `doubt` is refused.
    """
    check_count("simulations", simulations, 2, MOST_SIMULATIONS)
    player = unpack(model, parameters)[0]
    plays = plays_of(model, replayed(trials, model, bandit), parameters, simulations, seed)
    if isinstance(model, Fit) and len(model.estimates) < len(model.table):
        trials = trials.select(trials.frame["participant"].isin(model.estimates.index))
    measures = dict(measures_for(trials))
    people, runs = _take(measures, trials), []
    with progress(f"Simulating {player.name}", simulations) as advance:
        for play in plays:
            taken = _take({name: measures[name] for name in people}, play.to_trials())
            runs.append({name: each.value for name, each in taken.items()})
            advance(1)
    simulated = pd.DataFrame(runs, columns=list(people), dtype=float).dropna(axis=1, thresh=2)
    return behaviour_table(
        [
            (player.name, name, *_compare(people[name], each.dropna()))
            for name, each in simulated.items()
        ]
    )


def replayed(trials: Trials, model: Fit | str | Model, bandit: Task | None = None) -> Task:
    """The experiment as this model plays it. Its `doubt` covers the columns that a fit reads."""
    task = (bandit or task_of(trials)).for_models([unpack(model, {})[0]])
    posterior = model.posterior if isinstance(model, Fit) else None
    return task.keeping(posterior.design.cells) if posterior else task


def simulated_curves(model: Fit | Model, task: Task, simulations: int, seed: int) -> pd.DataFrame:
    """A model's mean `learning_curves`, over the first of the runs that `check_behaviour` takes."""
    count = min(simulations, _TRIALS_FOR_CURVES // len(task.design) + 1)
    curves = mean_curves(play.to_trials() for play in plays_of(model, task, None, count, seed))
    return curves.assign(model=unpack(model, {})[0].name)[["model", *curves]]


def behaviour_table(rows: list[tuple]) -> pd.DataFrame:
    """The table of `check_behaviour`, from rows with uncorrected p-values."""
    table = pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)
    ascending = table["p"].sort_values(kind="stable")
    holm = (ascending * np.arange(len(table), 0, -1)).cummax().clip(upper=1)
    return table.assign(p=holm, passes=holm >= 0.05)


def plays_of(
    model: Fit | str | Model, task: Task, parameters: Given, simulations: int, seed: int
) -> Iterator[Play]:
    """Participants who could not be fitted sit out."""
    if isinstance(model, Fit) and len(model.estimates) < len(model.table):
        task = task.recast(list(model.estimates.index))
    own_seed = seed_for(seed, "behaviour")
    return replicate(model, task, parameters, simulations=simulations, seed=own_seed)


def _compare(people: Estimate, runs: pd.Series) -> tuple[float, ...]:
    """One experiment varies at least as much as the runs do, however well its people agree."""
    mean, spread, count = runs.mean(), runs.var(), len(runs)
    variance, df = people.variance()
    if not variance > spread:
        variance, df = spread, count - 1
    gap, error = abs(people.value - mean), np.sqrt(variance + spread / count)
    equal = gap <= 1e-9 * abs(mean)
    p = 1.0 if equal else 2 * stdtr(df, -gap / error) if error else 0.0
    margin = stdtrit(count - 1, 0.975) * np.sqrt(spread * (1 + 1 / count))
    return people.value, *people.interval()[1:], mean, mean - margin, mean + margin, p


def _take(measures: dict[str, Measure], trials: Trials) -> dict[str, Estimate]:
    taken = {}
    for name, measure in measures.items():
        with suppress(DesignError):
            taken[name] = measure(trials)
    return taken
