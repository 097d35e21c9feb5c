"""The model-free measures, each drawn onto given axes so that data sets can stand side by side."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from primacy.choice.measures.contrast import Contrast
from primacy.choice.measures.rarity import KINDS, RareEvents
from primacy.reports.figures import BLACK, BLUE, GREY, VERMILION, line_with_band

_OUTCOMES = {"low": VERMILION, "high": BLUE}
_SHARE = "Share of risky choices"


def draw_primacy(axes: Axes, effect: Contrast, risky: bool = True) -> None:
    """A_L and A_H, with their standard errors."""
    shares = [effect.after_low, effect.after_high]
    errors = [effect.after_low_standard_error, effect.after_high_standard_error]
    axes.bar(["Low", "High"], shares, 0.6, yerr=errors, color=list(_OUTCOMES.values()), capsize=3)
    if risky:
        axes.set(xlabel="First risky outcome", ylabel=_SHARE)
    else:
        axes.set(xlabel="Its first outcome", ylabel="Share of choices of an option")


def draw_primacy_curve(axes: Axes, curve: pd.DataFrame) -> None:
    """The two shares on each trial, within one standard error."""
    for outcome, line in (("high", "-"), ("low", "--")):
        share, error = curve[f"after_{outcome}"], curve[f"after_{outcome}_standard_error"]
        style = {"color": _OUTCOMES[outcome], "linestyle": line, "label": f"First was {outcome}"}
        line_with_band(axes, curve["trial"], share, share - error, share + error, **style)
    _count_along(axes, "Trial", _SHARE)
    axes.legend()


def draw_influence(axes: Axes, curve: pd.DataFrame, reference: pd.DataFrame | None = None) -> None:
    """The influence curve. `reference` stacks the curves of simulated learners without primacy."""
    if reference is not None:
        band = reference.groupby("outcome")["difference"].quantile([0.025, 0.975]).unstack()
        low, high, label = band[0.025], band[0.975], "Without primacy"
        axes.fill_between(band.index, low, high, color=GREY, alpha=0.25, linewidth=0, label=label)
        axes.legend()
    gap, margin = curve["difference"], curve["high"] - curve["difference"]
    axes.errorbar(curve["outcome"], gap, margin, fmt="o-", color=BLACK, markersize=4, linewidth=1)
    axes.axhline(0, color=GREY, linewidth=0.8)
    _count_along(axes, "Which outcome of the option", "After high minus after low")


def draw_alternation(axes: Axes, switches: pd.DataFrame) -> None:
    bounds = switches["low"], switches["high"]
    line_with_band(axes, switches["trial"], switches["share"], *bounds, color=BLACK, marker=".")
    axes.set_ylim(0, 1)
    _count_along(axes, "Trial", "Share of blocks that switched")


def draw_choice_rule(axes: Axes, rule: pd.DataFrame) -> None:
    """Risky choices on trial 3 against the gap between the first two payoffs."""
    axes.axhline(0.5, color=GREY, linewidth=0.8)
    axes.axvline(0, color=GREY, linewidth=0.8)
    gap, share, error = rule["payoff_gap"], rule["share"], rule["standard_error"]
    axes.errorbar(gap, share, error, fmt="o", color=BLACK, markersize=3, linewidth=0.8)
    axes.set(xlabel="Risky payoff minus safe payoff", ylabel="Risky choices on trial 3")
    axes.set_ylim(0, 1)


def draw_rare_events(axes: Axes, rare: RareEvents) -> None:
    """The share of risky choices in each kind of problem, beside what primacy alone predicts."""
    kinds = rare.problems.groupby("kind")
    for offset, column, label, colour in (
        (-0.18, "rate", "Observed", GREY),
        (0.18, "predicted", "From primacy alone", BLUE),
    ):
        shares = kinds[column].agg(["mean", "sem"]).loc[list(KINDS)]
        _bars(axes, offset, shares["mean"], shares["sem"], label, colour)


def draw_rare_event_cells(axes: Axes, rare: RareEvents) -> None:
    """The share of risky choices by kind of problem and first outcome."""
    for offset, (outcome, colour) in zip((-0.18, 0.18), _OUTCOMES.items(), strict=True):
        cells = rare.cells[rare.cells["first_outcome"] == outcome]
        cells = cells.set_index("kind").reindex(KINDS)
        _bars(axes, offset, cells["rate"], cells["standard_error"], f"First was {outcome}", colour)


def draw_rare_event_curve(
    axes: Axes, curve: pd.DataFrame, label: str | None = None, colour: str = BLACK
) -> None:
    bounds = curve["low"], curve["high"]
    line_with_band(axes, curve["trial"], curve["difference"], *bounds, color=colour, label=label)
    axes.axhline(0, color=GREY, linewidth=0.8)
    _count_along(axes, "Trial", "Risky choices, common minus rare")


def _bars(
    axes: Axes, offset: float, shares: pd.Series, errors: pd.Series, label: str, colour: str
) -> None:
    axes.bar(np.arange(2) + offset, shares, 0.36, yerr=errors, label=label, color=colour, capsize=3)
    axes.set_xticks([0, 1], [kind.title() for kind in KINDS])
    axes.set(xlabel="The high payoff is", ylabel=_SHARE, ylim=(0, 1))
    axes.legend(loc="upper left")


def _count_along(axes: Axes, x: str, y: str) -> None:
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    axes.set(xlabel=x, ylabel=y)
