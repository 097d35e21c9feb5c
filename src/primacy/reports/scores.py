"""The page of a `ScoreSummary`."""

from collections.abc import Iterator
from contextlib import contextmanager
from textwrap import fill

import pandas as pd
from matplotlib.axes import Axes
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
    marked,
)
from primacy.stats.pooling import ALL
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
    opening: list[Block] = [*summary.provenance, *map(Notice, summary.notices)]
    sections: dict[str, list[Block]] = {
        "Aggregates": [*opening, *_aggregates(summary, styles)],
        "Comparisons": list(_comparisons(summary, styles)),
        "Success": list(_success(summary)),
        "Learning curves": list(_curves(summary, styles)),
        "Runs": list(_runs(summary)),
        "Method": [_method(summary)],
    }
    return Page("Scores", lead, [Section(t, blocks) for t, blocks in sections.items() if blocks])


def _aggregates(summary: ScoreSummary, styles: Styles) -> Iterator[Block]:
    table, groups = summary.aggregates, _groups(summary.aggregates)
    table = table[table["estimate"].notna()]
    titles = {name: title for name, title in _TITLES.items() if name in set(table["metric"])}
    height, gap = 0.9 + 0.36 * len(styles), " For the optimality gap, give --target."
    if "optimality_gap" in titles:
        gap = f" The gap is the mean shortfall from {summary.target:g}, so less is better."
    if len(groups) == 1:
        with panels(1, len(titles), (2.3, height), sharey=True) as (figure, grid):
            for axes, (metric, title) in zip(grid, titles.items(), strict=True):
                draw_intervals(axes, table[table["metric"] == metric], styles)
                axes.set_title(title)
            figure.supxlabel(summary.measure.capitalize(), fontsize=9)
        yield Plot("aggregates", figure, f"Aggregates over all tasks.{gap}")
    else:
        with _grid(list(groups), (3.1, height), 3) as (figure, by_name):
            for group, axes in by_name.items():
                draw_intervals(axes, groups[group].query("metric == 'iqm'"), styles)
            figure.supxlabel(f"IQM of {summary.measure}", fontsize=9)
        yield Plot("aggregates", figure, "Agents are comparable only within a panel.")
    yield Table(_side_by_side(table, titles), gap.strip() if len(groups) > 1 else "")


def _side_by_side(aggregates: pd.DataFrame, titles: dict[str, str]) -> pd.DataFrame:
    """A row for each group and agent, with each of its notes once."""
    keys = ["group", "agent"] if aggregates["group"].nunique() > 1 else ["agent"]
    cells = aggregates.assign(text=[_interval(row) for row in aggregates.to_dict("records")])
    wide = cells.pivot_table("text", keys, "metric", "first", sort=False)[list(titles)]
    notes = aggregates.groupby(keys)["note"].agg(
        lambda own: "; ".join(dict.fromkeys(filter(None, "; ".join(own).split("; "))))
    )
    wide = wide.rename(columns=titles).assign(**({"Note": notes} if any(notes) else {}))
    return wide.reset_index().rename(columns={"group": "tasks"})


def _comparisons(summary: ScoreSummary, styles: Styles) -> Iterator[Block]:
    pairs = summary.improvement
    if len(pairs):
        with panels(size=(6, 0.7 + 0.5 * len(pairs))) as (figure, (axes,)):
            draw_intervals(axes, pairs.assign(agent=pairs["agent"] + "\nover " + pairs["baseline"]))
            axes.axvline(0.5, color=GREY, linewidth=0.8)
            axes.set(xlim=(-0.02, 1.02), xticks=[0, 0.25, 0.5, 0.75, 1])
            axes.set_xlabel("Probability of improvement")
        caption = "The chance that a run of one agent beats a run of the other on a shared task."
        yield Plot("improvement", figure, caption)
        chances = [_interval(row) for row in pairs.to_dict("records")]
        table = pairs[["agent", "baseline", "tasks"]].assign(Probability=chances)
        yield Table(table.assign(Note=pairs["note"]) if any(pairs["note"]) else table)
    groups = _groups(summary.profiles)
    with _grid(list(groups)) as (figure, by_name):
        for group, axes in by_name.items():
            draw_profiles(axes, groups[group], styles)
            axes.set_xlabel(summary.measure.capitalize())
        _add_legend(figure, [groups[group] for group in by_name], styles)
    yield Plot("profiles", figure, "Performance profiles: the share of runs above each score.")


