"""Figures of a hierarchy: its effects, its groups, and the people in them."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from primacy.choice.hierarchy import summaries
from primacy.choice.hierarchy.design import Design
from primacy.choice.hierarchy.draws import Draws
from primacy.reports.figures import BLACK, BLUE, COLOURS, GREY, line_with_band, panels

MOST_PANELS = 18


def effects_figure(design: Design, effects: pd.DataFrame) -> Figure:
    """A point and an interval for each term. Numbers count in SDs, to share an axis with levels."""
    terms = [term for each in design.terms.values() for term, _ in each.sources]
    numbers = [[v.sd for n, _ in t if not (v := design.variables[n]).levels] for t in terms]
    effects = effects.assign(
        **{name: effects[name] * [*map(math.prod, numbers)] for name in summaries.INTERVAL},
        term=effects["term"] + [", per SD" * bool(each) for each in numbers],
    )
    parameters = list(effects.groupby("parameter", sort=False))
    heights = [len(rows) for _, rows in parameters]
    size = 6.5, 0.6 + (0.2 + 0.3 * len(effects)) / len(heights)
    with panels(len(heights), 1, size, height_ratios=heights) as (figure, grid):
        for axes, (name, rows) in zip(grid, parameters, strict=True):
            place, clear = np.arange(len(rows)), (rows["low"] > 0) | (rows["high"] < 0)
            axes.axvline(0, color=GREY, linewidth=0.8)
            axes.hlines(place, rows["low"], rows["high"], color=BLUE)
            fill = np.where(clear, BLUE, "white")
            axes.scatter(rows["estimate"], place, c=fill, edgecolors=BLUE, zorder=3)
            axes.set_yticks(place, [_wrapped(each, 48) for each in rows["term"]])
            axes.set(title=name, ylim=(len(rows) - 0.5, -0.5))
            axes.locator_params(axis="x", nbins=5)  # Long terms leave little room.
        grid[-1].set_xlabel("Effect, on the scale of the link")
    return figure


def panels_of(design: Design) -> list[tuple[str, tuple[str, ...]]]:
    """Each parameter with each of its terms that no other contains. Those asked for come first."""
    found = []
    for name in sorted(design.terms, key=lambda name: not design.terms[name].formula):
        sets = dict.fromkeys(tuple(values) for values in summaries.group_values(design, name))
        found += [(name, s) for s in sets if s and not any(set(s) < set(other) for other in sets)]
    return found


def groups_figure(draws: Draws) -> Figure:
    """The median person over the people's posterior means, in a panel for each of `panels_of`."""
    design, shown = draws.design, panels_of(draws.design)[:MOST_PANELS]
    means = {name: each.mean(axis=0) for name, each in draws.values().items()}
    with _grid(len(shown)) as (figure, grid):
        for axes, (name, term) in zip(grid, shown, strict=True):
            groups = [each for each in summaries.group_values(design, name) if tuple(each) == term]
            numbers = [each for each in term if not design.variables[each].levels]
            if numbers:
                _slopes(axes, draws, name, means[name], groups, numbers[0])
            else:
                _levels(axes, draws, name, means[name], groups)
            _name_the_scale(axes, draws, name)
    return figure


def individuals_figure(draws: Draws) -> Figure:
    """Everyone's interval, in the order of their estimates, coloured by the first grouping."""
    design, values = draws.design, draws.values()
    grouping = [each for each in design.variables.values() if each.levels and not each.within][:1]
    groups = [{each.name: level} for each in grouping for level in each.levels] or [{}]
    with _grid(len(design.terms)) as (figure, grid):
        for axes, name in zip(grid, design.terms, strict=True):
            mean, low, high = summaries.interval(summaries.by_participant(design, values[name])).T
            rank = mean.argsort().argsort() + 1
            for colour, group in zip(cycle(COLOURS), groups):
                own = np.unique(design.participant_of_cell[design.matching(group)])
                axes.vlines(rank[own], low[own], high[own], colour, linewidth=0.8, alpha=0.5)
                axes.plot(rank[own], mean[own], ".", color=colour, label=_legend(group))
            axes.set(xlabel="Participants, in order", xticks=[1, len(rank)])
            _name_the_scale(axes, draws, name)
        if grouping:
            named = grid[0].get_legend_handles_labels()
            figure.legend(*named, loc="outside upper center", ncols=min(len(groups), 3))
    return figure


