"""The power to detect outcome primacy with a given design and sample size."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from primacy.choice.checks import check_count, check_seed
from primacy.choice.evaluation.behaviour import MOST_SIMULATIONS, primacy_effect
from primacy.choice.inference.fitting import Fit
from primacy.choice.measures.offers import DesignError
from primacy.choice.models.model import Model
from primacy.choice.simulation.players import Given, unpack
from primacy.choice.simulation.playing import simulate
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
) -> pd.DataFrame:
    """The share of simulated experiments whose clustered 95% interval for A_H - A_L lies above 0.

    Each experiment draws its participants, with replacement, from the fit or the table of
    `parameters`. One row for each number of `participants` (by default the bandit's own): `power`
    with its exact interval (`low`, `high`), the mean `difference`, and the share of experiments
    in which primacy was `measurable`. Where it never was, the power is missing.
    """
    check_count("simulations", simulations, 2, MOST_SIMULATIONS)
    check_seed(seed)
    model, parameters = unpack(model, parameters)
    if isinstance(parameters, pd.DataFrame) and not len(parameters):
        raise InputError("There are no parameters to draw participants from.")
    random, rows = np.random.default_rng(seed), []
    casts = [cohort(bandit, size, random) for size in sample_sizes or [len(bandit.participants)]]
    with progress(f"Power of {model.name}", simulations * len(casts)) as advance:
        for cast in casts:
            results, names = [], cast.participants
            for run in random.integers(2**32, size=simulations):
                drawn = parameters
                if isinstance(parameters, pd.DataFrame):
                    drawn = parameters.sample(len(names), replace=True, random_state=random)
                    drawn = drawn.assign(participant=names)
                results.append(_effect(simulate(model, cast, drawn, seed=int(run))))
                advance(1)
            rows.append({"model": model.name, "participants": len(names)} | _summary(results))
    return pd.DataFrame(rows)


def cohort(bandit: Task, size: int, random: np.random.Generator) -> Task:
    """The design for `size` participants, named from 1, who share out the original roles evenly."""
    check_count("A number of participants", size, 1, MOST_PARTICIPANTS)
    roles = np.resize(random.permutation(bandit.participants), size)
    return bandit.recast(roles.tolist(), names=[str(number + 1) for number in range(size)])


def _effect(trials: Trials) -> tuple[float, float]:
    try:
        effect = primacy_effect(trials)
    except DesignError:
        return np.nan, np.nan
    return effect.value, effect.interval().low


def _summary(results: list[tuple[float, float]]) -> dict[str, float]:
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