def _success(summary: ScoreSummary) -> Iterator[Block]:
    if len(rates := summary.success.head(_MOST_ROWS)):
        cells = {"Success rate": [_interval(row) for row in rates.to_dict("records")]}
        yield Table(
            rates[["agent", "task", "runs"]].assign(**cells),
            "The share of evaluation episodes that end in success, as a mean over runs. "
            "For its curves and comparisons, pass --column return=success_rate.",
        )


def _curves(summary: ScoreSummary, styles: Styles) -> Iterator[Block]:
    by_task, resets = dict(list(summary.learning_curves.groupby("task"))), summary.resets
    tasks = list(by_task)
    pooled = {n: c for n, c in _groups(summary.sample_efficiency).items() if n not in by_task}
    if pooled and len(tasks) > 1:
        with _grid(list(pooled)) as (figure, by_name):
            for group, axes in by_name.items():
                draw_curves(axes, pooled[group], _on_every_task(resets, tasks), styles)
                axes.set_ylabel(f"IQM of {summary.measure}")
            _add_legend(figure, [pooled[group] for group in by_name], styles)
        yield Plot("sample_efficiency", figure, "Sample efficiency: the IQM over tasks.")
    marks = " Dotted lines mark resets." if len(resets) else ""
    for number, start in enumerate(range(0, min(len(tasks), _MOST_PANELS), _PANELS_A_FIGURE)):
        with _grid(tasks[start:]) as (figure, by_name):
            for task, axes in by_name.items():
                draw_curves(axes, by_task[task], resets, styles)
                axes.set_xlabel("" if len(by_name) > 4 else axes.get_xlabel())
            if len(by_name) > 4:
                figure.supxlabel("Environment steps", fontsize=9)
            figure.supylabel(summary.measure.capitalize(), fontsize=9)
            _add_legend(figure, [by_task[task] for task in by_name], styles)
        name = "learning_curves" + (f"_{number + 1}" if number else "")
        yield Plot(name, figure, f"The mean over seeds on each task.{marks}")
    if len(tasks) > _MOST_PANELS:
        yield Notice(f"Only the first {_MOST_PANELS} tasks are drawn; see learning_curves.csv.")


def _groups(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {str(name): own for name, own in table.groupby("group", sort=False)}


@contextmanager
def _grid(
    names: list[str], size: tuple[float, float] | None = None, widest: int = 4
) -> Iterator[tuple[Figure, dict[str, Axes]]]:
    """A figure with a titled panel for each of the first names."""
    names = names[:_PANELS_A_FIGURE]
    columns = min(widest, len(names))
    size = size or {1: (5, 3), 2: (3.8, 2.7), 3: (3, 2.4)}.get(columns, (2.3, 1.9))
    with panels(-(-len(names) // columns), columns, size) as (figure, grid):
        for axes, name in zip(grid, names, strict=False):
            axes.set_title("" if name == ALL else fill(name, 30, max_lines=2, placeholder="…"))
        for axes in grid[len(names) :]:
            axes.remove()
        yield figure, dict(zip(names, grid, strict=False))


def _add_legend(figure: Figure, drawn: list[pd.DataFrame], styles: Styles) -> None:
    """Of the agents in these tables, each with the runs that it lacks in them."""
    firsts = pd.concat(table.drop_duplicates("agent") for table in drawn)
    missing = firsts.groupby("agent")["missing"].sum()
    add_legend(figure, {marked(a, missing[a]): s for a, s in styles.items() if a in missing})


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
    intervals = {
        "student": "Intervals of scores come from Student's t within tasks, and reach down to what "
        "one run in five failing would give, unless the runs rule that out. Those of shares and "
        "probabilities are binomial.",
        "percentile": "Intervals are percentile intervals from resampling runs within each task "
        f"({summary.resamples:,} resamples for the aggregates, at most 2,000 for the rest; seed "
        f"{summary.seed}). With few runs they hold the truth less often than they say.",
    }
    return (
        "The statistics follow Agarwal et al. (2021). The interquartile mean (IQM) pools all runs "
        "and leaves out the lowest and the highest quarter. The mean and the median are of the "
        f"tasks' means. {intervals[summary.interval]} They speak for these tasks and not for "
        "others, and a band holds at each point alone. On a curve, each run counts with its latest "
        "evaluation, also after it has ended."
    )


def _interval(row: dict) -> str:
    estimate, low, high = (
        f"{row[name]:,.0f}" if abs(row[name]) >= 10_000 else f"{row[name]:.4g}"
        for name in ("estimate", "low", "high")
    )
    return estimate if pd.isna(row["low"]) else f"{estimate} ({low}, {high})"
