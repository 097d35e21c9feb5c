"""`compare`: models side by side, by likelihood and by behaviour."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from primacy.choice.analysis import Analysis, analysis_files, analyze
from primacy.choice.checks import check_count
from primacy.choice.evaluation.absolute import calibration, residuals
from primacy.choice.evaluation.behaviour import (
    MOST_SIMULATIONS,
    behaviour_table,
    check_behaviour,
    simulated_curves,
)
from primacy.choice.evaluation.selection import random_effects
from primacy.choice.evaluation.signatures import MEASURES
from primacy.choice.evaluation.splitting import (
    MOST_FOLDS,
    by_chance,
    held_out_likelihood,
    reliability,
)
from primacy.choice.inference.fit_set import models_for
from primacy.choice.inference.fitting import SCORES, Fit, fit
from primacy.choice.inference.hierarchical import FEWEST_PARTICIPANTS, fit_hierarchical
from primacy.choice.inference.maximum import STARTS
from primacy.choice.inference.storage import fit_files
from primacy.choice.models.model import Model
from primacy.choice.saving import save_files, tables_of
from primacy.choice.tasks.catalogue import task_of
from primacy.choice.tasks.task import Task
from primacy.choice.trials import Trials
from primacy.errors import InputError
from primacy.progress import log

_FEWEST_FOR_BEHAVIOUR = 10


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison:
    """What `compare` found.

    Attributes:
        table: One row a model, best BIC first. Sums over the participants whom every model fitted:
            `negative_log_likelihood`, `aic`, `bic`, `held_out`. Then `delta_bic` and
            `delta_held_out` from the best, each with a `_standard_error` over participants;
            `likelihood_per_trial`, to set beside `chance`; `best_for` (by BIC) and
            `best_held_out_for`, counts of participants; `frequency`, `exceedance` and
            `protected_exceedance` from random-effects selection; and `fails`,
            the behavioural measures that the model misses.
        scores: The same likelihoods, by participant and model.
        behaviour: `check_behaviour` for each model. It is empty if the `task` has a `doubt`.
        simulated_curves: Each `model`'s mean `learning_curves`; None if it could not play.
        calibration, residuals: Those of each model.
        reliability, group: For the best model, split-half reliability, and the hierarchical fit's
            distribution (None if there are too few participants).
        omnibus_risk: The posterior probability that all models are equally frequent.
        chance: The likelihood per trial of choosing at random.
        warnings: What the reader must know before trusting the best model.
    """

    analysis: Analysis
    task: Task
    fits: Mapping[str, Fit]
    table: pd.DataFrame
    scores: pd.DataFrame
    behaviour: pd.DataFrame
    simulated_curves: pd.DataFrame | None
    calibration: pd.DataFrame
    residuals: pd.DataFrame
    reliability: pd.DataFrame
    group: pd.DataFrame | None
    omnibus_risk: float
    chance: float
    warnings: tuple[str, ...]
    folds: int
    simulations: int
    payoff_description: str

    def __repr__(self) -> str:
        shown = ["model", "bic", "held_out", "protected_exceedance", "fails"]
        return self.table[shown].to_string(index=False, float_format="{:.2f}".format)

    @property
    def best(self) -> Fit:
        """The fit with the lowest summed BIC."""
        return self.fits[self.table["model"].iloc[0]]

    def save(self, out: str | Path, *, overwrite: bool = False) -> None:
        """Write the analysis, the fits, every table and `comparison.json` to the folder `out`."""
        files = analysis_files(self.analysis) | fit_files(self.fits.values())
        files |= tables_of(self, "scores", "behaviour", "calibration", "residuals")
        files |= tables_of(self, "reliability", "group", "simulated_curves")
        files["comparison.csv"] = self.table
        files["comparison.json"] = {
            "omnibus_risk": self.omnibus_risk,
            "chance": self.chance,
            "warnings": list(self.warnings),
            "folds": int(self.folds),
            "simulations": int(self.simulations),
            "payoff_description": self.payoff_description,
        }
        save_files(files, out, overwrite)


def compare(
    trials: Trials,
    models: str | Iterable[str | Model] = "usual",
    *,
    folds: int = 4,
    simulations: int = 20,
    starts: int = STARTS,
    seed: int = 0,
    bandit: Task | None = None,
    checkpoints: str | Path | None = None,
) -> Comparison:
    """Analyse the data, fit each model, and compare the models by likelihood and by behaviour.

    Args:
        models: Models, or sets of them: "usual" (for this task), "rivals" or "ric-claims". A
            sampling model needs all its parameters fixed, and is compared by behaviour alone.
        folds: For `held_out_likelihood`.
        simulations, bandit: For `check_behaviour`. If the trials do not show enough of the
            task to replay it, behaviour is not checked, and the first warning says why.
    """
    check_count("folds", folds, 2, MOST_FOLDS)
    check_count("simulations", simulations, 2, MOST_SIMULATIONS)
    task = bandit or task_of(trials)
    found = models_for(task, models)
    task = task.for_models(found)
    _check(found, task)
    analysis = analyze(trials, seed=seed)
    fits = {
        model.name: fit(trials, model, starts=starts, seed=seed, checkpoints=checkpoints)
        for model in found
        if model.policy
    }
    scores = _scores(fits, folds, checkpoints)
    table, risk = _table(scores)
    players = {m.name: fits.get(m.name, m) for m in found if not task.doubt}
    checks = [
        check_behaviour(trials, each, bandit=task, simulations=simulations, seed=seed)
        for each in players.values()
    ]
    curves = [
        simulated_curves(players[name], task, simulations, seed)
        for name in dict.fromkeys([*table["model"], *players])
        if players and analysis.learning_curves is not None
    ]
    behaviour = pd.concat(checks or [behaviour_table([])], ignore_index=True)
    missed = behaviour[~behaviour["passes"]].groupby("model")["measure"].agg(" ".join)
    table["fails"] = [missed.get(name, "") for name in table["model"]]
    warnings, best = tuple(_warnings(table, fits, risk, task)), fits[table["model"].iloc[0]]
    for warning in *analysis.warnings, *warnings:
        log.warning("%s", warning)
    return Comparison(
        analysis=analysis,
        task=task,
        fits=fits,
        table=table,
        scores=scores,
        behaviour=behaviour,
        simulated_curves=pd.concat(curves, ignore_index=True) if curves else None,
        calibration=pd.concat(map(calibration, fits.values()), ignore_index=True),
        residuals=pd.concat(map(residuals, fits.values()), ignore_index=True),
        reliability=reliability(best, checkpoints=checkpoints),
        group=fit_hierarchical(best).group if len(best.estimates) >= FEWEST_PARTICIPANTS else None,
        omnibus_risk=risk,
        chance=float(np.exp(by_chance(trials).sum() / best.table["trials"].sum())),
        warnings=warnings,
        folds=folds,
        simulations=0 if task.doubt else simulations,
        payoff_description=task.payoff_description,
    )


def _check(models: list[Model], task: Task) -> None:
    if sum(model.policy is not None for model in models) < 2:
        raise InputError("A comparison needs at least two models with a likelihood. Add chance.")
    for model in models:
        if model.policy is None and model.free:
            names = ", ".join(parameter.name for parameter in model.free)
            raise InputError(f"{model.name} is a sampling model and cannot be fitted. Fix {names}.")
        if model.policy is None and task.doubt:
            raise InputError(f"{model.name} can be compared only by simulating it. {task.doubt}")


def _scores(fits: Mapping[str, Fit], folds: int, checkpoints: str | Path | None) -> pd.DataFrame:
    if not set.intersection(*(set(each.estimates.index) for each in fits.values())):
        worst = min(fits, key=lambda name: len(fits[name].estimates))
        raise InputError(f"No participant could be fitted by every model. Leave out {worst}.")
    return pd.concat(
        each.table[["participant", "model", *SCORES]].merge(
            held_out_likelihood(each, folds=folds, checkpoints=checkpoints)
        )
        for each in fits.values()
    ).reset_index(drop=True)


def _table(scores: pd.DataFrame) -> tuple[pd.DataFrame, float]:
    failed = scores.loc[scores["bic"].isna(), "participant"]
    shared = scores[~scores["participant"].isin(failed)]
    sums = shared.groupby("model", sort=False).agg(
        free_parameters=("free_parameters", "first"),
        participants=("participant", "size"),
        **{name: (name, "sum") for name in ("negative_log_likelihood", "aic", "bic", "held_out")},
    )
    table = sums.sort_values("bic", kind="stable")
    by_person = shared.pivot(index="participant", columns="model")
    for name in "bic", "held_out":
        gaps = by_person[name].sub(by_person[name][table[name].idxmin()], axis=0)
        table[f"delta_{name}"] = gaps.sum()
        table[f"delta_{name}_standard_error"] = gaps.std() * np.sqrt(len(gaps))
    bic = by_person["bic"][table.index]
    selection, risk = random_effects(-bic.to_numpy() / 2)
    table = table.assign(
        likelihood_per_trial=np.exp(-table["negative_log_likelihood"] / by_person["trials"].sum()),
        best_for=_wins(bic),
        best_held_out_for=_wins(by_person["held_out"][table.index]),
        **selection,
    )
    return table.reset_index(), risk


def _wins(losses: pd.DataFrame) -> pd.Series:
    return losses.idxmin(axis=1).value_counts().reindex(losses.columns, fill_value=0)


def _warnings(
    table: pd.DataFrame, fits: Mapping[str, Fit], risk: float, task: Task
) -> Iterator[str]:
    best = table.iloc[0]
    if task.doubt:
        yield f"The models' behaviour was not checked. {task.doubt}"
    if best["fails"]:
        missed = "; ".join(MEASURES[name] for name in best["fails"].split())
        yield (
            f"{best['model']} fits best, but playing freely it does not reproduce: {missed}. "
            "A better likelihood does not make it the better account of that behaviour."
        )
    for criterion, winner in {
        "Summed held-out likelihood": table["model"][table["held_out"].idxmin()],
        "Random-effects selection": table["model"][table["frequency"].idxmax()],
    }.items():
        if winner != best["model"]:
            yield f"{criterion} prefers {winner}, and summed BIC {best['model']}."
    if risk > 0.25:
        yield f"The models may be equally frequent among these people (probability {risk:.2f})."
    if best["participants"] < _FEWEST_FOR_BEHAVIOUR and not task.doubt:
        yield (
            f"With only {best['participants']} participant(s), the people's intervals are wide, "
            "so it means little that a model reproduces a measure."
        )
    if left_out := len(fits[best["model"]].table) - best["participants"]:
        yield f"The sums leave out {left_out} participant(s) whom some model could not fit."
