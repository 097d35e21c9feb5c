"""Outcome primacy: how an option's first outcome sways the choices that follow."""

from contextlib import suppress
from dataclasses import asdict, fields
from typing import Any

import numpy as np
import pandas as pd

from primacy.choice.checks import check_seed
from primacy.choice.measures.contrast import Contrast, contrast, difference, paired
from primacy.choice.measures.offers import (
    LAST_CURVE_TRIAL,
    DesignError,
    offers,
    problem_codes,
    refuse_pooled_levels,
    side_of_outcome,
)
from primacy.choice.trials import Trials, as_labels, natural_order
from primacy.errors import InputError

PERMUTATIONS = 9999
_KEYS = ["participant", "problem", "block", "gamble", "row"]
_CONTRAST = [field.name for field in fields(Contrast)]
_SHUFFLED_AT_ONCE = 2_000_000


def outcome_primacy(trials: Trials, *, all_cells: bool = False) -> Contrast:
    """A_L and A_H: the share of risky choices after a low and after a high first risky outcome.

    Only problems that had both outcomes count, unless `all_cells`. An outcome is high if it beats
    the mean payoff of its option in its problem. With several risky options each is taken in turn.

    >>> table = {"participant": [1, 1, 1, 2, 2, 2], "choice": list("rrsrss")}
    >>> effect = outcome_primacy(Trials(pd.DataFrame(table).assign(reward=[9, 0, 4, 0, 4, 4])))
    >>> effect.after_low, effect.after_high
    (0.0, 0.5)
    """
    units = rates_after(offers(trials))
    return contrast(units if all_cells else paired(units))


def primacy_cells(trials: Trials) -> pd.DataFrame:
    """One row a cell: `problem`, `option`, `first_outcome`, `rate`, `blocks` and `paired`."""
    units = rates_after(offers(trials))
    rows = trials.frame.iloc[units["row"]]
    cells = units.assign(
        problem=rows["problem"].to_numpy() if "problem" in rows else "all",
        option=np.take(trials.options, units["gamble"] % len(trials.options)),
        first_outcome=np.where(units["high"], "high", "low"),
        paired=units.index.isin(paired(units).index),
    ).groupby(["problem", "option", "first_outcome"], as_index=False)
    return cells.agg(rate=("rate", "mean"), blocks=("rate", "size"), paired=("paired", "first"))


def primacy_curve(trials: Trials, *, all_cells: bool = False) -> pd.DataFrame:
    """The `Contrast` on each `trial`, among the blocks whose first risky choice came earlier.

    Fig. 2 of Shteingart et al. (2013) uses `all_cells`; its row for trial 2 is their second-trial
    effect. Where options take turns, `trial` counts the offers of the option.
    """
    table = offers(trials)
    side = side_of_outcome(table, 1)
    units = table[[*_KEYS, "position"]].assign(high=side > 0, rate=table["chosen"].astype(float))
    counted = table["free"] & (side != 0) & (table["position"] <= LAST_CURVE_TRIAL)
    rows = []
    for position, on_trial in units[counted].groupby("position"):
        with suppress(DesignError):
            effect = contrast(on_trial if all_cells else paired(on_trial))
            rows.append({"trial": position, **asdict(effect)})
    if not rows:
        raise DesignError("No trial was played both after a high and after a low first outcome.")
    return pd.DataFrame(rows)


def influence_curve(trials: Trials, *, outcomes: int = 10) -> pd.DataFrame:
    """The `Contrast` for the first, second and later risky `outcome`, in blocks that got so far.

    A first outcome is special only if it stands out from later ones: `first_minus_this` is by
    how much, within `first_minus_this_low` and `first_minus_this_high`.
    """
    if outcomes < 1:
        raise InputError(f"An influence curve needs at least one outcome, not {outcomes}.")
    table = offers(trials)
    first = difference(paired(rates_after(table)))
    rows = []
    for number in range(1, outcomes + 1):
        with suppress(DesignError):
            units = paired(rates_after(table, number))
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
            table = offers(trials if take_turns else trials.select(within))
            table["free"] &= within[table["row"]] if take_turns else True
            rows.append({"level": level, **asdict(contrast(paired(rates_after(table))))})
        except DesignError as error:
            rows.append({"level": level, "unsupported": str(error)})
    return pd.DataFrame(rows, columns=["level", *_CONTRAST, "unsupported"])


def permutation_test(trials: Trials, *, permutations: int = PERMUTATIONS, seed: int = 0) -> float:
    """The two-sided p-value of A_H - A_L when first outcomes are shuffled within each problem."""
    if permutations < 1:
        raise InputError(f"A permutation test needs at least one shuffle, not {permutations}.")
    check_seed(seed)
    units = paired(rates_after(offers(trials)))
    observed, gambles = difference(units).value, units.groupby("gamble")
    random = np.random.default_rng(seed)
    shuffled = sum(_shuffled_gaps(each, permutations, random) for _, each in gambles) / len(gambles)
    return float((np.sum(np.abs(shuffled) >= abs(observed) - 1e-12) + 1) / (permutations + 1))


def rates_after(table: pd.DataFrame, number: int = 1) -> pd.DataFrame:
    """For each history in `offers`: was its `number`-th outcome `high`, and the `rate` after it."""
    side = side_of_outcome(table, number)
    after = np.flatnonzero(table["free"].to_numpy() & (side != 0))
    starts = np.flatnonzero(np.diff(table["history"].to_numpy()[after], prepend=-1))
    chosen = np.add.reduceat(table["chosen"].to_numpy()[after], starts, dtype=float)
    units = table[_KEYS].iloc[after[starts]]
    rate = chosen / np.diff(starts, append=len(after))
    return units.assign(high=side[after[starts]] > 0, rate=rate)


def _shuffled_gaps(gamble: pd.DataFrame, count: int, random: np.random.Generator) -> np.ndarray:
    rates, high = np.sort(gamble["rate"]), gamble["high"].sum()  # Sorted: row order cannot matter.
    step = max(1, _SHUFFLED_AT_ONCE // len(rates))
    copies = (np.tile(rates, (min(step, count - done), 1)) for done in range(0, count, step))
    sums = np.concatenate([random.permuted(each, axis=1)[:, :high].sum(axis=1) for each in copies])
    return sums / high - (rates.sum() - sums) / (len(rates) - high)
