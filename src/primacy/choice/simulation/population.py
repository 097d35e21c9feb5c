"""The people behind a stated effect, and a simulated study of them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from primacy.choice.hierarchy.priors import Link, Prior
from primacy.choice.inference.fitted import Fit
from primacy.choice.models.model import Model
from primacy.choice.models.parameters import Parameter, reward_scale
from primacy.choice.simulation.playing import sample_payoffs
from primacy.choice.simulation.stated import COLUMN, LEVELS, StatedEffect
from primacy.choice.tasks.task import Task
from primacy.errors import InputError, unknown_name

_NORMAL = ndtri((np.arange(4000) + 0.5) / 4000)
_WIDEST = 3.0  # On the probit scale, where most people are then at a bound.


class Normal(NamedTuple):
    """A parameter over people. It is normal on the scale of its link, with a mean at each level."""

    link: Link
    means: np.ndarray
    deviation: float


@dataclass(frozen=True, eq=False)
class Population:
    """Independent distributions of a model's free parameters, under both levels of an effect."""

    effect: StatedEffect
    parameters: Mapping[str, Normal]

    @classmethod
    def of(
        cls, model: Model, task: Task, effect: StatedEffect, pilot: Fit | None = None
    ) -> "Population":
        """`pilot` is an empirical-Bayes fit, which gives all that the effect does not state."""
        check_stated(model, effect, complete=pilot is None)
        free = model.on(reward_scale(sample_payoffs(task)), task.most_offered).free
        return cls(effect, {each.name: _normal(each, effect, pilot) for each in free})

    def draw(self, study: Task, random: np.random.Generator) -> pd.DataFrame:
        """New people for a `two_level_study`: a row for each participant and level."""
        cells = study.design[["participant", COLUMN]].drop_duplicates(ignore_index=True)
        person, level = pd.factorize(cells["participant"])[0], 1 * (cells[COLUMN] == LEVELS[1])
        shared = self.effect.correlation
        for name, (link, means, deviation) in self.parameters.items():
            lasting, passing = random.normal(size=(2, len(cells)))
            scores = shared**0.5 * lasting[person] + (1 - shared) ** 0.5 * passing
            cells[name] = link.value(means[level] + deviation * scores)
        return cells

    def people(self, count: int, random: np.random.Generator) -> pd.DataFrame:
        """People under the first level, the second, and so on in turn."""
        level = np.arange(count) % 2
        return pd.DataFrame(
            {
                name: link.value(random.normal(means[level], deviation))
                for name, (link, means, deviation) in self.parameters.items()
            }
        )

    def table(self) -> pd.DataFrame:
        """The `typical` value, the `spread`, and the range of 95% of people, in natural units."""
        rows = [
            (name, level, np.median(values), values.std(), *np.quantile(values, [0.025, 0.975]))
            for name, (link, means, deviation) in self.parameters.items()
            for level, mean in zip(LEVELS, means, strict=True)
            for values in [link.value(mean + deviation * _NORMAL)]
        ]
        return pd.DataFrame(rows, columns=["parameter", COLUMN, "typical", "spread", "low", "high"])


def two_level_study(task: Task, size: int, within: bool, random: np.random.Generator) -> Task:
    """The task for `size` people, who share out its roles, with the level of each trial.

    Groups are equal. Within people, each plays the task twice, and half are treated first.
    """
    sessions = 1 + within
    roles = np.resize(random.permutation(task.participants), size * sessions)
    cast = task.recast(roles.tolist(), names=[str(number + 1) for number in range(len(roles))])
    person, session = np.divmod(np.arange(len(roles)).repeat(cast.spans[1]), sessions)
    treated = random.permutation(size)[person] % 2 != session
    design = cast.design.assign(participant=person + 1, **{COLUMN: np.array(LEVELS)[1 * treated]})
    if within:
        design["block"] = pd.Series(session + 1).astype("str") + "-" + design["block"]
    names = [str(number + 1) for number in range(size)]
    people = cast.covariates.iloc[::sessions].set_axis(names).drop(columns=COLUMN, errors="ignore")
    withheld = {name: doubt for name, doubt in cast.withheld.items() if name != COLUMN}
    return replace(cast, design=design, covariates=people, withheld=withheld)


def check_stated(model: Model, effect: StatedEffect, complete: bool) -> None:
    """Refuse names that are not free, and if it must be `complete`, an effect that leaves gaps."""
    free = [each.name for each in model.free]
    if unknown := {effect.parameter, *effect.typical, *effect.spread}.difference(free):
        raise unknown_name(f"free parameter of {model.name}", min(unknown), free)
    given = {"--typical": {effect.parameter, *effect.typical}, "--spread": effect.spread}
    gaps = {flag: [f"{n}=VALUE" for n in free if n not in names] for flag, names in given.items()}
    if complete and any(gaps.values()):
        flags = " ".join(" ".join([flag, *names]) for flag, names in gaps.items() if names)
        raise InputError(
            "Power depends on the typical value of every parameter, and on its standard deviation "
            f"across people. Add {flags}, or give a pilot's trials as DATA."
        )


def _normal(parameter: Parameter, effect: StatedEffect, pilot: Fit | None) -> Normal:
    name, link = parameter.name, Link.of(parameter, Prior())
    below, typical, above = _seen(pilot, name) if pilot else [np.nan] * 3
    values = np.full(2, effect.typical.get(name, typical))
    if name == effect.parameter:
        values = np.array([effect.control, effect.treated])
    stated, (low, high) = name in (effect.parameter, *effect.typical), parameter.bounds
    if stated and not (low < values.min() and values.max() < high):
        raise InputError(
            f"A typical {name} must lie between its bounds, {low:g} and {high:g}, and not on one. "
            "Change it, or the bounds with --bound, or hold it still with --fix."
        )
    means = link.predictor(values)
    if name in effect.spread:
        return Normal(link, means, _deviation(name, link, means[0], effect.spread[name]))
    return Normal(link, means, float(link.predictor(above) - link.predictor(below)) / 2)


def _seen(pilot: Fit, name: str) -> np.ndarray:
    """A parameter at the group's median, and one standard deviation to either side."""
    assert pilot.group is not None
    row = pilot.group[pilot.group["parameter"] == name].iloc[0]
    parameter = next(each for each in pilot.model.free if each.name == name)
    return parameter.value_at(ndtr(row["probit_mean"] + row["probit_sd"] * np.array([-1, 0, 1])))


def _deviation(name: str, link: Link, mean: float, spread: float) -> float:
    """The standard deviation on the link's scale that gives this `spread` in natural units."""

    def natural(deviation: float) -> float:
        return float(link.value(mean + deviation * _NORMAL).std()) if deviation else 0.0

    if spread > natural(_WIDEST):
        raise InputError(
            f"Within its bounds, {name} cannot have a standard deviation of {spread:g} across "
            f"people. Give a spread below {natural(_WIDEST):.2g}."
        )
    return brentq(lambda deviation: natural(deviation) - spread, 0, _WIDEST)
