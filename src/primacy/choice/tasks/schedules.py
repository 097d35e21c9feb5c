"""What each option would have paid on recorded trials, from the best evidence that they hold."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from primacy.choice.measures.offers import on_offer
from primacy.choice.models.stepping import by_option
from primacy.choice.tasks.design import own_columns
from primacy.choice.tasks.estimation import estimate
from primacy.choice.tasks.misfit import Seen, combined, dependence, shown_payoffs
from primacy.choice.tasks.payoffs import Payoffs
from primacy.choice.trials import Trials

REMEDY = (
    "To simulate this experiment, name the columns of its schedule with --payoffs, "
    "--probabilities or --better, or those that mark blocks with the same payoffs with --problem."
)
_SLIPS = 0.01  # The share of rewards that may differ from their payoff column.
_MOST_LEVELS = 10  # A column of numbers with more values than this is cut into quarters.


class Schedule(NamedTuple):
    """Payoff distributions by row and option.

    Attributes:
        recorded: Whether they come from columns, and are no estimate.
        by_trial: Whether they may change from trial to trial.
        column_doubts: As in `Task.withheld`.
    """

    payoffs: Payoffs
    distribution: np.ndarray
    description: str
    doubt: str | None = None
    recorded: bool = True
    by_trial: bool = True
    column_doubts: Mapping[str, str] = {}


def schedule_of(trials: Trials) -> Schedule:
    """The recorded payoffs, else the recorded probabilities, else an estimate."""
    seen, shape = Seen.of(trials), (len(trials), len(trials.options))
    if not seen.row.size:
        unknown = "No trial has a reward, so what the options pay is unknown."
        nothing = Payoffs.resampling(np.zeros(1), np.ones(1, int))
        return Schedule(nothing, np.zeros(shape, int), unknown, f"{unknown} Check --reward.")
    exact, needed = _recorded_payoffs(trials), _needed(trials)
    known = np.isfinite(exact)
    values, position = np.unique(exact[known], return_inverse=True)
    payoffs = Payoffs.resampling(values, np.ones(len(values), int))
    if known[needed].all():
        distribution = np.zeros(shape, int)
        distribution[known] = position
        description = "Whatever the earlier choices, each option pays its recorded payoff."
        return Schedule(payoffs, distribution, description, _contradicted(seen, exact))
    drawn = _from_probabilities(seen, needed & ~known) or _estimated(seen)
    if not known.any():
        return drawn
    drawn.distribution[known] = position + len(drawn.payoffs.first)
    return drawn._replace(
        payoffs=drawn.payoffs.joined(payoffs),
        description=f"Recorded payoffs are replayed where there are any. {drawn.description}",
        doubt=_contradicted(seen, exact) or drawn.doubt,
    )


def _needed(trials: Trials) -> np.ndarray:
    """By row and option, whether it was on offer on a trial with feedback."""
    return (trials.frame["reward"].notna().to_numpy() & on_offer(trials)).T


def _recorded_payoffs(trials: Trials) -> np.ndarray:
    """The payoff columns; else what was shown, on trials where no choice could change that."""
    shown = shown_payoffs(trials)
    complete = (np.isfinite(shown) | ~_needed(trials)).all(axis=1) | ~trials.scored
    shown = np.where(complete[:, None], shown, np.nan)
    listed = by_option(trials.frame, "payoff", trials.options, np.nan)
    return shown if listed is None else np.where(np.isfinite(listed), listed, shown)


def _contradicted(seen: Seen, exact: np.ndarray) -> str | None:
    listed = exact[seen.row, seen.option]
    differs = ~np.isclose(listed, seen.payoff) & np.isfinite(listed)
    if differs.mean() <= _SLIPS:
        return None
    return (
        f"{differs.sum():,} of {len(differs):,} rewards differ from the chosen option's payoff "
        f"column, first in the row with index {seen.trials.frame.index[seen.row[differs][0]]}. "
        "To simulate this experiment, check which column --payoffs gives to each option."
    )


def _from_probabilities(seen: Seen, needed: np.ndarray) -> Schedule | None:
    """Two payoffs with the recorded chances, if the rewards show which two they are."""
    trials = seen.trials
    chance = by_option(trials.frame, "probability", trials.options, np.nan)
    if chance is None or np.isnan(chance[needed]).any():
        return None
    for groups in _groups_with_like_payoffs(seen):
        extremes = pd.Series(seen.payoff).groupby(groups[seen.row, seen.option]).agg(["max", "min"])
        high, low = extremes.reindex(groups.ravel()).to_numpy().T.reshape(2, *groups.shape)
        either = (seen.payoff == each[seen.row, seen.option] for each in (high, low))
        if np.logical_or(*either).all() and np.isfinite(high[needed]).all():
            break
    else:
        return None
    payoffs = Payoffs.two_valued(*(np.nan_to_num(each).ravel() for each in (high, low, chance)))
    distribution = np.arange(chance.size).reshape(chance.shape)
    residual = seen.payoff - payoffs.means[distribution[seen.row, seen.option]]
    tenth = _tenths(chance)[seen.row, seen.option]
    residual = np.where(tenth > 10, 0, residual)
    sign = "rewards are more or less frequent than they say"
    misfit = dependence(residual, combined(tenth, seen.option), seen.payoff.var(), sign)
    doubt = (
        f"The people's rewards contradict the probability columns: {misfit}. To simulate this "
        "experiment, check that --probabilities gives each option its chance of the higher payoff."
    )
    description = "Payoffs are drawn with each trial's recorded probabilities."
    return Schedule(payoffs, distribution, description, doubt if misfit.contradicts else None)


def _groups_with_like_payoffs(seen: Seen) -> Iterator[np.ndarray]:
    """By row and option, ever smaller groups that may share their high and low payoffs."""
    trials, options = seen.trials, np.arange(len(seen.trials.options))
    problems = pd.factorize(trials.frame.get("problem", trials.frame["block"]))[0]
    contexts = trials.context_codes
    for rows in 0 * contexts, contexts, combined(problems, contexts), seen.units:
        yield rows[:, None] + 0 * options
        yield rows[:, None] * len(options) + options


def _tenths(chance: np.ndarray) -> np.ndarray:
    """The nearest tenth, from 0 to 10, and 11 for a missing chance."""
    return np.nan_to_num((10 * chance).round(), nan=11).astype(int)


def _estimated(seen: Seen) -> Schedule:
    """The first kind of estimate that the rewards do not contradict, or else the first."""
    tried = []
    for giver, kinds in _kinds(seen.trials):
        tried.append((giver, estimate(seen, kinds)))
        if not tried[-1][1].misfit.contradicts:
            break
    giver, found = min(tried, key=lambda each: each[1].misfit.contradicts)
    method = f"redrawn from those that {giver} gave {found.phrase}"
    doubt = (
        "These trials do not record what each option would have paid, and no estimate of it fits "
        f"the people's rewards. If payoffs are {method}, {found.misfit}. They may reverse, drift "
        f"or depend on the choices. {REMEDY}"
    )
    unsure = found.misfit.is_suspicious and not found.misfit.contradicts
    caveat = f" This may be wrong, though the trials are too few to tell: {found.misfit}."
    return Schedule(
        found.payoffs,
        found.distribution,
        f"Payoffs are {method}.{caveat if unsure else ''}",
        doubt if found.misfit.contradicts else None,
        recorded=False,
        by_trial=found.by_trial,
        column_doubts=dict(_column_doubts(seen, found.residual)),
    )


def _kinds(trials: Trials) -> Iterator[tuple[str, np.ndarray]]:
    """Ways to tell, by row and option, which pay alike."""
    frame, options = trials.frame, np.tile(np.arange(len(trials.options)), (len(trials), 1))
    if (chance := by_option(frame, "probability", trials.options, np.nan)) is not None:
        yield "each option with that probability", options * 12 + _tenths(chance)
    if "better" in frame:
        better = pd.Index(trials.options).get_indexer(pd.Index(frame["better"]))[:, None]
        role = np.where(better < 0, 2, options == better)
        if len(trials.options) == 2:
            yield "the better or the worse option, whichever it is on that trial,", role
        yield "each option, while it was or was not the better one,", options * 3 + role
    yield "each option", options


def _column_doubts(seen: Seen, residual: np.ndarray) -> Iterator[tuple[str, str]]:
    """The user's columns that foretell rewards, and so must not be replayed as if they did not."""
    for name in own_columns(seen.trials):
        column = seen.trials.frame[name]
        if column.nunique() > _MOST_LEVELS and pd.api.types.is_numeric_dtype(column):
            column = pd.qcut(column.rank(), 4, labels=False, duplicates="drop")
        groups = combined(pd.factorize(column)[0][seen.row] + 1, seen.option)
        sign = f"the people's rewards depend on {name!r}"
        if (misfit := dependence(residual, groups, seen.payoff.var(), sign)).contradicts:
            yield (
                name,
                f"A model reads a column that the estimated payoffs ignore, although {misfit}. "
                f"{REMEDY} In Python, a Task of your own can give the rule.",
            )
