"""`recover`: can this design tell the parameters, and the models, apart?"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from primacy.choice.checks import check_count, check_seed
from primacy.choice.evaluation.behaviour import MOST_SIMULATIONS
from primacy.choice.evaluation.effect_power import EffectPower, effect_power
from primacy.choice.evaluation.power import MOST_PARTICIPANTS, cohort, power
from primacy.choice.evaluation.selection import model_counts
from primacy.choice.evaluation.splitting import rank_correlation
from primacy.choice.hierarchy.nuts import Nuts
from primacy.choice.inference.fitted import Fit
from primacy.choice.inference.fitting import fit
from primacy.choice.inference.maximum import STARTS
from primacy.choice.inference.profiles import profile_intervals
from primacy.choice.models.model import Model
from primacy.choice.models.parameters import reward_scale
from primacy.choice.saving import save_files, tables_of
from primacy.choice.simulation.playing import sample_payoffs, simulate
from primacy.choice.simulation.stated import StatedEffect
from primacy.choice.streams import seed_for, stream
from primacy.choice.tasks.catalogue import task_of
from primacy.choice.tasks.task import Task
from primacy.choice.tasks.usual import models_for
from primacy.choice.trials import Trials
from primacy.errors import InputError

COHORTS = 200
# Without data, true values come from this middle part of each range, for a pool of this size.
_MIDDLE, _POOL = (0.1, 0.9), 1000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Recovery:
    """What `recover` found. Everything in it comes from simulated participants.

    Attributes:
        estimates: By `model`, `participant` and `parameter`: the `true` value, the `estimate`,
            its profile interval (`low`, `high`), and the `scaled_error`: a share of the range, on
            the scale on which the parameter is searched.
        parameter_recovery: By `model` and `parameter`: the rank `correlation` of truth and
            estimate, the `bias` and `rmse` of the errors, and the `coverage` of the 95% intervals.
        trade_offs: The rank `correlation` between the errors of each pair of parameters.
        model_recovery: For each `simulated` and `selected` model: the `share` of the former's
            participants that BIC gives to the latter; the `inverse`, which is the share of those
            given to the latter that came from the former; and `group_share`, how often
            random-effects selection picks the latter in a sample of the real size.
        power: `power` for each model; with a stated `effect`, the `table` of its `effect_power`.
        effect_power: That whole result, or None.
        fits: Each model's fit to its own simulated participants.
        from_data: Whether the true values were estimates from real trials.
    """

    estimates: pd.DataFrame
    parameter_recovery: pd.DataFrame
    trade_offs: pd.DataFrame
    model_recovery: pd.DataFrame
    power: pd.DataFrame
    effect_power: EffectPower | None
    fits: Mapping[str, Fit]
    from_data: bool
    sample_size: int
    simulations: int
    payoff_description: str

    def __repr__(self) -> str:
        shares = self.model_recovery.pivot(index="simulated", columns="selected", values="share")
        tables = (
            self.parameter_recovery.set_index(["model", "parameter"]),
            shares if len(shares) > 1 else shares[:0],
            self.power.set_index("model"),
        )
        return "\n\n".join(each.round(2).to_string() for each in tables if len(each))

    def save(self, out: str | Path, *, overwrite: bool = False) -> None:
        """Write every table, and the settings in `recovery.json`, to the folder `out`.

        A stated effect adds `studies.csv` and `population.csv`, from its `EffectPower`.
        `recovery.json` has `format_version`, `models`, `effect`, `from_data`,
        `simulated_participants`, `sample_size`, `simulations`, `payoff_description`, `starts` and
        `seed`.
        """
        files = tables_of(self, "estimates", "parameter_recovery", "trade_offs")
        files |= tables_of(self, "model_recovery", "power")
        first = next(iter(self.fits.values()))
        stated = self.effect_power
        files["population.csv"] = stated.population.table() if stated else None
        files["studies.csv"] = stated.studies if stated else None
        files["recovery.json"] = {
            "format_version": 2,  # In version 1, the power was that of A_H - A_L.
            "models": list(self.fits),
            "effect": stated.settings() if stated else None,
            "from_data": self.from_data,
            "simulated_participants": len(first.table),
            "sample_size": self.sample_size,
            "simulations": int(self.simulations),
            "payoff_description": self.payoff_description,
            "starts": int(first.starts),
            "seed": int(first.seed),
        }
        save_files(files, out, overwrite)


def recover(
    trials: Trials | None = None,
    models: str | Iterable[str | Model] | None = None,
    *,
    bandit: Task | None = None,
    effect: StatedEffect | None = None,
    nuts: Nuts | None = None,
    simulated_participants: int = 100,
    sample_sizes: Sequence[int] = (),
    simulations: int = 100,
    starts: int = STARTS,
    seed: int = 0,
    checkpoints: str | Path | None = None,
) -> Recovery:
    """Simulate each model on a design, fit every model to the result, and see what comes back.

    Args:
        trials: True values are drawn from each model's fits to these. Without any, as before an
            experiment, they are spread over the middle 80% of each range.
        models: By default, ric and arbitrary on a bandit, and any other task's usual models.
        bandit: The design; by default, `task_of(trials)`.
        effect, nuts: Give the power to find this effect in one model, as `effect_power` does, in
            place of that for the first outcome. All true values then come from its people.
        simulated_participants: How many participants each model plays.
        sample_sizes, simulations: For `power`.
    """
    check_seed(seed)
    check_count("simulations", simulations, 2, MOST_SIMULATIONS)
    for size in simulated_participants, *sample_sizes:
        check_count("A number of participants", size, 2, MOST_PARTICIPANTS)
    fit_to = partial(fit, starts=starts, seed=seed, checkpoints=checkpoints)
    repeated: dict[str, Any] = {"sample_sizes": sample_sizes, "simulations": simulations}
    repeated |= {"seed": seed, "checkpoints": checkpoints}
    if bandit is None and isinstance(trials, Trials):
        bandit = task_of(trials)
    if bandit is None:
        raise InputError("Give recover some Trials, or a design as bandit=, or both.")
    found = _fittable(models_for(bandit, default_models(bandit) if models is None else models))
    bandit, size = bandit.for_models(found), len(bandit.participants)
    bandit.check_playable()
    stated = None
    if effect is not None:
        found = [_only(found, effect)]
        stated = effect_power(found[0], bandit, effect, pilot=trials, nuts=nuts, **repeated)
    cast = cohort(bandit, simulated_participants, stream(seed, "recovery", "roles"))
    own, estimates, confusion, powers = {}, [], [], []
    for model in found:
        if stated:
            pool = stated.population.people(simulated_participants, stream(seed, "recovery"))
        else:
            pool = fit_to(trials, model).estimates if trials else _spread(model, bandit, seed)
        if not len(pool):
            raise InputError(f"{model.name} could not be fitted to anyone. Leave it out.")
        shuffled = stream(seed, "recovery", "truth").permutation(len(pool))
        rows = np.resize(shuffled, simulated_participants)
        truth = pool.iloc[rows].set_axis(pd.Index(cast.participants))
        played = simulate(model, cast, truth, seed=seed_for(seed, "recovery", "play"))
        fits = {each.name: fit_to(played, each) for each in found}
        own[model.name] = fits[model.name]
        estimates.append(_estimates(fits[model.name], truth))
        confusion.append(_selections(model.name, fits, size, stream(seed, "recovery", "samples")))
        powers.append(stated.table if stated else power(model, bandit, pool, **repeated))
    table = pd.concat(estimates, ignore_index=True)
    return Recovery(
        estimates=table,
        parameter_recovery=_by_parameter(table),
        trade_offs=_trade_offs(table),
        model_recovery=_with_inverse(pd.concat(confusion, ignore_index=True)),
        power=pd.concat(powers, ignore_index=True),
        effect_power=stated,
        fits=own,
        from_data=trials is not None,
        sample_size=size,
        simulations=simulations,
        payoff_description=bandit.payoff_description,
    )


def default_models(task: Task) -> Sequence[str | Model]:
    """Every model is fitted to every model's choices, so the bandit's usual set is cut to two."""
    return ("ric", "arbitrary") if tuple(task.models) == ("usual",) else task.models


def _only(models: list[Model], effect: StatedEffect) -> Model:
    """The one that has the effect's parameter. Its other values would not suit a second."""
    holders = [m for m in models if effect.parameter in (each.name for each in m.free)] or models
    if len(holders) > 1:
        names = ", ".join(model.name for model in holders)
        raise InputError(f"An effect is stated for one model. Choose it with --model: {names}.")
    return holders[0]


