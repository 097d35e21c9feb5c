"""How a block opens: trying each option in turn, and then choosing between their outcomes."""

import numpy as np
import pandas as pd
from scipy.special import bdtr

from primacy.choice.measures.histories import Histories
from primacy.choice.measures.intervals import share_interval
from primacy.choice.measures.offers import (
    LAST_CURVE_TRIAL,
    DesignError,
    clusters,
    on_offer,
    risky_against_safe,
)
from primacy.choice.trials import Trials
from primacy.errors import InputError

_BLOCKS_IN_A_BIN = 20


def alternation(trials: Trials) -> pd.DataFrame:
    """How often the choice on each `trial` differs from the one before.

    Columns: `count` of `total` blocks, their `share` with its clustered interval, and the exact
    two-sided binomial `p` against chance. Forced choices, and pairs of trials with a miss, are
    left out.

    It needs the same options throughout a block.
    """
    chance = 1 - 1 / _options_on_offer(trials)
    choice, trial = trials.choice_codes, trials.frame["trial"].to_numpy()
    previous = np.roll(choice, 1)
    pairs = clusters(trials).assign(trial=trial, event=choice != previous)
    pairs = pairs[(trial > 1) & (trial <= LAST_CURVE_TRIAL) & trials.scored & (previous >= 0)]
    if pairs.empty:
        raise DesignError("No block has two choices in a row.")
    rows = [{"trial": number, **_share(each, chance)} for number, each in pairs.groupby("trial")]
    return pd.DataFrame(rows)


def opening_counts(trials: Trials) -> pd.DataFrame:
    """Counts over the first two trials, indexed by `event`, with the columns of `alternation`.

    `risky_by_trial_2` is among the blocks with a risky choice. `safe_after_high` and
    `safe_after_low` are the second choices of the blocks that opened with the risky option.

    It needs one risky and one safe option.
    """
    histories = _two_option_histories(trials)
    first = histories.draws[
        (histories.draws["number"] == 1) & histories.free[histories.draws["row"]]
    ]
    second = histories.choices_at(histories.first_outcomes(), 2)
    second = second.assign(event=second["rate"] == 0)
    events = {
        "risky_by_trial_2": (first.assign(event=first["position"] <= 2), 0.75),
        "safe_after_high": (second[second["high"]], 0.5),
        "safe_after_low": (second[~second["high"]], 0.5),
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

    It needs one risky and one safe option, and 40 blocks that opened with both.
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
    histories = _two_option_histories(trials)
    first = histories.draws.query("number == 1 and position <= 2 and offers >= 3")
    rows = histories.offered[first["start"].to_numpy() + np.arange(3)[:, None]]
    risky = histories.choices[rows] == first["option"].to_numpy()
    reward = trials.frame["reward"].to_numpy()[rows[:2]]
    gap = np.where(risky[:2], reward, -reward).sum(axis=0).round(9)
    counted = (risky[0] != risky[1]) & histories.free[rows[2]] & ~np.isnan(gap)
    return first.assign(payoff_gap=gap, event=risky[2])[counted]


def _two_option_histories(trials: Trials) -> Histories:
    risky_against_safe(trials)
    _options_on_offer(trials)
    return Histories.of(trials)


def _options_on_offer(trials: Trials) -> int:
    """How many options each block offers, provided that they stay the same throughout it."""
    offered = on_offer(trials)
    if np.diff(trials.context_codes)[np.diff(trials.block_codes) == 0].any():
        raise DesignError("Contexts take turns, so a change of choice need not be a switch.")
    counts, within = offered.sum(axis=0), np.diff(trials.block_codes) == 0
    if np.ptp(counts) or np.diff(offered)[:, within].any():
        raise DesignError("The options on offer change, so a change of choice need not be free.")
    return int(counts[0])


def _share(units: pd.DataFrame, chance: float) -> dict[str, float]:
    count, total = int(units["event"].sum()), len(units)
    error, low, high = share_interval(units, units["event"])
    tails = bdtr(count, total, chance), bdtr(total - count, total, 1 - chance)
    return {
        "count": count,
        "total": total,
        "share": count / total,
        "standard_error": error,
        "low": low,
        "high": high,
        "p": min(1.0, 2 * min(tails)),
    }
