"""The page of a `ScoreSummary`."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from primacy.reports.figures import GREY, panels
from primacy.reports.page import Block, Notice, Page, Plot, Section, Table
from primacy.reports.score_figures import (
    Styles,
    add_legend,
    agent_styles,
    draw_curves,
    draw_intervals,
    draw_profiles,
)
from primacy.stats.summary import ScoreSummary

_TITLES = {"iqm": "IQM", "mean": "Mean", "median": "Median", "optimality_gap": "Optimality gap"}
_PANELS_A_FIGURE, _MOST_PANELS, _MOST_ROWS = 32, 64, 200


def page(summary: ScoreSummary) -> Page:
    finals = summary.final_scores
    styles = agent_styles(finals["agent"])
    when = "its last evaluation" if summary.at is None else f"step {summary.at:,.0f}"
    lead = (
        f"{len(finals):,} runs of {len(styles)} agent(s) on {finals['task'].nunique()} task(s), "
        f"each scored at {when}. Bars and bands are {summary.confidence * 100:g}% intervals."
    )
    sections: dict[str, list[Block]] = {
        "Aggregates": [*map(Notice, summary.notices), *_aggregates(summary, styles)],
        "Comparisons": list(_comparisons(summary, styles)),
        "Learning curves": list(_curves(summary, styles)),
        "Runs": list(_runs(summary)),
        "Method": [_method(summary)],
    }
    return Page("Scores", lead, [Section(t, blocks) for t, blocks in sections.items() if blocks])


def _aggregates(summary: ScoreSummary, styles: Styles) -> Iterator[Block]:
    table = summary.aggregates
    with panels(1, 4, (2.3, 0.9 + 0.36 * len(styles)), sharey=True) as (figure, grid):
        for axes, (metric, title) in zip(grid, _TITLES.items(), strict=True):
            draw_intervals(axes, table[table["metric"] == metric], styles)
            axes.set_title(title)
        figure.supxlabel(summary.measure.capitalize(), fontsize=9)
    gap = f"The gap is the mean shortfall from {summary.target:g}, so less is better."
    yield Plot("aggregates", figure, f"Aggregates over all tasks. {gap}")
    cells = table.assign(text=[_interval(row) for row in table.to_dict("records")])
    wide = cells.pivot(index="agent", columns="metric", values="text")
    yield Table(wide[list(_TITLES)].rename(columns=_TITLES).reset_index())


def _comparisons(summary: ScoreSummary, styles: Styles) -> Iterator[Block]:
    pairs = summary.improvement
    if len(pairs):
        with panels(size=(6, 0.7 + 0.45 * len(pairs))) as (figure, (axes,)):
            draw_intervals(axes, pairs.assign(agent=pairs["agent"] + "\nover " + pairs["baseline"]))
            axes.axvline(0.5, color=GREY, linewidth=0.8)
            axes.set(xlim=(-0.02, 1.02), xticks=[0, 0.25, 0.5, 0.75, 1])
            axes.set_xlabel("Probability of improvement")
        caption = "The chance that a run of one agent beats a run of the other on a shared task."
        yield Plot("improvement", figure, caption)
    with panels(size=(5, 3)) as (figure, (axes,)):
        draw_profiles(axes, summary.profiles, styles)
        axes.set_xlabel(summary.measure.capitalize())
        add_legend(figure, styles)
    yield Plot("profiles", figure, "Performance profiles: the share of runs above each score.")


def _curves(summary: ScoreSummary, styles: Styles) -> Iterator[Block]:
    curves, resets = summary.learning_curves, summary.resets
    tasks = list(dict.fromkeys(curves["task"].sort_values()))
    shown = {agent: styles[agent] for agent in styles if agent in set(curves["agent"])}
    marks = " Dotted lines mark resets." if len(resets) else ""
    if len(tasks) > 1:
        with panels(size=(5, 3)) as (figure, (axes,)):
            draw_curves(axes, summary.sample_efficiency, _on_every_task(resets, tasks), styles)
            axes.set_ylabel(f"IQM of {summary.measure}")
            add_legend(figure, shown)
        yield Plot("sample_efficiency", figure, "Sample efficiency: the IQM over all tasks.")
    for number, start in enumerate(range(0, min(len(tasks), _MOST_PANELS), _PANELS_A_FIGURE)):
        name = "learning_curves" + (f"_{number + 1}" if number else "")
        figure = _task_panels(summary, tasks[start : start + _PANELS_A_FIGURE], shown)
        yield Plot(name, figure, f"The mean over seeds on each task.{marks}")
    if len(tasks) > _MOST_PANELS:
        yield Notice(f"Only the first {_MOST_PANELS} tasks are drawn; see learning_curves.csv.")


def _task_panels(summary: ScoreSummary, tasks: list[str], styles: Styles) -> Figure:
    curves, columns = summary.learning_curves, min(4, len(tasks))
    rows, size = -(-len(tasks) // columns), {1: (5, 3), 2: (3.8, 2.7)}.get(columns, (2.3, 1.9))
    with panels(rows, columns, size) as (figure, grid):
        for position, (axes, task) in enumerate(zip(grid, tasks, strict=False)):
            draw_curves(axes, curves[curves["task"] == task], summary.resets, styles)
            axes.set(
                title=task[:40], ylabel="" if position % columns else summary.measure.capitalize()
            )
            if position < len(tasks) - columns:
                axes.set_xlabel("")
        for axes in grid[len(tasks) :]:
            axes.remove()
        add_legend(figure, styles)
    return figure


def _on_every_task(resets: pd.DataFrame, tasks: list[str]) -> pd.DataFrame:
    return resets[resets.groupby(["agent", "env_step"])["task"].transform("nunique") == len(tasks)]


def _runs(summary: ScoreSummary) -> Iterator[Block]:
    counts = summary.final_scores.groupby(["agent", "task"]).size().groupby("agent")
    names = {"tasks": "size", "runs": "sum", "fewest on a task": "min", "most on a task": "max"}
    yield Table(counts.agg(**names).reset_index())
    incomplete = summary.incomplete
    if incomplete.empty:
        yield "No run is short or missing."
        return
    alike = incomplete.groupby(list(incomplete.columns.drop("seed")), dropna=False, as_index=False)
    named = alike.agg(seeds=("seed", ", ".join)).rename(columns=lambda n: n.replace("_", " "))
    yield Table(
        named.head(_MOST_ROWS),
        "A short run counts with its last score, and a missing one is left out. "
        "incomplete.csv lists them all.",
    )


def _method(summary: ScoreSummary) -> str:
    return (
        "The statistics follow Agarwal et al. (2021). The interquartile mean (IQM) pools all runs "
        "and leaves out the lowest and the highest quarter. The mean and the median are of the "
        "tasks' means. Intervals are percentile intervals from resampling runs within each task "
        f"({summary.resamples:,} resamples for the aggregates, at most 2,000 for the rest; seed "
        f"{summary.seed}), so they speak for these tasks and not for others. On a curve, each run "
        "counts with its latest evaluation, also after it has ended."
    )


def _interval(row: dict) -> str:
    estimate, low, high = (
        f"{row[name]:,.0f}" if abs(row[name]) >= 10_000 else f"{row[name]:.4g}"
        for name in ("estimate", "low", "high")
    )
    return estimate if pd.isna(row["low"]) else f"{estimate} ({low}, {high})"
