"""Predictive checks by group: a panel for each level, with the people over the model."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from primacy.reports.choice.learning import WORDS
from primacy.reports.figures import BLUE, COLOURS, GREY, line_with_band, panels
from primacy.reports.page import Block, Plot

_COLUMNS, _MOST_PANELS = 4, 12
_KEY = (
    "Points are the people, with 95% intervals. Lines are the model playing freely, and shading "
    "is the range of 95% of its experiments."
)
_POINT: dict[str, Any] = {"fmt": "o", "markersize": 3, "elinewidth": 0.7}


def blocks(checks: pd.DataFrame, prefix: str = "") -> list[Block]:
    """A figure for each measure in one model's `predictive_checks`. `prefix` starts their names."""
    return list(_blocks(checks, prefix)) if len(checks) else ["No measure suits these trials."]


def _blocks(checks: pd.DataFrame, prefix: str) -> Iterator[Block]:
    predicted = checks.dropna(subset="simulated_low")
    inside = predicted["people"].between(predicted["simulated_low"], predicted["simulated_high"])
    yield (
        "The model played the whole experiment again and again, each time with another draw from "
        f"the posterior. The people lie within its range at {inside.sum():,} of {len(inside):,} "
        "points. Where it misses in one group alone, an effect may stand for something that the "
        "model lacks."
    )
    for measure, rows in checks.groupby("measure", sort=False):
        x, y, caption = WORDS[str(measure)]
        groups = list(rows.groupby(["variable", "level"], sort=False))
        if len(groups) > _MOST_PANELS:
            caption += f" These are the first {_MOST_PANELS} of {len(groups)} levels."
        figure = _figure(groups[:_MOST_PANELS], list(rows["series"].unique()), x, y)
        yield Plot(f"{prefix}predictive_{measure}", figure, f"{caption} {_KEY}")


def _figure(groups: list[tuple[Any, pd.DataFrame]], series: list[str], x: str, y: str) -> Figure:
    columns = min(len(groups), 3 if len(groups) in (5, 6) else _COLUMNS)
    size = (5.2, 2.8) if len(groups) == 1 else (3.6, 2.6) if columns == 2 else (2.5, 2.3)
    with panels(-(-len(groups) // columns), columns, size, sharey=True) as (figure, grid):
        for axes, ((variable, level), rows) in zip(grid, groups, strict=False):
            _curves(axes, rows, series) if rows["trial"].notna().any() else _bars(axes, rows)
            title = f"{variable}: {level}" if variable else level
            title = title.replace(": ", ":\n", len(title) > 10 * size[0])
            axes.set(title=title, xlabel=x, ylim=(0, 1.02))
        for axes in grid[len(groups) :]:
            axes.remove()
        for axes in grid[: len(groups) : columns]:
            axes.set_ylabel(y)
        named = {
            label: handle
            for axes in grid
            for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
        }
        if named.keys() - {" all"}:
            figure.legend(named.values(), named, loc="outside right upper")
    return figure


def _curves(axes: Axes, rows: pd.DataFrame, series: list[str]) -> None:
    for colour, name in zip(COLOURS, series, strict=False):
        own = rows[rows["series"] == name].sort_values("trial")
        predicted = own["simulated"], own["simulated_low"], own["simulated_high"]
        # A label that starts with "_" would be hidden.
        line_with_band(axes, own["trial"], *predicted, color=colour, label=f" {name}", lw=1.2)
        _people(axes, own["trial"], own, colour if len(series) > 1 else "black")
    if (rows["trial"] <= 0).any():
        axes.axvline(0.5, color=GREY, linewidth=0.8)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))


def _bars(axes: Axes, rows: pd.DataFrame) -> None:
    parts = rows[["after", "series"]].to_numpy()
    labels = ["\n".join(p for p in each if isinstance(p, str) and p != "all") for each in parts]
    x, low = np.arange(len(rows)), rows["simulated_low"]
    axes.bar(x, rows["simulated_high"] - low, 0.6, low, color=BLUE, alpha=0.25)
    axes.hlines(rows["simulated"], x - 0.3, x + 0.3, color=BLUE, linewidth=1.2)
    _people(axes, x, rows, "black")
    axes.set_xticks(x, labels)


def _people(axes: Axes, x: Any, rows: pd.DataFrame, colour: str) -> None:
    errors = np.abs(rows[["people_low", "people_high"]].to_numpy().T - rows["people"].to_numpy())
    axes.errorbar(x, rows["people"], errors, color=colour, **_POINT)
