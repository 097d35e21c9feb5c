"""`fit_models`: several models fitted to the same trials, with what is asked for beside them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from primacy.choice.inference.fitting import Fit, fit
from primacy.choice.inference.hierarchical import check_enough, fit_hierarchical
from primacy.choice.inference.latents import latent_variables
from primacy.choice.inference.maximum import STARTS
from primacy.choice.inference.profiles import profile_intervals
from primacy.choice.inference.storage import fit_files
from primacy.choice.models.catalogue import get_models
from primacy.choice.models.model import Model
from primacy.choice.saving import Files, save_files, tables_of
from primacy.choice.tasks.catalogue import paradigm_of
from primacy.choice.tasks.task import Task
from primacy.choice.trials import Trials


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FitSet:
    """What `fit_models` found. What was not asked for is None.

    Attributes:
        fits: Each model's maximum-likelihood fit, by name.
        hierarchical: `fit_hierarchical` of each, by name.
        intervals: `profile_intervals` of each, one under another.
        latents: `latent_variables` of each, with its `model` and the input's index as `row`.
    """

    fits: Mapping[str, Fit]
    hierarchical: Mapping[str, Fit] | None
    intervals: pd.DataFrame | None
    latents: pd.DataFrame | None

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self.fits.values()))

    def save(self, out: str | Path, *, overwrite: bool = False) -> None:
        """Write the files of `primacy fit` to the folder `out`."""
        own = fit_files(self.fits.values())
        pooled: Files = dict.fromkeys([*own, "group.csv"])
        if self.hierarchical:
            fits = self.hierarchical.values()
            pooled = fit_files(fits) | {"group.csv": pd.concat(each.group for each in fits)}
        nested = {f"hierarchical/{name}": content for name, content in pooled.items()}
        save_files(tables_of(self, "intervals", "latents") | nested | own, out, overwrite)


def fit_models(
    trials: Trials,
    models: str | Iterable[str | Model] | None = None,
    *,
    hierarchical: bool = False,
    intervals: bool = False,
    latents: bool = False,
    starts: int = STARTS,
    seed: int = 0,
    checkpoints: str | Path | None = None,
) -> FitSet:
    """`fit` each model or set of models, as `primacy fit` does.

    By default that is `ric` for a bandit, and otherwise the task's usual models.

    >>> table = pd.DataFrame({"participant": "a", "choice": [0, 1, 1, 1], "reward": [0, 1, 1, 0]})
    >>> list(fit_models(Trials(table), "chance").fits)
    ['chance']
    """
    found = models_for(trials, default_models(trials) if models is None else models)
    if hierarchical:
        check_enough(len(trials.participants))
    fits = {
        m.name: fit(trials, m, starts=starts, seed=seed, checkpoints=checkpoints) for m in found
    }
    return FitSet(
        fits=fits,
        hierarchical={n: fit_hierarchical(f) for n, f in fits.items()} if hierarchical else None,
        intervals=_intervals(fits) if intervals else None,
        latents=_latents(fits) if latents else None,
    )


def default_models(trials: Trials) -> str:
    """The name of what `fit_models` fits unless it is told."""
    return "usual" if paradigm_of(trials) else "ric"


def models_for(
    task: Trials | Task | None, models: str | Iterable[str | Model], settings: Sequence[str] = ()
) -> list[Model]:
    """`get_models`, where "usual" stands for those of the task, or of the task behind trials."""
    kind = paradigm_of(task) if isinstance(task, Trials) else task
    usual = kind.models if kind else ["usual"]
    given = [models] if isinstance(models, str | Model) else models
    return get_models(
        [m for each in given for m in (usual if each == "usual" else [each])], settings
    )


def _intervals(fits: Mapping[str, Fit]) -> pd.DataFrame:
    return pd.concat(map(profile_intervals, fits.values()), ignore_index=True)


def _latents(fits: Mapping[str, Fit]) -> pd.DataFrame:
    by_model = {name: latent_variables(each) for name, each in fits.items()}
    flat = {name: each.set_axis(each.index.to_flat_index()) for name, each in by_model.items()}
    return pd.concat(flat, names=["model", "row"]).reset_index()