def _fittable(models: list[Model]) -> list[Model]:
    for model in models:
        if model.policy is None:
            raise InputError(
                f"{model.name} is a sampling model, which cannot be fitted. Leave it out."
            )
    return models


def _spread(model: Model, bandit: Task, seed: int) -> pd.DataFrame:
    free = model.on(reward_scale(sample_payoffs(bandit)), bandit.most_offered).free
    random = stream(seed, "recovery", "spread")
    columns = {each.name: each.value_at(random.uniform(*_MIDDLE, _POOL)) for each in free}
    return pd.DataFrame(columns, index=range(_POOL))


def _estimates(fitted: Fit, truth: pd.DataFrame) -> pd.DataFrame:
    table = profile_intervals(fitted).assign(true=np.nan, scaled_error=np.nan)
    for each in fitted.model.free:
        rows = table["parameter"] == each.name
        true = truth.loc[table.loc[rows, "participant"], each.name].to_numpy()
        error = each.position_of(table.loc[rows, "estimate"].to_numpy()) - each.position_of(true)
        table.loc[rows, ["true", "scaled_error"]] = np.column_stack([true, error])
    return table[
        ["model", "participant", "parameter", "true", "estimate", "low", "high", "scaled_error"]
    ]


def _by_parameter(estimates: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (
            *(*names, rank_correlation(each["true"], each["estimate"])),
            *(each["scaled_error"].mean(), np.sqrt((each["scaled_error"] ** 2).mean())),
            each["true"].between(each["low"], each["high"]).mean(),
        )
        for names, each in estimates.groupby(["model", "parameter"], sort=False)
    ]
    return pd.DataFrame(
        rows, columns=["model", "parameter", "correlation", "bias", "rmse", "coverage"]
    )


