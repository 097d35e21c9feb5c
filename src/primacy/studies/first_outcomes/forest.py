"""The forest plot: the extra weight and the calibrated test, for people and their controls."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from primacy.reports.figures import BLACK, BLUE, GREY, panels
from primacy.studies.first_outcomes.design import PEOPLE, SMALLEST_EFFECT, WITHOUT
from primacy.studies.first_outcomes.summaries import INTERVAL, POOLED

_SERIES = {
    PEOPLE: ("People", BLUE, -0.13),
    WITHOUT: ("Simulated without the extra weight", GREY, 0.17),
}
_MARKS = {SMALLEST_EFFECT: "Smallest that matters", 1: "The paper's model"}


def forest(weights: pd.DataFrame, tests: pd.DataFrame, titles: Mapping[str, str]) -> Figure:
    """A row for each of the `titles`. Repeated controls are drawn as their mean interval."""
    places = {name: place for place, name in enumerate(titles)}
    with panels(1, 2, (4.1, 1.4 + 0.36 * len(titles)), sharey=True) as (figure, (left, right)):
        _intervals(left, weights, places, 1)
        _intervals(right, tests, places, 100)
        left.set_xlabel("Extra weight of the first outcome")
        right.set_xlabel("First minus second outcome, points")
        left.set_title("Above any other of its age?")
        right.set_title("Above the second?")
        for (x, label), style in zip(_MARKS.items(), (":", "--"), strict=True):
            left.axvline(x, color=BLACK, linewidth=0.8, linestyle=style, label=label, zorder=0)
        left.set_yticks(range(len(titles)), list(titles.values()))
        left.set_ylim(len(titles) - 0.4, -0.6)
        figure.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def _intervals(axes: Axes, table: pd.DataFrame, places: Mapping[str, int], unit: float) -> None:
    axes.axvline(0, color=BLACK, linewidth=0.8, zorder=0)
    if POOLED in places:
        axes.axhspan(places[POOLED] - 0.45, places[POOLED] + 0.45, color=GREY, alpha=0.12, lw=0)
    for kind, (label, colour, offset) in _SERIES.items():
        rows = unit * table[table["data"] == kind].groupby("data_set")[INTERVAL].mean()
        heights = rows.index.map(places.get) + offset
        axes.hlines(heights, rows["low"], rows["high"], color=colour)
        axes.plot(rows["estimate"], heights, "o", markersize=4, color=colour, label=label)
