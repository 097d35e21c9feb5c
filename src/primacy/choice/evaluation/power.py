"""The power to show that the first outcome is special, with a given design and sample size."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from primacy.choice.checks import check_count, check_seed
from primacy.choice.evaluation.behaviour import MOST_SIMULATIONS
from primacy.choice.evaluation.repetition import analyse_each, exact_interval
from primacy.choice.inference.fitted import Fit
from primacy.choice.measures.offers import DesignError
from primacy.choice.measures.order.effect import first_outcome_test
from primacy.choice.models.model import Model
from primacy.choice.simulation.cells import ParameterDraws
from primacy.choice.simulation.players import Given, unpack
from primacy.choice.simulation.playing import simulate
from primacy.choice.streams import stream
from primacy.choice.tasks.task import Task
from primacy.choice.trials import Trials
from primacy.errors import InputError
from primacy.progress import progress

MOST_PARTICIPANTS = 100_000


def power(
    model: Fit | str | Model,
    bandit: Task,
    parameters: Given = None,
    *,
    sample_sizes: Sequence[int] = (),
    simulations: int = 100,
    seed: int = 0,
    checkpoints: str | Path | None = None,
) -> pd.DataFrame:
    """The share of simulated experiments in which `first_outcome_test` finds it special.

    Each experiment draws its participants, with replacement, from the fit or the table of
    `parameters`. One row for each number of `participants` (by default the bandit's own): `power`
    with its exact interval (`low`, `high`), the test's mean `difference`, and the share of
    experiments in which it was `measurable`. Where it never was, the power is missing. Finished
    experiments are kept in the folder `checkpoints`, and reused.
    """
    check_count("simulations", simulations, 2, MOST_SIMULATIONS)
    check_seed(seed)
    model, parameters = unpack(model, parameters)
    if isinstance(parameters, pd.DataFrame) and not len(parameters):
        raise InputError("There are no parameters to draw participants from.")
    sizes, rows = sample_sizes or [len(bandit.participants)], []
    casts = [cohort(bandit, size, stream(seed, "power", "roles")) for size in sizes]
    with progress(f"Power of {model.name}", simulations * len(casts)) as advance:
        for cast in casts:
            experiment = partial(_experiment, model, cast, parameters, seed)
            tested = analyse_each(experiment, _test, simulations, "power-v1", checkpoints, advance)
            size = len(cast.participants)
            rows.append({"model": model.name, "participants": size} | _summary(tested))
    return pd.DataFrame(rows)


def cohort(bandit: Task, size: int, random: np.random.Generator) -> Task:
    """The design for `size` participants, named from 1, who share out the original roles evenly."""
    check_count("A number of participants", size, 1, MOST_PARTICIPANTS)
    roles = np.resize(random.permutation(bandit.participants), size)
    return bandit.recast(roles.tolist(), names=[str(number + 1) for number in range(size)])


def _experiment(model: Model, cast: Task, parameters: Given, seed: int, number: int) -> Trials:
    random, names = stream(seed, "power", str(number)), cast.participants
    if isinstance(parameters, ParameterDraws):
        parameters.check_suits(cast)
        parameters = parameters.table(int(random.integers(parameters.count)))
    if isinstance(parameters, pd.DataFrame):
        parameters = _resampled(parameters, names, random)
    return simulate(model, cast, parameters, seed=int(random.integers(2**32)))


def _resampled(
    table: pd.DataFrame, names: Sequence[str], random: np.random.Generator
) -> pd.DataFrame:
    """People drawn with replacement, under new names. Each brings all of their cells."""
    if "participant" not in table and table.index.name == "participant":
        table = table.reset_index()
    person = pd.factorize(table["participant"])[0] if "participant" in table else range(len(table))
    rows = pd.Series(range(len(table))).groupby(np.asarray(person)).agg(list)
    drawn = rows.sample(len(names), replace=True, random_state=random).set_axis(list(names))
    cells = drawn.explode()
    return table.iloc[cells.to_numpy(int)].assign(participant=cells.index)


def _test(trials: Trials) -> tuple[float, float]:
    """The difference, and the low end of its interval."""
    try:
        test = first_outcome_test(trials)
    except DesignError:
        return np.nan, np.nan
    return test.difference, test.low


def _summary(results: np.ndarray) -> dict[str, float]:
    table = pd.DataFrame(results, columns=["difference", "low"])
    if table["difference"].isna().all():
        return dict.fromkeys(("power", "low", "high", "difference"), np.nan) | {"measurable": 0.0}
    return {
        **dict(zip(("power", "low", "high"), exact_interval(table["low"] > 0), strict=True)),
        "difference": table["difference"].mean(),
        "measurable": table["difference"].notna().mean(),
    }
