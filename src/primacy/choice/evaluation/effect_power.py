"""The power to find a stated difference between groups or sessions, at several sample sizes."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from primacy.choice.checks import check_count, check_seed
from primacy.choice.evaluation.behaviour import MOST_SIMULATIONS
from primacy.choice.evaluation.repetition import analyse_each, exact_interval
from primacy.choice.hierarchy.nuts import Nuts
from primacy.choice.hierarchy.priors import prior_for
from primacy.choice.inference.methods import check_priors, fit
from primacy.choice.models.catalogue import get_model
from primacy.choice.models.model import Model
from primacy.choice.simulation.playing import simulate
from primacy.choice.simulation.population import Population, check_stated, two_level_study
from primacy.choice.simulation.stated import StatedEffect
from primacy.choice.streams import stream
from primacy.choice.tasks.task import Task
from primacy.choice.trials import Trials
from primacy.progress import log, progress, quiet

FEWEST_PARTICIPANTS, MOST_PARTICIPANTS = 6, 5000
_ENDS = ["estimate", "low", "high"]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EffectPower:
    """What `effect_power` found, in simulated studies.

    Attributes:
        table: By number of `participants`, in all: the `power` with its exact 95% interval (`low`,
            `high`), and the shares of studies that found the `wrong_sign` or were `unconverged`.
        studies: Each one's `estimate` of the effect on the scale of the link, with its interval.
            They are missing where it has not `converged`.
        population: The simulated people. Its `table()` has, by `parameter` and `treatment`, the
            `typical` value, the `spread`, and the range of 95% of them (`low`, `high`).
    """

    model: Model
    effect: StatedEffect
    nuts: Nuts
    table: pd.DataFrame
    studies: pd.DataFrame
    population: Population

    def __repr__(self) -> str:
        return f"{self.effect.describe()}\n{self.table.round(2).to_string(index=False)}"

    def settings(self) -> dict[str, Any]:
        """What was stated, and how the studies were fitted."""
        priors = {p.name: prior_for(p.name, self.nuts.priors).describe() for p in self.model.free}
        sampler = {"priors": priors, "chains": self.nuts.chains, "draws": self.nuts.draws}
        return asdict(self.effect) | sampler


def effect_power(
    model: str | Model,
    bandit: Task,
    effect: StatedEffect,
    *,
    pilot: Trials | None = None,
    sample_sizes: Sequence[int] = (),
    simulations: int = 100,
    nuts: Nuts | None = None,
    seed: int = 0,
    checkpoints: str | Path | None = None,
) -> EffectPower:
    """Simulate studies of new people with this effect, and `fit` each by NUTS.

    A study finds the effect if it converges and its 95% interval lies on the right side of 0. With
    equal values stated, either side counts, and the power is the rate of false findings.

    Each study is fitted with `PARAMETER ~ treatment`. Its people's parameters are independent, and
    normal on the default link. Within people, half are treated first. Sizes run from 6 to 5,000.

    Args:
        bandit: The task. Within people, everyone plays it twice.
        pilot: Trials whose empirical-Bayes fit gives the values that the effect does not state.
        sample_sizes: Numbers of participants, both groups together; by default the task's own.
        checkpoints: A folder in which finished studies are kept, and from which they are reused.
    """
    check_count("simulations", simulations, 2, MOST_SIMULATIONS)
    check_seed(seed)
    model, nuts = get_model(model), nuts or Nuts()
    check_priors(nuts, [model])
    check_stated(model, effect, complete=pilot is None)
    sizes, bandit = sample_sizes or [len(bandit.participants)], bandit.for_models([model])
    for size in sizes:
        check_count("A number of participants", size, FEWEST_PARTICIPANTS, MOST_PARTICIPANTS)
    bandit.check_playable()
    pooled = partial(fit, method="empirical-bayes", seed=seed, checkpoints=checkpoints)
    population = Population.of(model, bandit, effect, pooled(pilot, model) if pilot else None)
    plans = {n: two_level_study(bandit, n, effect.within, stream(seed, "roles")) for n in sizes}
    analysis = partial(_estimate, model, effect, nuts, seed)
    settings = repr((model.name, model.parameters, effect.formula, nuts, seed)).encode()
    name, parts = f"effect-v1-{hashlib.sha256(settings).hexdigest()[:16]}", {}
    with progress(f"Power for {effect.parameter}", simulations * sum(plans)) as advance:
        for size, plan in plans.items():
            study = partial(simulated_study, model, plan, population, seed)
            step = partial(lambda size, count: advance(size * count), size)
            found = analyse_each(study, analysis, simulations, name, checkpoints, step)
            parts[size] = pd.DataFrame(found, range(1, simulations + 1), _ENDS)
    studies = pd.concat(parts, names=["participants", "study"]).reset_index()
    studies["converged"] = studies["estimate"].notna()
    if failed := int((~studies["converged"]).sum()):
        log.warning("%d of %d studies did not converge, and count as misses.", failed, len(studies))
    return EffectPower(
        model=model,
        effect=effect,
        nuts=nuts,
        table=power_table(studies, effect, model.name),
        studies=studies,
        population=population,
    )


def simulated_study(
    model: Model, plan: Task, population: Population, seed: int, number: int
) -> Trials:
    """The trials of new people, who share no random numbers with those of another study."""
    random = stream(seed, "study", str(len(plan.participants)), str(number))
    return simulate(model, plan, population.draw(plan, random), seed=int(random.integers(2**32)))


def power_table(studies: pd.DataFrame, effect: StatedEffect, model: str) -> pd.DataFrame:
    """A study that has not converged found nothing."""
    sign = np.sign(effect.treated - effect.control)
    found = 1 * (studies["low"] > 0) - 1 * (studies["high"] < 0)
    outcomes = studies.assign(hit=found == sign if sign else found != 0, wrong=found * sign < 0)
    rows = [
        (size, *exact_interval(each["hit"]), each["wrong"].mean(), (~each["converged"]).mean())
        for size, each in outcomes.groupby("participants", sort=False)
    ]
    columns = ["participants", "power", "low", "high", "wrong_sign", "unconverged"]
    table = pd.DataFrame(rows, columns=columns).assign(model=model, parameter=effect.parameter)
    return table[["model", "parameter", *columns]]


def _estimate(
    model: Model, effect: StatedEffect, nuts: Nuts, seed: int, trials: Trials
) -> Sequence[float]:
    with quiet():
        fitted = fit(trials, model, method=nuts, effects=effect.formula, seed=seed)
    return [np.nan] * 3 if fitted.doubt else fitted.effects[_ENDS].iloc[0].tolist()
