"""A task's own plots: the people's choices and, beside them, each model's."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from primacy.reports.figures import COLOURS, GREY, line_with_band, panels
from primacy.reports.page import Block, Plot

_BETTER, _TRIAL = "Choices of the better option", "Trial"
# For each measure: the labels of its x and y axes, and its caption.
WORDS = {
    "two_step_stay": (
        "Last outcome",
        "First choice repeated",
        "Repeating the first choice, by the last outcome and transition. Model-free learners "
        "repeat what won; model-based learners do the opposite after a rare transition.",
    ),
    "reversal": (
        "Trial from the reversal",
        _BETTER,
        "Choices of the option that is better on that trial, around reversals.",
    ),
    "accuracy": (_TRIAL, _BETTER, "Learning: choices of the better option."),
    "paid_more": (_TRIAL, "Choices that paid most", "Choices of the option that paid most."),
    "wins": (
        _TRIAL,
        "Choices that won",
        "Learning: rewards above the mean of their problem and context.",
    ),
    "preference": (_TRIAL, "Share of choices", "Preferences: each share of the choices on offer."),
    "transfer": (
        "Option",
        "Share of its offers",
        "Transfer: how often each option was chosen where no feedback was given.",
    ),
    "stay": (
        "Last outcome",
        "Choice repeated",
        "Win-stay and lose-shift. A win is a reward above the mean of its problem and context.",
    ),
}
_COLUMNS = 4
_LINE: dict[str, Any] = {"marker": ".", "markersize": 4, "linewidth": 1.2}


def plots(people: pd.DataFrame, models: pd.DataFrame | None = None) -> Iterator[Block]:
    """A figure for each measure in `learning_curves`. `models` has their mean shares by `model`."""
    for measure, observed in people.groupby("measure", sort=False):
        x, y, caption = WORDS[str(measure)]
        shown = {"People": observed}
        if models is not None:
            own = models[(models["measure"] == measure) & models["series"].isin(observed["series"])]
            shown |= {
                f"{name} (simulated)": rows for name, rows in own.groupby("model", sort=False)
            }
        columns = min(len(shown), _COLUMNS)
        size = (5.2, 2.8) if len(shown) == 1 else (2.6, 2.3)
        with panels(-(-len(shown) // columns), columns, size, sharey=True) as (figure, grid):
            for axes, (title, rows) in zip(grid, shown.items(), strict=False):
                _draw(axes, rows, observed)
                axes.set(xlabel=x, ylim=(0, 1))
                if len(shown) > 1:
                    axes.set_title(title.replace("+", "+\n", len(title) > 34), fontsize=9)
            for axes in grid[len(shown) :]:
                axes.remove()
            for axes in grid[: len(shown) : columns]:
                axes.set_ylabel(y)
            if set(observed["series"]) != {"all"} and measure != "transfer":
                figure.legend(*grid[0].get_legend_handles_labels(), loc="outside right upper")
        yield Plot(f"learning_{measure}", figure, f"{caption} {_key(observed, len(shown) > 1)}")


def _key(observed: pd.DataFrame, with_models: bool) -> str:
    curve = observed["trial"].notna().any()
    steps = observed["trial"].drop_duplicates().sort_values().diff().min()
    stretch = f"A point covers the {steps:.0f} trials up to it. " if steps > 1 else ""
    intervals = f"{'Bands' if curve else 'Whiskers'} are 95% intervals."
    marks = "Dotted lines" if curve else "Black dashes"
    return stretch + intervals + f" {marks} repeat the people's values." * with_models


def _draw(axes: Axes, rows: pd.DataFrame, people: pd.DataFrame) -> None:
    simulated = rows is not people
    if people["trial"].isna().all():
        _bars(axes, rows, people, simulated)
        return
    for colour, (name, observed) in zip(
        COLOURS, people.groupby("series", sort=False), strict=False
    ):
        own = rows[rows["series"] == name].sort_values("trial")
        if simulated:
            axes.plot(own["trial"], own["share"], color=colour, **_LINE)
            axes.plot(observed["trial"], observed["share"], ":", color=colour, linewidth=1)
        else:
            shares = own["trial"], own["share"], own["low"], own["high"]
            line_with_band(
                axes, *shares, label=f" {name}", color=colour, **_LINE
            )  # "_" would hide a label.
    if (people["trial"] <= 0).any():
        axes.axvline(0.5, color=GREY, linewidth=0.8)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))


def _bars(axes: Axes, rows: pd.DataFrame, people: pd.DataFrame, simulated: bool) -> None:
    """Groups are the outcomes before, and bars the series; without outcomes, groups are series."""
    if people["after"].isna().all():
        rows, people = (each.assign(after=each["series"], series="all") for each in (rows, people))
    groups, names = people["after"].unique(), people["series"].unique()
    width = 0.7 / len(names)
    for index, (colour, name) in enumerate(zip(COLOURS, names, strict=False)):
        own, observed = (
            each[each["series"] == name].set_index("after").reindex(groups)
            for each in (rows, people)
        )
        x = np.arange(len(groups)) + (index - (len(names) - 1) / 2) * width
        axes.bar(x, own["share"], width, color=colour, label=f" {name}")
        if simulated:
            axes.hlines(observed["share"], x - width / 2, x + width / 2, color="black")
        else:
            axes.vlines(x, own["low"], own["high"], color="black", linewidth=1)
    axes.set_xticks(range(len(groups)), groups)
