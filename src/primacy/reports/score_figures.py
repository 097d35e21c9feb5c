"""Figures of scores. Each function draws a table from `primacy.stats` on the axes it is given."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from textwrap import fill
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator

from primacy.reports.figures import BLUE, COLOURS, GREY, line_with_band

Styles = Mapping[str, dict[str, Any]]

_DASHES = ("-", "--", "-.", (0, (4, 1, 1, 1, 1, 1)))


def agent_styles(agents: Iterable[str]) -> Styles:
    """A colour and dash for each agent, in this order, to be shared by all figures of a page."""
    looks = [{"color": colour, "linestyle": dash} for dash in _DASHES for colour in COLOURS]
    return dict(zip(dict.fromkeys(agents), cycle(looks), strict=False))


def marked(name: str, missing: int) -> str:
    """A name to stand beside an estimate that lacks runs."""
    return f"{name}\n({missing} {'runs' if missing > 1 else 'run'} missing)" if missing else name


def draw_curves(
    axes: Axes,
    curves: pd.DataFrame,
    resets: pd.DataFrame | None = None,
    styles: Styles | None = None,
) -> None:
    """One task's `learning_curves`, or a `sample_efficiency`, with a dotted line at each reset."""
    styles = styles or agent_styles(curves["agent"])
    _draw_bands(axes, curves, "env_step", styles)
    if resets is not None:
        if "task" in curves:
            resets = resets[resets["task"].isin(curves["task"])]
        drawn = resets[resets["agent"].isin(curves["agent"])]
        for step, agents in drawn.groupby("env_step")["agent"].unique().items():
            colour = styles[agents[0]]["color"] if len(agents) == 1 else GREY
            axes.axvline(step, color=colour, linestyle=":", linewidth=0.9, zorder=1)  # type: ignore[arg-type]
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set_xlabel("Environment steps")


def draw_intervals(axes: Axes, intervals: pd.DataFrame, styles: Styles | None = None) -> None:
    """A bar from `low` to `high` for each row, top down, named by `agent`."""
    for position, row in enumerate(intervals.to_dict("records")):
        colour = (styles or {}).get(row["agent"], {"color": BLUE})["color"]
        axes.barh(position, row["high"] - row["low"], 0.55, row["low"], color=colour, alpha=0.55)
        axes.vlines(row["estimate"], position - 0.275, position + 0.275, color="black")
    names = map(marked, intervals["agent"], intervals.get("missing", [0] * len(intervals)))
    axes.set_yticks(range(len(intervals)), [_wrapped(name) for name in names])
    axes.set_ylim(len(intervals) - 0.4, -0.6)
    axes.use_sticky_edges = False
    axes.autoscale(axis="x")
    axes.tick_params(axis="y", length=0)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    axes.grid(axis="x", alpha=0.25)


def draw_profiles(axes: Axes, profiles: pd.DataFrame, styles: Styles | None = None) -> None:
    _draw_bands(axes, profiles, "threshold", styles or agent_styles(profiles["agent"]))
    axes.set(ylabel="Share of runs above", ylim=(0, 1.02))


def add_legend(figure: Figure, styles: Styles) -> None:
    """One legend below the whole figure, which grows to make room."""
    names = [_wrapped(name) for name in styles]
    longest = max(len(line) for name in names for line in name.splitlines())
    columns = max(1, min(len(names), int(figure.get_figwidth() / (0.7 + 0.07 * longest))))
    lines = -(-len(names) // columns) * max(name.count("\n") + 1 for name in names)
    figure.set_figheight(figure.get_figheight() + 0.2 * lines)
    handles: Sequence[Line2D] = [Line2D([], [], **style) for style in styles.values()]
    figure.legend(handles, names, loc="outside lower center", ncols=columns)


def _draw_bands(axes: Axes, table: pd.DataFrame, x: str, styles: Styles) -> None:
    for agent, own in table.groupby("agent", sort=False):
        look = {"label": agent, "linewidth": 1.3, "marker": "o" if len(own) == 1 else None}
        look |= styles[str(agent)]
        line_with_band(axes, own[x], own["estimate"], own["low"], own["high"], **look)


def _wrapped(name: str) -> str:
    return "\n".join(fill(line, 36, max_lines=2, placeholder="…") for line in name.splitlines())
