"""From each data set's measurements to pooled estimates and verdicts."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from primacy.stats.means import mean_interval
from primacy.studies.first_outcomes.design import OURS, PEOPLE, RIVALS, WITH, WITHOUT, verdict

POOLED = "pooled"
INTERVAL = ["estimate", "low", "high"]
_FEWEST_POOLED = 3


def random_effects(rows: pd.DataFrame) -> pd.Series:
    """The mean over data sets that differ, and their standard deviation as `spread`.

    The variance between them is DerSimonian and Laird's. The t interval is Hartung and Knapp's,
    and never narrower than the data sets' own errors allow.
    """
    values, variances = rows["estimate"].to_numpy(), rows["standard_error"].to_numpy() ** 2
    df, weights = len(values) - 1, 1 / variances
    excess = weights @ (values - np.average(values, weights=weights)) ** 2 - df
    between = max(excess / (weights.sum() - weights @ weights / weights.sum()), 0)
    weights = 1 / (variances + between)
    mean = np.average(values, weights=weights)
    error = np.sqrt(max(weights @ (values - mean) ** 2 / df, 1) / weights.sum())
    margin = stdtrit(df, 0.975) * error
    names = ["estimate", "standard_error", "low", "high", "spread"]
    return pd.Series([mean, error, mean - margin, mean + margin, between**0.5], names)


def with_pooled(rows: pd.DataFrame, outside: list[str], by: list[str]) -> pd.DataFrame:
    """`rows`, and for each level of `by` that enough `outside` data sets have, their pooled one."""
    usable = rows[rows["data_set"].isin(outside) & rows["estimate"].notna()]
    pooled = [
        {"data_set": POOLED, **own[by].iloc[0].to_dict(), **random_effects(own).to_dict()}
        for _, own in usable.groupby(by, sort=False)
        if len(own) >= _FEWEST_POOLED
    ]
    return pd.concat([rows, pd.DataFrame(pooled)], ignore_index=True)


def verdicts(weights: pd.DataFrame, planted: float) -> pd.DataFrame:
    """The people's interval and its verdict, with how the controls came out."""
    rows = []
    for name, own in weights.groupby("data_set", sort=False):
        people, without, with_it = (own[own["data"] == kind] for kind in (PEOPLE, WITHOUT, WITH))
        estimate, low, high = people[INTERVAL].iloc[0]
        false = (without["low"] > 0) | (without["high"] < 0)
        rows.append(
            {"data_set": name, "estimate": estimate, "low": low, "high": high}
            | {"verdict": verdict(low, high, false.mean()), "controls": len(without)}
            | {"mean_without": without["estimate"].mean(), "covered_without": (~false).sum()}
            | {"mean_with": with_it["estimate"].mean(), "found_with": (with_it["low"] > 0).sum()}
            | {"covered_with": ((with_it["low"] < planted) & (with_it["high"] > planted)).sum()}
        )
    return pd.DataFrame(rows)


def gains(fits: pd.DataFrame) -> pd.DataFrame:
    """By how much each of our models lowers a rival's held-out loss, for 100 choices.

    The interval is a paired t interval over people.
    """
    rows = []
    for name, own in fits.groupby("data_set", sort=False):
        losses = own.pivot(index="participant", columns="model", values="held_out").dropna()
        losses *= 100 / own["trials"].mean()
        rows += [
            {"data_set": name, "model": ours, "rival": rival, "people": len(losses)}
            | mean_interval(losses[rival] - losses[ours])._asdict()
            for ours in OURS.values()
            for rival in RIVALS.values()
        ]
    return pd.DataFrame(rows)


def standings(gains: pd.DataFrame) -> pd.DataFrame:
    """On how many data sets each of our models beats both rivals, or loses to one."""
    worst = gains.groupby(["model", "data_set"], sort=False)[["low", "high"]].min()
    flags = pd.DataFrame({"data_sets": 1, "better": worst["low"] > 0, "worse": worst["high"] < 0})
    counts = flags.groupby("model", sort=False).sum().reset_index()
    most = 2 * counts["better"] > counts["data_sets"]
    return counts.assign(carries_over=most & (counts["worse"] == 0))
