"""The page that the deep RL studies share. It draws the tables of `compare_arms`."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from primacy.reports.figures import BLACK, BLUE, GREY, panels
from primacy.reports.page import Block, Notice, Page, Plot, Section, Table
from primacy.reports.score_figures import (
    Styles,
    add_legend,
    agent_styles,
    draw_curves,
    draw_intervals,
)
from primacy.studies.study import StudyResult, Tables

SMALL = (
    "These are small agents and short runs, with few seeds. They say nothing certain about the "
    "paper's scale."
)
_METHOD = (
    "A run's final score is its last evaluation. A gain is the mean difference between runs of the "
    "same task and seed. Bands and bars are 95% t intervals over seeds, which allow for one run in "
    "five failing where the seeds are too few to rule that out. They are not corrected for their "
    "number, and runs that do not vary have none."
)
_ARMS_IN_A_PANEL = 5
_TASKS_DRAWN = 3


def arms_page(result: StudyResult, title: str, question: str, *context: Block) -> Page:
    tables = result.tables
    opening: list[Block] = [tables["design"]["description"].iloc[0], *context]
    if result.scale == "small":
        opening.append(Notice(SMALL))
    sections = [Section("Design", opening)]
    algorithms = tables["final_scores"]["algorithm"].unique()
    for algorithm in algorithms:
        own = of_algorithm(tables, algorithm)
        prefix = f"{algorithm}_" if len(algorithms) > 1 else ""
        name = "DrQ" if algorithm == "drq" else algorithm.upper()
        sections.append(Section(f"Results for {name}", list(_findings(own, prefix))))
    results = tables["results"].dropna(axis=1, how="all")
    closing: list[Block] = [
        Table(results, "Published values, where there are any, are quoted."),
        _METHOD,
    ]
    return Page(title, question, [*sections, Section("All numbers", closing)])


def of_algorithm(tables: Tables, algorithm: str) -> Tables:
    arms = tables["final_scores"].query("algorithm == @algorithm")["agent"]
    return {name: t[t["agent"].isin(arms)] for name, t in tables.items() if "agent" in t}


def curves_by_task(tables: Tables, title_of_many: str = "IQM") -> Tables:
    """Each task's learning curves, or only their IQM if the tasks are many."""
    by_task = {str(t): own for t, own in tables["learning_curves"].groupby("task", sort=False)}
    return by_task if len(by_task) <= _TASKS_DRAWN else {title_of_many: tables["sample_efficiency"]}


def curves_figure(tables: Tables) -> Figure:
    """A panel for each task; for each contrast if the arms are many; the IQM if the tasks are."""
    styles, curves = agent_styles(tables["final_scores"]["agent"]), tables["learning_curves"]
    tasks = curves["task"].unique()
    if len(styles) > _ARMS_IN_A_PANEL:
        return _by_contrast(tables, curves if len(tasks) == 1 else tables["sample_efficiency"])
    shown = curves_by_task(tables, f"IQM over {len(tasks)} tasks")
    with panels(1, len(shown), (5.6, 3) if len(shown) == 1 else (3.8, 2.8)) as (figure, grid):
        for axes, (title, own) in zip(grid, shown.items(), strict=True):
            draw_curves(axes, own, tables["resets"] if "task" in own else None, styles)
            axes.set_title(title)
        grid[0].set_ylabel("Score in evaluation")
        add_legend(figure, styles)
    return figure


def _by_contrast(tables: Tables, curves: pd.DataFrame) -> Figure:
    pairs = list(zip(tables["contrasts"]["agent"], tables["contrasts"]["baseline"], strict=True))
    columns = min(len(pairs), 5 if len(pairs) % 5 == 0 else 4)
    size = (2.1, 1.9) if columns > 3 else (2.9, 2.5)
    with panels(-(-len(pairs) // columns), columns, size, sharey=True) as (figure, grid):
        for axes, (arm, baseline) in zip(grid, pairs, strict=False):
            styles: Styles = {baseline: {"color": GREY, "linestyle": "--"}, arm: {"color": BLUE}}
            resets = tables["resets"] if "task" in curves else None
            draw_curves(axes, curves[curves["agent"].isin(list(styles))], resets, styles)
            axes.set(title=arm, xlabel="")
        for axes in grid[len(pairs) :]:
            axes.remove()
        figure.supxlabel("Environment steps. Dashed grey: the same agent, left alone.", fontsize=9)
        figure.supylabel("Score in evaluation", fontsize=9)
    return figure


def _findings(tables: Tables, prefix: str) -> Iterator[Block]:
    yield Plot(
        f"{prefix}curves", curves_figure(tables), "Learning curves. Dotted lines mark resets."
    )
    finals, gains = tables["final_scores"], tables["contrasts"]
    levels = tables["aggregates"].query("metric == 'iqm'")
    with panels(1, 2, (4.8, 0.9 + 0.36 * max(len(levels), len(gains)))) as (figure, (left, right)):
        draw_intervals(left, levels, {arm: {"color": BLUE} for arm in levels["agent"]})
        _draw_runs(left, finals, list(levels["agent"]))
        left.set_xlabel("Final IQM, and each run")
        draw_intervals(right, gains.assign(agent=gains["agent"] + "\nminus " + gains["baseline"]))
        right.axvline(0, color=GREY, linewidth=0.8)
        right.set_xlabel("Gain in final score")
    yield Plot(f"{prefix}final_scores", figure, "Final scores and gains, with 95% intervals.")
    gains = gains if gains["note"].fillna("").ne("").any() else gains.drop(columns="note")
    yield Table(gains, "Gains, and in how many of the pairs of runs the arm was better.")
    yield every_run(tables)


def every_run(tables: Tables) -> Table:
    finals = tables["final_scores"]
    seeds = finals.assign(seed="seed " + finals["seed"].astype(str))
    every = seeds.pivot_table("return", ["agent", "task"], "seed", sort=False)
    return Table(every.reset_index(), "The final score of every run.")


def _draw_runs(axes: Axes, finals: pd.DataFrame, arms: list[str]) -> None:
    axes.scatter(finals["return"], finals["agent"].map(arms.index), s=7, color=BLACK, alpha=0.6)