@contextmanager
def _grid(count: int) -> Iterator[tuple[Figure, Any]]:
    columns = 2 if count == 4 else min(count, 3)
    size = (3, 2.7) if columns == 3 else (3.8, 2.9)
    with panels(-(-count // columns), columns, size) as (figure, grid):
        for axes in grid[count:]:
            axes.remove()
        yield figure, grid[:count]


def _levels(
    axes: Axes, draws: Draws, name: str, means: np.ndarray, groups: Sequence[dict[str, Any]]
) -> None:
    design = draws.design
    order = sorted(groups[0], key=lambda each: design.variables[each].within)
    groups = sorted(groups, key=lambda g: [design.variables[n].levels.index(g[n]) for n in order])
    cells = pd.Series(means, design.participant_of_cell)
    people = pd.concat([cells[design.matching(g)].groupby(level=0).mean() for g in groups], axis=1)
    x = np.arange(len(groups))[:, None] + np.random.default_rng(0).uniform(-0.2, 0.05, len(people))
    y = np.pad(people.to_numpy(), ((0, 0), (0, 1)), constant_values=np.nan).ravel()
    x = np.pad(x.T, ((0, 0), (0, 1))).ravel()  # One line with gaps draws faster than many.
    axes.plot(x, y, color=GREY, linewidth=0.4, alpha=0.4)
    axes.plot(x, y, ".", color=BLUE, alpha=0.55, markeredgewidth=0)
    typical = [summaries.interval(summaries.typical_draws(draws, name, each)) for each in groups]
    (mean, low, high), place = np.transpose(typical), np.arange(len(groups))
    axes.vlines(place + 0.2, low, high, BLACK)
    axes.plot(place + 0.2, mean, "o", color=BLACK, markersize=4.5)
    crowded = len(groups) * max(len(level) for each in groups for level in each.values()) > 32
    labels = [(", " if crowded else "\n").join(each[n][:24] for n in order) for each in groups]
    slant: dict[str, Any] = {"rotation": 35, "ha": "right", "fontsize": 8} if crowded else {}
    axes.set_xticks(place, labels, **slant)
    axes.set(xlabel=_wrapped(" and ".join(order)), xlim=(-0.5, len(groups) - 0.5))


def _slopes(
    axes: Axes,
    draws: Draws,
    name: str,
    means: np.ndarray,
    groups: Sequence[dict[str, Any]],
    number: str,
) -> None:
    design, values = draws.design, draws.design.cells[number]
    x = np.linspace(values.min(), values.max(), 15)
    others = dict.fromkeys(tuple(item for item in g.items() if item[0] != number) for g in groups)
    for colour, series in zip(cycle(COLOURS), map(dict, others)):
        levels = {key: value for key, value in series.items() if design.variables[key].levels}
        own, dots = design.matching(levels), colour if levels == series else GREY
        axes.plot(values[own], means[own], ".", color=dots, alpha=0.55, markeredgewidth=0)
        typical = (summaries.typical_draws(draws, name, series | {number: each}) for each in x)
        curve = np.transpose([*map(summaries.interval, typical)])
        line_with_band(axes, x, *curve, color=colour, label=_legend(series))
    axes.set_xlabel(_wrapped(number))
    if len(others) > 1:
        axes.legend(fontsize=7)


def _name_the_scale(axes: Axes, draws: Draws, name: str) -> None:
    axes.set_ylabel(name)
    low, high = axes.dataLim.intervaly
    if (draws.links[name].logarithmic or draws.links[name].name == "log") and high > 10 * low > 0:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 3) if high < 1e3 * low else (1,)))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(NullFormatter())


def _legend(values: dict[str, Any]) -> str:
    return " " + summaries.label(values)[:48]  # A label that starts with "_" would be hidden.


def _wrapped(text: str, width: int = 36) -> str:
    return textwrap.fill(text, width, max_lines=2, placeholder=" …")
