"""Outcome primacy: how an option's first outcome sways the choices that follow."""

from contextlib import suppress
from dataclasses import asdict, fields
from typing import Any

import numpy as np
import pandas as pd

from primacy.choice.checks import check_seed
from primacy.choice.measures.contrast import Contrast, contrast, difference, paired
from primacy.choice.measures.histories import Histories, refuse_pooled_levels
from primacy.choice.measures.intervals import Estimate
from primacy.choice.measures.offers import LAST_CURVE_TRIAL, DesignError, problem_codes
from primacy.choice.trials import Trials, as_labels, natural_order
from primacy.errors import InputError

PERMUTATIONS = 9999
_CONTRAST = [field.name for field in fields(Contrast)]
_SHUFFLED_AT_ONCE = 2_000_000


def outcome_primacy(trials: Trials, *, all_cells: bool = False) -> Contrast:
    """A_L and A_H: the share of risky choices after a low and after a high first risky outcome.

    Only problems that had both outcomes count, unless `all_cells`. An outcome is high if it beats
    the mean payoff of its option in its problem. With several risky options each is taken in turn.

    A block's rate is the share of choices that go to the option after it was first chosen. Missed
    and forced trials do not count, nor those on which it was not offered. Each context has its own
    first outcome. A forced choice gives an outcome, and neither a choice without feedback nor a
    forgone payoff does.

    A high first outcome is likelier where the option is better, so outcomes are compared only
    within a problem. Without that column, all blocks count as one problem. Where an option's
    payoffs predict its later ones, as when they drift or problems are pooled, a `DesignError` is
    raised.

    >>> table = {"participant": [1, 1, 1, 2, 2, 2], "choice": list("rrsrss")}
    >>> effect = outcome_primacy(Trials(pd.DataFrame(table).assign(reward=[9, 0, 4, 0, 4, 4])))
    >>> effect.after_low, effect.after_high
    (0.0, 0.5)
    """
    units = Histories.of(trials).rates_after()
    return contrast(units if all_cells else paired(units))


def primacy_effect(trials: Trials) -> Estimate:
    """The difference of `outcome_primacy`, without its other statistics."""
    return difference(paired(Histories.of(trials).rates_after()))


def primacy_cells(trials: Trials) -> pd.DataFrame:
    """One row a cell: `problem`, `option`, `first_outcome`, `rate`, `blocks` and `paired`.

    Where options are learned within contexts, `context` follows `problem`.
    """
    units = Histories.of(trials).rates_after()
    rows = trials.frame.filter(["problem", "context"]).iloc[units["row"]]
    contexts = {"context": rows["context"].to_numpy()} if "context" in rows else {}
    cells = units.assign(
        problem=rows["problem"].to_numpy() if "problem" in rows else "all",
        **contexts,
        option=np.take(trials.options, units["gamble"] % len(trials.options)),
        first_outcome=np.where(units["high"], "high", "low"),
        paired=units.index.isin(paired(units).index),
    ).groupby(["problem", *contexts, "option", "first_outcome"], as_index=False)
    return cells.agg(rate=("rate", "mean"), blocks=("rate", "size"), paired=("paired", "first"))


def primacy_curve(trials: Trials, *, all_cells: bool = False) -> pd.DataFrame:
    """The `Contrast` on each `trial`, among the blocks whose first risky choice came earlier.

    Fig. 2 of Shteingart et al. (2013) uses `all_cells`; its row for trial 2 is their second-trial
    effect. Where options take turns, `trial` counts the offers of the option.

    Curves stop at trial 2,000 of a block.
    """
    histories = Histories.of(trials)
    first, rows = histories.first_outcomes(), []
    for position in range(2, min(histories.draws["offers"].max(), LAST_CURVE_TRIAL) + 1):
        on_trial = histories.choices_at(first, position)
        with suppress(DesignError):
            effect = contrast(on_trial if all_cells else paired(on_trial))
            rows.append({"trial": position, **asdict(effect)})
    if not rows:
        raise DesignError("No trial was played both after a high and after a low first outcome.")
    return pd.DataFrame(rows)


def influence_curve(trials: Trials, *, outcomes: int = 10) -> pd.DataFrame:
    """The `Contrast` for the first, second and later risky `outcome`, in blocks that got so far.

    `first_minus_this` is by how much the first contrast exceeds this one, within
    `first_minus_this_low` and `first_minus_this_high`. The curve falls for a learner who weighs
    all outcomes equally too: `first_outcome_test` says whether the first is special.
    """
    if outcomes < 1:
        raise InputError(f"An influence curve needs at least one outcome, not {outcomes}.")
    histories = Histories.of(trials)
    first = difference(paired(histories.rates_after()))
    rows = []
    for number in range(1, outcomes + 1):
        with suppress(DesignError):
            units = paired(histories.rates_after(number))
            lead = first - difference(units)
            _, low, high = lead.interval()
            versus = {
                "first_minus_this": lead.value,
                "first_minus_this_low": low,
                "first_minus_this_high": high,
            }
            rows.append({"outcome": number, **asdict(contrast(units)), **versus})
    return pd.DataFrame(rows)


def primacy_by(trials: Trials, column: str = "condition") -> pd.DataFrame:
    """The `Contrast` within each `level` of a column. Where there is none, `unsupported` says why.

    Where levels take turns within a block and problem, the first outcome is still the block's
    first, and only the choices after it are split by level.
    """
    if column not in trials.frame:
        remedy = "Name one with --condition." if column == "condition" else "Add it to the frame."
        raise DesignError(f"The data have no {column} column. {remedy}")
    labels = as_labels(trials.frame[column])
    refuse_pooled_levels(trials, labels)
    take_turns = labels.groupby([trials.block_codes, problem_codes(trials)]).nunique().max() > 1
    rows: list[dict[str, Any]] = []
    for level in natural_order(labels.dropna()):
        within = (labels == level).to_numpy()
        try:
            own = (
                Histories.of(trials, within) if take_turns else Histories.of(trials.select(within))
            )
            rows.append({"level": level, **asdict(contrast(paired(own.rates_after())))})
        except DesignError as error:
            rows.append({"level": level, "unsupported": str(error)})
    return pd.DataFrame(rows, columns=["level", *_CONTRAST, "unsupported"])


def permutation_test(trials: Trials, *, permutations: int = PERMUTATIONS, seed: int = 0) -> float:
    """The two-sided p-value of A_H - A_L when first outcomes are shuffled within each problem."""
    if permutations < 1:
        raise InputError(f"A permutation test needs at least one shuffle, not {permutations}.")
    check_seed(seed)
    units = paired(Histories.of(trials).rates_after())
    observed, gambles = difference(units).value, units.groupby("gamble")
    random = np.random.default_rng(seed)
    shuffled = sum(_shuffled_gaps(each, permutations, random) for _, each in gambles) / len(gambles)
    return float((np.sum(np.abs(shuffled) >= abs(observed) - 1e-12) + 1) / (permutations + 1))


def _shuffled_gaps(gamble: pd.DataFrame, count: int, random: np.random.Generator) -> np.ndarray:
    rates, high = np.sort(gamble["rate"]), gamble["high"].sum()  # Sorted: row order cannot matter.
    step = max(1, _SHUFFLED_AT_ONCE // len(rates))
    copies = (np.tile(rates, (min(step, count - done), 1)) for done in range(0, count, step))
    sums = np.concatenate([random.permuted(each, axis=1)[:, :high].sum(axis=1) for each in copies])
    return sums / high - (rates.sum() - sums) / (len(rates) - high)
