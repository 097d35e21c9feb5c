"""A design's payoff distributions, estimated from the payoffs that its participants saw."""

import numpy as np
import pandas as pd

from primacy.choice.models.stepping import by_option
from primacy.choice.simulation.payoffs import Payoffs
from primacy.choice.trials import Trials

# Payoffs drift if an option's successive payoffs correlate this much beyond chance, and blocks
# are different problems if they explain this share of the variance in an option's payoffs.
_DRIFTING, _DISTINCT = 0.2, 0.05


def observed_payoffs(trials: Trials) -> tuple[Payoffs, np.ndarray, str]:
    """The distributions, the one behind each row and option, and a sentence on the method."""
    seen = _seen(trials)
    group, unit = _groups(trials, seen)
    options, rows = len(trials.options), len(trials)
    drifts = _drifts(seen)
    time = trials.frame["trial"].to_numpy() if drifts else np.zeros(rows, int)
    # Sources are spaced so that the nearest key is always one of the same source, if any is.
    span = 4 * (int(time.max()) + 1)
    keys = (group[:, None] * options + np.arange(options)) * span + time[:, None]
    own_keys = keys[seen["row"], seen["option"]]
    known, count = np.unique(own_keys, return_counts=True)
    nearest = np.searchsorted((known[1:] + known[:-1]) / 2, keys)
    # An option that was never seen in its group draws from its payoffs elsewhere.
    elsewhere = len(known) + np.arange(options)
    distribution = np.where(known[nearest] // span == keys // span, nearest, elsewhere)
    payoff = seen["payoff"].to_numpy()
    by_label = [payoff[seen["option"] == option] for option in range(options)]
    overall = [each if each.size else payoff for each in by_label]
    runs = np.concatenate([payoff[own_keys.argsort(kind="stable")], *overall])
    payoffs = Payoffs.resampling(runs, np.append(count, [len(each) for each in overall]))
    when = " on the nearest trial (they drift)" if drifts else ""
    return (
        payoffs,
        distribution,
        f"Payoffs are redrawn from those that each option gave {unit}{when}.",
    )


def _seen(trials: Trials) -> pd.DataFrame:
    """Every payoff that was seen, by block and option, in playing order."""
    chosen = trials.choice_codes[:, None] == np.arange(len(trials.options))
    forgone = by_option(trials.frame, "forgone", trials.options, np.nan)
    reward = trials.frame["reward"].to_numpy()[:, None]
    payoffs = np.where(chosen, reward, np.nan if forgone is None else forgone)
    row, option = np.nonzero(np.isfinite(payoffs))
    block = trials.block_codes[row]
    return pd.DataFrame(
        {"row": row, "block": block, "option": option, "payoff": payoffs[row, option]}
    )


def _groups(trials: Trials, seen: pd.DataFrame) -> tuple[np.ndarray, str]:
    """Which rows share their payoff distributions."""
    if "problem" in trials.frame:
        return pd.factorize(trials.frame["problem"])[0], "in the same problem"
    within, overall = _variance(seen, ["block", "option"]), _variance(seen, ["option"])
    if within >= (1 - _DISTINCT) * overall:
        return np.zeros(len(trials), int), "in any block"
    return trials.block_codes, "in the same block"


def _variance(seen: pd.DataFrame, by: list[str]) -> float:
    groups = seen.groupby(by)["payoff"]
    squares = ((seen["payoff"] - groups.transform("mean")) ** 2).sum()
    return squares / max(len(seen) - groups.ngroups, 1)


def _drifts(seen: pd.DataFrame) -> bool:
    """Von Neumann's ratio: without drift, successive payoffs differ as much as any two."""
    steps = seen.groupby(["block", "option"])["payoff"].diff().dropna()
    unrelated = 2 * _variance(seen, ["block", "option"])
    margin = _DRIFTING + 3 / np.sqrt(max(len(steps), 1))
    return bool(steps.abs().sum() > 0 and (steps**2).mean() < (1 - margin) * unrelated)
