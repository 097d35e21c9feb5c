"""`fit_models`: several models fitted to the same trials, with what is asked for beside them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from primacy.choice.evaluation.predictive import predictive_checks
from primacy.choice.hierarchy import summaries
from primacy.choice.hierarchy.formulas import Effects, as_list
from primacy.choice.inference.fitted import Fit
from primacy.choice.inference.hierarchical import check_enough, fit_hierarchical
from primacy.choice.inference.latents import latent_variables
from primacy.choice.inference.maximum import STARTS
from primacy.choice.inference.methods import Method, fit_each, method_of
from primacy.choice.inference.profiles import profile_intervals
from primacy.choice.inference.storage import fit_files
from primacy.choice.models.model import Model
from primacy.choice.saving import Files, save_files, tables_of
from primacy.choice.tasks.usual import default_models, models_for
from primacy.choice.trials import Trials
from primacy.errors import InputError
from primacy.progress import log


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FitSet:
    """What `fit_models` found. What was not asked for is None.

    Attributes:
        fits: Each model's fit, by name.
        hierarchical: `fit_hierarchical` of each, by name.
        intervals: `profile_intervals` of each, one under another; after NUTS, posterior intervals.
        latents: `latent_variables` of each, with its `model` and the input's index as `row`.
        checks: `predictive_checks` of each fit by NUTS that has converged.
        unchecked: By model, why its experiment could not be played again for those.
    """

    fits: Mapping[str, Fit]
    hierarchical: Mapping[str, Fit] | None
    intervals: pd.DataFrame | None
    latents: pd.DataFrame | None
    checks: pd.DataFrame | None = None
    unchecked: Mapping[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self.fits.values()))

    def save(self, out: str | Path, *, overwrite: bool = False) -> None:
        """Write the files of `primacy fit` to the folder `out`.

        They are those of `save_fits`, with any `intervals.csv` and `latents.csv`, and `checks` as
        `predictive.csv`. The folder `hierarchical` gets those fits, and their `group.csv`.
        """
        pooled = _files(self.hierarchical) if self.hierarchical else {}
        nested = {f"hierarchical/{name}": content for name, content in pooled.items()}
        tables = tables_of(self, "intervals", "latents") | {"predictive.csv": self.checks}
        save_files(tables | nested | _files(self.fits), out, overwrite)


def fit_models(
    trials: Trials,
    models: str | Iterable[str | Model] | None = None,
    *,
    method: Method = None,
    effects: Effects = (),
    hierarchical: bool = False,
    intervals: bool = False,
    latents: bool = False,
    starts: int = STARTS,
    seed: int = 0,
    checkpoints: str | Path | None = None,
) -> FitSet:
    """`fit` each model or set of models, as `primacy fit` does.

    By default that is `ric` for a bandit, and otherwise the task's usual models. An effect applies
    to the models that have its parameter.

    >>> table = pd.DataFrame({"participant": "a", "choice": [0, 1, 1, 1], "reward": [0, 1, 1, 0]})
    >>> list(fit_models(Trials(table), "chance").fits)
    ['chance']
    """
    found = models_for(trials, default_models(trials) if models is None else models)
    effects = as_list(effects)
    method = method_of(method, effects)
    if hierarchical and method != "ml":
        raise InputError("This method is hierarchical already. Leave out --hierarchical.")
    if intervals and method == "empirical-bayes":
        raise InputError("--intervals needs the method ml or nuts. Or use --hierarchical with ml.")
    if hierarchical:
        check_enough(len(trials.participants))
    fits = fit_each(
        trials,
        found,
        method=method,
        effects=effects,
        starts=starts,
        seed=seed,
        checkpoints=checkpoints,
    )
    sound = {name: each for name, each in fits.items() if not each.doubt}
    checks, unchecked = _checks(sound)
    return FitSet(
        fits=fits,
        hierarchical={n: fit_hierarchical(f) for n, f in fits.items()} if hierarchical else None,
        intervals=pd.concat(map(_intervals, sound.values()), ignore_index=True)
        if intervals and sound
        else None,
        latents=_latents(sound) if latents and sound else None,
        checks=checks,
        unchecked=unchecked,
    )


def _files(fits: Mapping[str, Fit]) -> Files:
    groups = [each.group for each in fits.values() if each.group is not None]
    return {"group.csv": pd.concat(groups) if groups else None} | fit_files(fits.values())


def _intervals(fitted: Fit) -> pd.DataFrame:
    if fitted.posterior is None:
        return profile_intervals(fitted)
    table = summaries.participants_table(fitted.posterior).assign(model=fitted.model.name)
    return table[["participant", "model", "parameter", *summaries.INTERVAL]]


def _checks(fits: Mapping[str, Fit]) -> tuple[pd.DataFrame | None, dict[str, str]]:
    """An experiment that cannot be played again must not cost the user their fit."""
    tables, unchecked = [], {}
    for name, fitted in fits.items():
        if fitted.posterior is not None and fitted.model.free:
            try:
                tables.append(predictive_checks(fitted, seed=fitted.seed))
            except InputError as error:
                unchecked[name] = str(error)
                log.info("There are no predictive checks of %s. %s", name, error)
    return pd.concat(tables, ignore_index=True) if tables else None, unchecked


def _latents(fits: Mapping[str, Fit]) -> pd.DataFrame:
    by_model = {name: latent_variables(each) for name, each in fits.items()}
    flat = {name: each.set_axis(each.index.to_flat_index()) for name, each in by_model.items()}
    return pd.concat(flat, names=["model", "row"]).reset_index()