def _trade_offs(estimates: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for model, each in estimates.groupby("model", sort=False):
        errors = each.pivot(index="participant", columns="parameter", values="scaled_error")
        for pair in combinations(each["parameter"].unique(), 2):
            rows.append((model, *pair, rank_correlation(errors[pair[0]], errors[pair[1]])))
    return pd.DataFrame(rows, columns=["model", "first", "second", "correlation"])


def _selections(
    simulated: str, fits: Mapping[str, Fit], size: int, random: Generator
) -> pd.DataFrame:
    """How often each model is selected: for one participant, and for samples of `size`."""
    bic = pd.DataFrame({name: each.table["bic"] for name, each in fits.items()}).dropna(how="all")
    evidence = -bic.fillna(np.inf).to_numpy() / 2
    samples = (random.choice(evidence, size) for _ in range(COHORTS))
    winners = evidence.argmax(axis=1), [model_counts(each)[0].argmax() for each in samples]
    share, group_share = (np.bincount(each, minlength=len(fits)) / len(each) for each in winners)
    columns = {"simulated": simulated, "selected": list(fits)}
    return pd.DataFrame(columns | {"share": share, "group_share": group_share})


def _with_inverse(confusion: pd.DataFrame) -> pd.DataFrame:
    selected = confusion.groupby("selected")["share"].transform("sum")
    return confusion.assign(inverse=confusion["share"] / selected)
