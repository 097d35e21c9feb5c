"""How a block opens: trying each option in turn, and then choosing between their outcomes."""

import numpy as np
import pandas as pd
from scipy.special import bdtr

from primacy.choice.measures.intervals import mean_over
from primacy.choice.measures.offers import (
    LAST_CURVE_TRIAL,
    DesignError,
    clusters,
    offers,
    on_offer,
    risky_against_safe,
    side_of_outcome,
)
from primacy.choice.trials import Trials
from primacy.errors import InputError

_BLOCKS_IN_A_BIN = 20


def alternation(trials: Trials) -> pd.DataFrame:
    """How often the choice on each `trial` differs from the one before.

    Columns: `count` of `total` blocks, their `share` with its clustered interval, and the exact
    two-sided binomial `p` against chance. Pairs of trials with a miss are left out.
    """
    chance = 1 - 1 / _options_on_offer(trials)
    choice, trial = trials.choice_codes, trials.frame["trial"].to_numpy()
    previous = np.roll(choice, 1)
    pairs = clusters(trials).assign(trial=trial, event=choice != previous)
    pairs = pairs[(trial > 1) & (trial <= LAST_CURVE_TRIAL) & (choice >= 0) & (previous >= 0)]
    if pairs.empty:
        raise DesignError("No block has two choices in a row.")
    rows = [{"trial": number, **_share(each, chance)} for number, each in pairs.groupby("trial")]
    return pd.DataFrame(rows)


def opening_counts(trials: Trials) -> pd.DataFrame:
    """Counts over the first two trials, indexed by `event`, with the columns of `alternation`.

    `risky_by_trial_2` is among the blocks with a risky choice. `safe_after_high` and
    `safe_after_low` are the second choices of the blocks that opened with the risky option.
    """
    table = _two_option_offers(trials)
    first = table[table["chosen"] & (table["draws"] == 0)]
    second = table.assign(event=~table["chosen"], first=side_of_outcome(table, 1))
    second = second[second["free"] & (second["position"] == 2)]
    events = {
        "risky_by_trial_2": (first.assign(event=first["position"] <= 2), 0.75),
        "safe_after_high": (second[second["first"] > 0], 0.5),
        "safe_after_low": (second[second["first"] < 0], 0.5),
    }
    rows = {name: _share(units, chance) for name, (units, chance) in events.items() if len(units)}
    if not rows:
        raise DesignError("Nobody chose the risky option.")
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("event")


def choice_rule(trials: Trials, *, bins: int = 25) -> pd.DataFrame:
    """The action-selection rule without a model (Fig. 3 of Shteingart et al. 2013).

    Blocks that tried both options on trials 1 and 2 are sorted by `payoff_gap`, risky minus safe,
    into `bins` of equal size (fewer, to keep 20 blocks in each). Ties go by problem and then
    participant. `share` is that of risky choices on trial 3.
    """
    if bins < 2:
        raise InputError(f"A choice rule needs at least two bins, not {bins}.")
    blocks = _third_trials(trials).sort_values(["payoff_gap", "problem", "participant", "event"])
    bins = min(bins, len(blocks) // _BLOCKS_IN_A_BIN)
    if bins < 2:
        raise DesignError(
            f"Only {len(blocks)} blocks tried both options on trials 1 and 2 and went on to a "
            f"third; this needs {2 * _BLOCKS_IN_A_BIN}."
        )
    groups = blocks.groupby(np.arange(len(blocks)) * bins // len(blocks))
    rows = [{"payoff_gap": each["payoff_gap"].mean(), **_share(each, 0.5)} for _, each in groups]
    return pd.DataFrame(rows)


def _third_trials(trials: Trials) -> pd.DataFrame:
    table = _two_option_offers(trials)
    third = np.flatnonzero((table["position"] == 3) & (table["draws"] == 1) & table["free"])
    reward = trials.frame["reward"].to_numpy()[table["row"]]
    signed = np.where(table["chosen"], reward, -reward)
    gap = np.round(signed[third - 2] + signed[third - 1], 9)
    blocks = table.iloc[third]
    return blocks.assign(payoff_gap=gap, event=blocks["chosen"])[~np.isnan(gap)]


def _two_option_offers(trials: Trials) -> pd.DataFrame:
    risky_against_safe(trials)
    _options_on_offer(trials)
    return offers(trials)


def _options_on_offer(trials: Trials) -> int:
    """How many options each block offers, provided that they stay the same throughout it."""
    offered = on_offer(trials)
    counts, within = offered.sum(axis=0), np.diff(trials.block_codes) == 0
    if np.ptp(counts) or np.diff(offered)[:, within].any():
        raise DesignError("The options on offer change, so a change of choice need not be free.")
    return int(counts[0])


def _share(units: pd.DataFrame, chance: float) -> dict[str, float]:
    count, total = int(units["event"].sum()), len(units)
    error, low, high = mean_over(units, units["event"]).interval()
    tails = bdtr(count, total, chance), bdtr(total - count, total, 1 - chance)
    return {
        "count": count,
        "total": total,
        "share": count / total,
        "standard_error": error,
        "low": np.maximum(low, 0.0),
        "high": np.minimum(high, 1.0),
        "p": min(1.0, 2 * min(tails)),
    }
