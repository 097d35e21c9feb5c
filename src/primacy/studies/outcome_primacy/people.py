"""The people's results that need no model, all from the public measures."""

from typing import Any

import numpy as np
import pandas as pd

from primacy.choice.measures import first_outcome, openings, rarity
from primacy.choice.measures.contrast import Contrast
from primacy.choice.measures.rarity import RareEvents
from primacy.choice.trials import Trials
from primacy.studies.outcome_primacy.findings import SPREAD, measures
from primacy.studies.study import Tables

Values = dict[str, Any]


def measure_people(trials: Trials) -> Tables:
    effect, rare = first_outcome.outcome_primacy(trials), rarity.rare_events(trials)
    curve = first_outcome.primacy_curve(trials, all_cells=True)
    values = _primacy(trials, effect) | _by_trial(trials, curve) | _openings(trials)
    values |= _rare_events(rare) | _equation_3(rare, effect) | _anova(rare)
    shown = [
        "trial",
        "after_low",
        "after_low_standard_error",
        "after_high",
        "after_high_standard_error",
    ]
    return {
        "results": measures("people", values),
        "primacy_curves": curve[shown].assign(learner="people"),
        "rare_event_curves": rare.curve.assign(learner="people"),
        "influence_curve": first_outcome.influence_curve(trials),
        "choice_rule": openings.choice_rule(trials),
        "problems": rare.problems[["problem", "kind", "rate"]],
    }


def _primacy(trials: Trials, effect: Contrast) -> Values:
    cells = first_outcome.primacy_cells(trials).query("paired")
    errors = cells.groupby("first_outcome")["rate"].sem()
    return {
        "problems": effect.problems,
        "after_low": (effect.after_low, effect.after_low_standard_error),
        "after_high": (effect.after_high, effect.after_high_standard_error),
        "after_low_sem": errors["low"],
        "after_high_sem": errors["high"],
        "primacy": (effect.difference, effect.standard_error, effect.low, effect.high),
        "primacy_t": effect.t,
        "primacy_df": effect.df,
        "primacy_t_low": effect.t_low,
        "primacy_t_high": effect.t_high,
        "permutation_p": first_outcome.permutation_test(trials),
        "hedges_g": first_outcome.outcome_primacy(trials, all_cells=True).hedges_g,
        "hedges_g_paired": effect.hedges_g,
    }


def _by_trial(trials: Trials, curve: pd.DataFrame) -> Values:
    values = {
        "trials_apart": (curve["p"] < 0.05).sum(),
        "trials_apart_paired": (first_outcome.primacy_curve(trials)["p"] < 0.05).sum(),
    }
    for name, row in {"second": curve.iloc[0], "last": curve.iloc[-1]}.items():
        values |= {
            f"{name}_after_low": (row["after_low"], row["after_low_standard_error"]),
            f"{name}_after_high": (row["after_high"], row["after_high_standard_error"]),
            f"{name}_primacy": tuple(row[["difference", *SPREAD[1:]]]),
            f"{name}_t": row["t"],
            f"{name}_df": row["df"],
        }
    return values


def _openings(trials: Trials) -> Values:
    switches = openings.alternation(trials).set_index("trial")
    first_three = switches.loc[2:4].set_axis(["first_switch", "second_switch", "third_switch"])
    values = {}
    for event, row in pd.concat([first_three, openings.opening_counts(trials)]).iterrows():
        values[event] = tuple(row[["share", *SPREAD[1:]]])
        values |= {f"{event}_{column}": row[column] for column in ("count", "total", "p")}
    return values | {"switching": switches["count"].sum() / switches["total"].sum()}


def _rare_events(rare: RareEvents) -> Values:
    kinds = rare.problems.groupby("kind")["rate"].agg(["size", "mean", "sem"])
    return {
        "rare_problems": kinds.loc["rare", "size"],
        "common_problems": kinds.loc["common", "size"],
        "rate_rare": (rare.rate_rare, kinds.loc["rare", "sem"]),
        "rate_common": (rare.rate_common, kinds.loc["common", "sem"]),
        "underweighting": (rare.difference, np.nan, rare.low, rare.high),
        "underweighting_t": rare.test.t,
    }


def _equation_3(rare: RareEvents, effect: Contrast) -> Values:
    """The errors are those of A_L and A_H, taken as independent."""
    p_high = rare.problems.groupby("kind")["p_high"].mean()
    errors = np.hypot(
        p_high * effect.after_high_standard_error, (1 - p_high) * effect.after_low_standard_error
    )
    return {
        "predicted_rare": (rare.predicted_rare, errors["rare"]),
        "predicted_common": (rare.predicted_common, errors["common"]),
        "predicted_underweighting": rare.predicted_common - rare.predicted_rare,
        "explained": rare.explained,
    }


def _anova(rare: RareEvents) -> Values:
    cells = {
        f"{cell.kind}_after_{cell.first_outcome}": (cell.rate, cell.standard_error)
        for cell in rare.cells.itertuples()
    }
    tests = {f"anova_{effect}": f for effect, f in rare.anova["F"].items()}
    return cells | tests | {"anova_df": rare.anova["df"].iloc[0]}
