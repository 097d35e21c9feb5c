"""The power to show that the first outcome is special, with a given design and sample size."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from primacy.choice.checks import check_count, check_seed
from primacy.choice.evaluation.behaviour import MOST_SIMULATIONS
from primacy.choice.inference.fitting import Fit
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
from primacy.files import atomic_write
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
            results = _test_each(experiment, simulations, checkpoints, advance)
            size = len(cast.participants)
            rows.append({"model": model.name, "participants": size} | _summary(results))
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


def _test_each(
    experiment: Callable[[int], Trials],
    count: int,
    checkpoints: str | Path | None,
    advance: Callable[[float], None],
) -> np.ndarray:
    """Each experiment's difference and the low end of its interval.

    Simulating is quick and testing is slow, so a result is stored under a digest of its trials.
    """
    results = np.full((count, 2), np.nan)
    for number in range(count):
        trials = experiment(number)
        path = Path(checkpoints, f"power-v1-{_digest(trials)}.npy") if checkpoints else None
        if path and path.exists():
            results[number] = np.load(path)
        else:
            with suppress(DesignError):
                test = first_outcome_test(trials)
                results[number] = test.difference, test.low
            if path:
                path.parent.mkdir(parents=True, exist_ok=True)
                with atomic_write(path) as file:
                    np.save(file, results[number])
        advance(1)
    return results


def _digest(trials: Trials) -> str:
    rows = pd.util.hash_pandas_object(trials.frame, index=False).to_numpy()
    return hashlib.sha256(rows.tobytes()).hexdigest()[:32]


def _summary(results: np.ndarray) -> dict[str, float]:
    table = pd.DataFrame(results, columns=["difference", "low"])
    if table["difference"].isna().all():
        return dict.fromkeys(("power", "low", "high", "difference"), np.nan) | {"measurable": 0.0}
    hits = int((table["low"] > 0).sum())
    misses = len(table) - hits
    return {
        "power": hits / len(table),
        "low": betaincinv(hits, misses + 1, 0.025) if hits else 0.0,
        "high": betaincinv(hits + 1, misses, 0.975) if misses else 1.0,
        "difference": table["difference"].mean(),
        "measurable": table["difference"].notna().mean(),
    }
