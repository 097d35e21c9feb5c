"""`compare`: models side by side, by likelihood and by behaviour."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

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
from primacy.choice.evaluation.criteria import by_criteria
from primacy.choice.evaluation.forecasting import by_forecast, later_trials
from primacy.choice.evaluation.predictive import predictive_checks
from primacy.choice.evaluation.signatures import MEASURES
from primacy.choice.evaluation.splitting import (
    MOST_FOLDS,
    reliability,
)
from primacy.choice.hierarchy.design import designs_for
from primacy.choice.hierarchy.formulas import Effects
from primacy.choice.hierarchy.nuts import Nuts
from primacy.choice.inference.fitted import Fit
from primacy.choice.inference.hierarchical import FEWEST_PARTICIPANTS, fit_hierarchical
from primacy.choice.inference.maximum import STARTS
from primacy.choice.inference.methods import Method, fit_each, method_of
from primacy.choice.inference.storage import fit_files
from primacy.choice.models.model import Model
from primacy.choice.saving import save_files, tables_of
from primacy.choice.tasks.catalogue import task_of
from primacy.choice.tasks.task import Task
from primacy.choice.tasks.usual import models_for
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

            With NUTS, the lowest `held_out` comes first, and there are no information criteria or
            selection. `delta_held_out` also has a 95% interval (`_low`, `_high`). A model that has
            not `converged` comes last, without scores.
        scores: The same likelihoods, by participant and model.
        behaviour: `check_behaviour` for each model. It is empty if the `task` has a `doubt`.
        simulated_curves: Each `model`'s mean `learning_curves`; None if it could not play.
        calibration, residuals: Those of each model.
        reliability, group: For the best model, split-half reliability, and the hierarchical fit's
            distribution (None if there are too few participants). None with NUTS.
        checks: With NUTS, the `predictive_checks` of the best model, if it could play.
        omnibus_risk: The probability that all models are equally frequent. None with NUTS.
        chance: The likelihood per trial of choosing at random, on the trials that were scored.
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
    reliability: pd.DataFrame | None
    group: pd.DataFrame | None
    checks: pd.DataFrame | None
    omnibus_risk: float | None
    chance: float
    warnings: tuple[str, ...]
    folds: int
    simulations: int
    payoff_description: str

    def __repr__(self) -> str:
        shown = ["model", "bic", "held_out", "protected_exceedance", "fails"]
        if self.best.posterior is not None:
            shown = [
                "model",
                "converged",
                "held_out",
                "delta_held_out",
                "delta_held_out_standard_error",
                "fails",
            ]
        return self.table[shown].to_string(index=False, float_format="{:.2f}".format)

    @property
    def best(self) -> Fit:
        """The fit with the lowest summed BIC, or with NUTS the lowest held-out loss."""
        return self.fits[self.table["model"].iloc[0]]

    @property
    def ranked(self) -> bool:
        """Whether at least two models have a place in the ranking."""
        return bool(self.table["held_out"].notna().sum() > 1)

    def save(self, out: str | Path, *, overwrite: bool = False) -> None:
        """Write the analysis, the fits, every table and `comparison.json` to the folder `out`.

        `table` is `comparison.csv`, `checks` is `predictive.csv`, and the other tables keep their
        names. The best model has `posterior.nc`. `comparison.json` has `format_version`, `method`,
        `omnibus_risk`, `chance`, `warnings`, `folds`, `simulations` and `payoff_description`.
        """
        # The first posterior gets the plain name, posterior.nc.
        order = self.fits if self.best.posterior is None else self.table["model"]
        files = analysis_files(self.analysis) | fit_files([self.fits[name] for name in order])
        files |= tables_of(self, "scores", "behaviour", "calibration", "residuals")
        files |= tables_of(self, "reliability", "group", "simulated_curves")
        files["predictive.csv"] = self.checks
        files["comparison.csv"] = self.table
        files["comparison.json"] = {
            "method": self.best.method,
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
    method: Method = None,
    effects: Effects = (),
    folds: int = 4,
    simulations: int = 20,
    starts: int = STARTS,
    seed: int = 0,
    bandit: Task | None = None,
    checkpoints: str | Path | None = None,
) -> Comparison:
    """Analyse the data, fit each model, and compare the models by likelihood and by behaviour.

    By maximum likelihood, each model is fitted once, and again for each fold. The best is also
    fitted to two halves and hierarchically. Random-effects selection works on -BIC/2.

    With NUTS, each model is sampled on all trials, and again without the last of each person's
    choices in each condition, which is a level of `condition` and of each within-person variable. A
    held-out choice is scored by the log of its posterior mean probability, given all that came
    before. A difference is summed over people, and its t interval comes from its spread across
    them. A model is ranked only if both runs converged.

    Args:
        models: Models, or sets of them: "usual" (for this task), "rivals" or "ric-claims". A
            sampling model needs all its parameters fixed, and is compared by behaviour alone.
        method, effects: As for `fit`, but not "empirical-bayes". With NUTS, models are ranked by
            how well they predict each participant's later choices in each condition.
        folds: For `held_out_likelihood`. With NUTS, the last one of this many parts is held out.
        simulations, bandit: For `check_behaviour`. If the trials do not show enough of the
            task to replay it, behaviour is not checked, and the first warning says why.
    """
    check_count("folds", folds, 2, MOST_FOLDS)
    check_count("simulations", simulations, 2, MOST_SIMULATIONS)
    task = bandit or task_of(trials)
    found = models_for(task, models)
    task = task.for_models(found)
    _check(found, task)
    chosen = method_of(method, effects)
    if chosen == "empirical-bayes":
        raise InputError("Models are compared by the method ml or nuts. Choose one of those.")
    fittable = [model for model in found if model.policy]
    if isinstance(chosen, Nuts):
        design = designs_for(trials, fittable, effects)[0]
        task, later = task.keeping(design.cells), later_trials(trials, design, folds)
    analysis = analyze(trials, seed=seed)
    settings: dict[str, Any] = {"starts": starts, "seed": seed, "checkpoints": checkpoints}
    fits = fit_each(trials, fittable, method=chosen, effects=effects, **settings)
    if isinstance(chosen, Nuts):
        ranking = by_forecast(fits, later, chosen, checkpoints)
    else:
        ranking = by_criteria(fits, folds, checkpoints)
    table, best = ranking.table, fits[ranking.table["model"].iloc[0]]
    sound = [each for each in fits.values() if not each.doubt]
    players = _players(found, fits) if not task.doubt else {}
    simulating: dict[str, Any] = {"bandit": task, "simulations": simulations, "seed": seed}
    checks = [check_behaviour(trials, each, **simulating) for each in players.values()]
    curves = [
        simulated_curves(players[name], task, simulations, seed)
        for name in dict.fromkeys([*table["model"], *players])
        if name in players and analysis.learning_curves is not None
    ]
    behaviour = pd.concat(checks or [behaviour_table([])], ignore_index=True)
    missed = behaviour[~behaviour["passes"]].groupby("model")["measure"].agg(" ".join)
    table["fails"] = [missed.get(name, "") for name in table["model"]]
    warnings = (*_warnings(table.iloc[0], task), *ranking.warnings)
    for warning in *analysis.warnings, *warnings:
        log.warning("%s", warning)
    sampled, plays = best.posterior is not None, best.model.name in players
    return Comparison(
        analysis=analysis,
        task=task,
        fits=fits,
        table=table,
        scores=ranking.scores,
        behaviour=behaviour,
        simulated_curves=_stacked(curves) if curves else None,
        calibration=_stacked([*map(calibration, sound)]),
        residuals=_stacked([*map(residuals, sound)]),
        reliability=None if sampled else reliability(best, checkpoints=checkpoints),
        group=None if sampled else _group(best),
        checks=predictive_checks(best, **simulating) if sampled and plays else None,
        omnibus_risk=ranking.omnibus_risk,
        chance=ranking.chance,
        warnings=warnings,
        folds=folds,
        simulations=0 if task.doubt else simulations,
        payoff_description=task.payoff_description,
    )


def _players(models: list[Model], fits: Mapping[str, Fit]) -> dict[str, Fit | Model]:
    """Sampling models play as they are. A fit that has not converged sits out."""
    doubted = {name for name, each in fits.items() if each.doubt}
    return {each.name: fits.get(each.name, each) for each in models if each.name not in doubted}


def _stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame({"model": []})


def _group(best: Fit) -> pd.DataFrame | None:
    return fit_hierarchical(best).group if len(best.estimates) >= FEWEST_PARTICIPANTS else None


def _check(models: list[Model], task: Task) -> None:
    if sum(model.policy is not None for model in models) < 2:
        raise InputError("A comparison needs at least two models with a likelihood. Add chance.")
    for model in models:
        if model.policy is None and model.free:
            names = ", ".join(parameter.name for parameter in model.free)
            raise InputError(f"{model.name} is a sampling model and cannot be fitted. Fix {names}.")
        if model.policy is None and task.doubt:
            raise InputError(f"{model.name} can be compared only by simulating it. {task.doubt}")


def _warnings(best: pd.Series, task: Task) -> Iterator[str]:
    if task.doubt:
        yield f"The models' behaviour was not checked. {task.doubt}"
        return
    if best["fails"]:
        missed = "; ".join(MEASURES[name] for name in best["fails"].split())
        yield (
            f"{best['model']} fits best, but playing freely it does not reproduce: {missed}. "
            "A better likelihood does not make it the better account of that behaviour."
        )
    if best["participants"] < _FEWEST_FOR_BEHAVIOUR:
        yield (
            f"With only {best['participants']} participant(s), the people's intervals are wide, "
            "so it means little that a model reproduces a measure."
        )
