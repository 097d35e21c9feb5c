"""The underweighting of rare events, and how much of it outcome primacy explains."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from primacy.choice.measures.contrast import contrast, paired
from primacy.choice.measures.histories import Histories
from primacy.choice.measures.intervals import Estimate, TTest, mean_over, t_test
from primacy.choice.measures.offers import (
    LAST_CURVE_TRIAL,
    DesignError,
    clusters,
    risky_against_safe,
)
from primacy.choice.trials import Trials

RARE = 0.15
KINDS = ("rare", "common")


@dataclass(frozen=True, kw_only=True)
class RareEvents:
    """Risky choice where the high payoff is common (P_H > .85), against where it is rare (< .15).

    Attributes:
        rate_rare, rate_common: The share of risky choices in each kind of problem.
        difference, low, high: The gap, and its clustered 95% interval.
        test: The paper's t-test of that gap over problems.
        predicted_rare, predicted_common: The same shares by Eq. 3, A_H P_H + A_L (1 - P_H).
        explained: The predicted gap as a fraction of the observed one.
        problems: `problem`, `p_high`, `kind` (rare, middle, common), `rate` and `predicted`.
        cells: `rate`, `standard_error` and number of `cells`, by `kind` and `first_outcome`.
        anova: Type III `F`, `df` and `p` over those cells, indexed by effect; empty if one lacks.
        curve: The `difference` on each `trial`, with its clustered interval.
    """

    rate_rare: float
    rate_common: float
    difference: float
    low: float
    high: float
    test: TTest
    predicted_rare: float
    predicted_common: float
    explained: float
    problems: pd.DataFrame
    cells: pd.DataFrame
    anova: pd.DataFrame
    curve: pd.DataFrame


def rare_events(trials: Trials) -> RareEvents:
    """Figs. 4 to 6 of Shteingart et al. (2013), for a two-outcome gamble against a sure payoff.

    P_H is the column `p_high`, or else the share of a problem's risky outcomes that were high.
    """
    risky, histories = risky_against_safe(trials), Histories.of(trials)
    problems, units = _problems(trials, histories.draws), histories.rates_after()
    effect = contrast(paired(units))
    choices = clusters(trials).assign(rate=trials.choice_codes == trials.options.index(risky))
    choices["position"] = choices.groupby(["block", "problem"]).cumcount() + 1
    choices = choices[histories.free]
    blocks = choices.groupby(["participant", "problem", "block"], as_index=False)["rate"].mean()
    problems["rate"] = blocks.groupby("problem")["rate"].mean()
    problems["predicted"] = effect.after_low + effect.difference * problems["p_high"]
    rare, common = (problems[problems["kind"] == kind].dropna() for kind in KINDS)
    if rare.empty or common.empty:
        raise DesignError(
            f"This needs problems where the high payoff is rare (chance below {RARE}) and others "
            f"where it is common (above {1 - RARE}). The data have {len(rare)} and {len(common)}."
        )
    gap, cells = _gap(blocks, rare.index, common.index), _cells(units, problems["kind"])
    predicted = float(rare["predicted"].mean()), float(common["predicted"].mean())
    _, low, high = gap.interval()
    return RareEvents(
        rate_rare=float(rare["rate"].mean()),
        rate_common=float(common["rate"].mean()),
        difference=gap.value,
        low=low,
        high=high,
        test=t_test(common["rate"], rare["rate"]),
        predicted_rare=predicted[0],
        predicted_common=predicted[1],
        explained=(predicted[1] - predicted[0]) / gap.value if gap.value else np.nan,
        problems=problems.reset_index(drop=True),
        cells=cells.reset_index(),
        anova=anova(cells),
        curve=_curve(choices, rare.index, common.index),
    )


def _problems(trials: Trials, drawn: pd.DataFrame) -> pd.DataFrame:
    """Each problem's label, P_H and kind, indexed by its code."""
    if "problem" not in trials.frame:
        raise DesignError("This compares problems. Name their column with --problem.")
    rows = trials.frame.filter(["problem", "reward", "p_high"]).iloc[drawn["row"]]
    by_problem = rows.assign(side=drawn["side"].to_numpy()).groupby(drawn["problem"].to_numpy())
    if (most := by_problem["reward"].nunique().max()) > 2:
        raise DesignError(f"This needs gambles with two payoffs, and one here has {most}.")
    observed = ((by_problem["side"].mean() + 1) / 2).where(by_problem["side"].max() > 0)
    p_high = by_problem["p_high"].first() if "p_high" in rows else observed
    kind = np.select([p_high < RARE, p_high > 1 - RARE], ["rare", "common"], "middle")
    return pd.DataFrame({"problem": by_problem["problem"].first(), "p_high": p_high, "kind": kind})


def common_minus_rare(rare: pd.DataFrame, common: pd.DataFrame) -> Estimate:
    """The gap in `rate` between two sets of blocks, in each of which problems weigh equally."""
    sizes = np.array([each["problem"].nunique() for each in (rare, common)])
    # Each mean costs its own problems a degree of freedom, where an `Estimate` allows for one.
    unshrink = np.sqrt(sizes / (sizes - 1).clip(1) * (1 - 1 / sizes.sum())).clip(1)
    means = (mean_over(each, each["rate"], each["problem"]) for each in (rare, common))
    less, more = (
        replace(m, residuals=m.residuals * k) for m, k in zip(means, unshrink, strict=True)
    )
    return more - less


def _gap(units: pd.DataFrame, rare: pd.Index, common: pd.Index) -> Estimate:
    return common_minus_rare(*(units[np.isin(units["problem"], kind)] for kind in (rare, common)))


def _curve(choices: pd.DataFrame, rare: pd.Index, common: pd.Index) -> pd.DataFrame:
    rows = []
    for trial, units in choices[choices["position"] <= LAST_CURVE_TRIAL].groupby("position"):
        if all(np.isin(units["problem"], kind).any() for kind in (rare, common)):
            gap = _gap(units, rare, common)
            rows.append({"trial": trial, "difference": gap.value, **gap.interval()._asdict()})
    return pd.DataFrame(rows)


def _cells(units: pd.DataFrame, kinds: pd.Series) -> pd.DataFrame:
    cells = units.groupby(["problem", "high"], as_index=False)["rate"].mean()
    cells["kind"] = cells["problem"].map(kinds)
    cells["first_outcome"] = np.where(cells["high"], "high", "low")
    rates = cells[cells["kind"] != "middle"].groupby(["kind", "first_outcome"])["rate"]
    # Rare before common and low before high, which is the order that `anova` takes.
    return rates.agg(rate="mean", standard_error="sem", cells="size").iloc[::-1]


def anova(cells: pd.DataFrame) -> pd.DataFrame:
    """Type III tests on `RareEvents.cells`. In a 2 × 2 design, each is one contrast of means."""
    sizes, df = cells["cells"], cells["cells"].sum() - 4
    squares = (cells["standard_error"] ** 2 * sizes * (sizes - 1)).sum()
    if len(cells) < 4 or squares == 0:
        return pd.DataFrame(columns=["F", "df", "p"]).rename_axis("effect")
    signs = pd.DataFrame(
        [[-1, 1, -1, 1], [-1, -1, 1, 1], [1, -1, -1, 1]],
        index=pd.Index(["first_outcome", "p_high", "interaction"], name="effect"),
    )
    f = (signs @ cells["rate"].to_numpy()) ** 2 / (squares / df * (1 / sizes).sum())
    return pd.DataFrame({"F": f, "df": df, "p": fdtrc(1, df, f)})
