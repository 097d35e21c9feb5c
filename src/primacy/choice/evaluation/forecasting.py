"""Ranking hierarchical fits by how well they predict each participant's later choices."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import jax
import numpy as np
import pandas as pd
from scipy.special import logsumexp, stdtrit

from primacy.choice.evaluation.criteria import Ranking
from primacy.choice.evaluation.splitting import by_chance
from primacy.choice.hierarchy.design import Design
from primacy.choice.hierarchy.draws import Draws
from primacy.choice.hierarchy.nuts import Nuts
from primacy.choice.inference.fitted import Fit
from primacy.choice.inference.history import History
from primacy.choice.inference.likelihood import log_likelihoods
from primacy.choice.models.model import Model
from primacy.choice.models.stepping import double_precision
from primacy.choice.streams import seed_for
from primacy.choice.trials import Trials
from primacy.errors import InputError
from primacy.progress import log

_MOST_DRAWS, _MOST_VALUES, _AT_ONCE = 1000, 5_000_000, 1_000_000


def later_trials(trials: Trials, design: Design, folds: int) -> np.ndarray:
    """Flags for the last 1/`folds` of each participant's choices in each condition.

    A condition is one of `condition`, under one value of each variable that changes within people.
    A number that takes a new value every few trials makes no conditions.
    """
    rows = design.cells.take(design.cell_of_row).reset_index(drop=True)
    scored = pd.Series(trials.scored)
    keys = [rows["participant"], pd.factorize(trials.frame.get("condition", scored & False))[0]]
    for name, variable in design.variables.items():
        sizes = scored.groupby([rows["participant"], rows[name]]).sum()
        if variable.levels or sizes.median() >= 2 * folds:
            keys.append(rows[name])
    by_condition = scored.groupby(keys)
    total = by_condition.transform("sum")
    later = (by_condition.cumsum() > total - total // folds).to_numpy()
    if not later.any():
        raise InputError(
            f"Nobody has {folds} choices in one condition, so none can be held out. Lower --folds."
        )
    return later


def by_forecast(
    fits: Mapping[str, Fit], later: np.ndarray, nuts: Nuts, checkpoints: str | Path | None
) -> Ranking:
    """The lowest loss on the `later` trials comes first. What has not converged is not ranked."""
    from primacy.choice.hierarchy.sampling import sample  # NumPyro is slow to load.

    scores, problems = [], {}
    for name, fitted in fits.items():
        assert fitted.posterior is not None
        trials, draws = fitted.trials, fitted.posterior
        if draws.converged and fitted.model.free:
            log.info("Sampling %s again, without each participant's later choices.", name)
            seed = seed_for(fitted.seed, "forecast")
            draws = sample(
                trials,
                fitted.model,
                draws.design,
                nuts,
                seed=seed,
                checkpoints=checkpoints,
                counted=~later,
            )
        scores.append(held_out_scores(trials, fitted.model, draws, later))
        problems[name] = draws.problems
    table = ranking(pd.concat(scores, ignore_index=True), problems)
    table.insert(1, "free_parameters", [len(fits[name].model.free) for name in table["model"]])
    chance = float(np.exp(by_chance(trials)[later].sum() / scores[0]["held_out_trials"].sum()))
    warnings = tuple(_warnings(table, fits, problems))
    return Ranking(table, pd.concat(scores, ignore_index=True), warnings, chance)


def held_out_scores(trials: Trials, model: Model, draws: Draws, later: np.ndarray) -> pd.DataFrame:
    """Each participant's loss on the `later` trials, which `draws` must not have counted.

    Each choice is predicted from all that the participant had seen and done before it.
    """
    history = History.of(trials, model)
    logs = np.where(later, predicted(history, draws), 0) if draws.converged else later * np.nan
    scores = {
        "held_out": -history.sum_by_participant(logs),
        "held_out_trials": history.sum_by_participant(history.choices * later),
    }
    return pd.DataFrame({"participant": trials.participants, "model": model.name} | scores)


def predicted(history: History, draws: Draws) -> np.ndarray:
    """For each row, the log of the mean over draws of the probability of its choices."""
    cells = draws.design.cell_of_row
    count = min(int(np.prod(draws.shape)), _MOST_DRAWS, _MOST_VALUES // (cells.max() + 1) + 1)
    values, step, sums = draws.values(count), _AT_ONCE // len(cells) + 1, []
    by_trial = jax.vmap(lambda p, _: log_likelihoods(history, p, cells))
    with double_precision():
        for some in np.split(np.arange(count), range(step, count, step)):
            logs = by_trial({name: each[some] for name, each in values.items()}, some)
            sums.append(logsumexp(np.asarray(logs), axis=0))
    return logsumexp(sums, axis=0) - np.log(count)


def ranking(scores: pd.DataFrame, problems: Mapping[str, tuple[str, ...]]) -> pd.DataFrame:
    """A row a model, best first. Those with `problems` come last, and have no scores."""
    scores = scores[scores["held_out_trials"] > 0]
    trusted = [name for name, each in problems.items() if not each]
    losses = scores.pivot(index="participant", columns="model", values="held_out")[trusted]
    losses = losses[losses.sum().sort_values(kind="stable").index]
    people, choices = len(losses), scores["held_out_trials"].sum() / len(problems)
    gaps = losses.sub(losses.iloc[:, 0], axis=0) if trusted else losses
    error = gaps.std() * np.sqrt(people)
    margin = stdtrit(people - 1, 0.975) * error
    wins = losses.idxmin(axis=1) if trusted else pd.Series()
    table = pd.DataFrame(
        {
            "held_out": losses.sum(),
            "delta_held_out": gaps.sum(),
            "delta_held_out_standard_error": error,
            "delta_held_out_low": gaps.sum() - margin,
            "delta_held_out_high": gaps.sum() + margin,
            "likelihood_per_trial": np.exp(-losses.sum() / choices),
            "best_held_out_for": wins.value_counts().reindex(losses.columns, fill_value=0),
        },
        index=pd.Index(dict.fromkeys([*losses, *problems]), name="model"),
        dtype=float,
    )
    table = table.assign(participants=people, converged=table.index.isin(trusted))
    return table[["participants", "converged", *table.columns[:-2]]].reset_index()


def rivals_of_best(table: pd.DataFrame) -> list[str]:
    """The other ranked models that may predict as well as the first."""
    others = table[table["converged"]].iloc[1:]
    return others.loc[~(others["delta_held_out_low"] > 0), "model"].tolist()


def _warnings(
    table: pd.DataFrame, fits: Mapping[str, Fit], problems: Mapping[str, tuple[str, ...]]
) -> Iterator[str]:
    for name, each in problems.items():
        if each:
            yield fits[name].doubt or (
                f"{name} is not ranked: it converged on all trials, but not without the held-out "
                f"ones. {' '.join(each)} Ask for more --draws, or hold out less with more --folds."
            )
    if rivals := rivals_of_best(table):
        yield (
            f"These data do not show that {table['model'].iloc[0]} predicts better than "
            f"{' or '.join(rivals)}: the 95% interval of the difference includes 0."
        )
