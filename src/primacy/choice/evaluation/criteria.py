"""Ranking maximum-likelihood fits: information criteria, held-out blocks, and selection."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from primacy.choice.evaluation.selection import random_effects
from primacy.choice.evaluation.splitting import by_chance, held_out_likelihood
from primacy.choice.inference.fitted import Fit
from primacy.choice.inference.fitting import SCORES
from primacy.errors import InputError


class Ranking(NamedTuple):
    """The fields of a `Comparison` that depend on how the models were fitted."""

    table: pd.DataFrame
    scores: pd.DataFrame
    warnings: tuple[str, ...]
    chance: float
    omnibus_risk: float | None = None


def by_criteria(fits: Mapping[str, Fit], folds: int, checkpoints: str | Path | None) -> Ranking:
    """The lowest summed BIC comes first."""
    scores = _scores(fits, folds, checkpoints)
    table, risk = _table(scores)
    best = fits[table["model"].iloc[0]]
    chance = float(np.exp(by_chance(best.trials).sum() / best.table["trials"].sum()))
    return Ranking(table, scores, tuple(_warnings(table, fits, risk)), chance, risk)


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


def _warnings(table: pd.DataFrame, fits: Mapping[str, Fit], risk: float) -> Iterator[str]:
    best = table.iloc[0]
    for criterion, winner in {
        "Summed held-out likelihood": table["model"][table["held_out"].idxmin()],
        "Random-effects selection": table["model"][table["frequency"].idxmax()],
    }.items():
        if winner != best["model"]:
            yield f"{criterion} prefers {winner}, and summed BIC {best['model']}."
    if risk > 0.25:
        yield f"The models may be equally frequent among these people (probability {risk:.2f})."
    if left_out := len(fits[best["model"]].table) - best["participants"]:
        yield f"The sums leave out {left_out} participant(s) whom some model could not fit."
