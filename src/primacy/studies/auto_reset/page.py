"""The page of the study `auto-reset`."""

import pandas as pd
from matplotlib.figure import Figure

from primacy.reports.figures import panels
from primacy.reports.page import Block, Notice, Page, Plot, Section, Table, with_interval
from primacy.reports.score_figures import add_legend, agent_styles, draw_curves
from primacy.studies.arms_page import SMALL, curves_by_task
from primacy.studies.study import StudyResult, Tables

_CURVES = "Learning curves, with 95% intervals. Where auto does nothing, it covers the plain agent."
_METHODS = (
    "IQMs with 95% intervals. Area is the mean of a run's evaluations, and in training "
    "is that of its training episodes, whoever played them. Kept counts the resets or handovers "
    "after which the agent scored at least 90% of what it did just before. Updates and seconds are "
    "means, and seconds include all evaluations."
)
_EFFECTS = (
    "Mean differences between runs of the same task and seed, with 95% intervals that are not "
    "corrected for their number. Runs that are the same have no interval."
)


def page(result: StudyResult) -> Page:
    tables = result.tables
    opening: list[Block] = [tables["design"]["description"].iloc[0]]
    if result.scale == "small":
        opening.append(Notice(SMALL))
    results: list[Block] = [
        Plot("curves", _curves(tables), _CURVES),
        Table(_methods(tables["methods"]), _METHODS),
    ]
    sections = [
        Section("Design", opening),
        Section("Results", results),
        Section("Auto against the others", [Table(_effects(tables["effects"]), _EFFECTS)]),
        Section(
            "Every run",
            [Table(_every_run(tables), "Gains have 95% intervals, unless the runs are the same.")],
        ),
    ]
    question = "Can resets do without a schedule, and without the collapse that follows each?"
    return Page("Automatic resets", question, sections)


def _curves(tables: Tables) -> Figure:
    """A column for each regime, and a row for each task or for the IQM of many."""
    rows = curves_by_task(tables)
    regimes, styles = tables["runs"]["regime"].unique(), agent_styles(tables["runs"]["method"])
    with panels(len(rows), len(regimes), (3.3, 2.6), sharey="row") as (figure, grid):
        cells = ((name, curves, regime) for name, curves in rows.items() for regime in regimes)
        for axes, (name, curves, regime) in zip(grid, cells, strict=True):
            own = curves[curves["agent"].str.startswith(f"{regime}: ")]
            draw_curves(axes, own.assign(agent=own["agent"].str.split(": ").str[1]), None, styles)
            axes.set_title(f"{name}, {regime}")
        figure.supylabel("Return in evaluation", fontsize=9)
        add_legend(figure, styles)
    return figure


def _methods(methods: pd.DataFrame) -> pd.DataFrame:
    scores = {"Final": "final", "Area": "area", "In training": "in_training"}
    kept = methods["kept"].astype(str) + " of " + methods["resets"].astype(str)
    return pd.DataFrame(
        {
            "Regime": methods["regime"],
            "Method": methods["method"],
            **{
                title: with_interval(methods, ".0f", name, f"{name}_low", f"{name}_high")
                for title, name in scores.items()
            },
            "Kept": kept.where(methods["resets"] > 0, ""),
            "Updates": methods["update_ratio"].map("{:.2f}×".format),
            "Seconds": methods["seconds"].map("{:,.0f}".format),
        }
    )


def _effects(effects: pd.DataFrame) -> pd.DataFrame:
    gains = effects.assign(gain=with_interval(effects, ".0f", "estimate", "low", "high"))
    wide = gains.pivot_table("gain", ["regime", "baseline"], "score", "first", sort=False)
    return wide.reset_index().set_axis(["Regime", "Auto minus", "Final", "Area"], axis=1)


def _every_run(tables: Tables) -> pd.DataFrame:
    gains = tables["contrasts"].set_index("agent")
    finals = tables["final_scores"].assign(text=lambda t: t["return"].map("{:.0f}".format))
    seeds = finals.groupby(["agent", "task"], sort=False)["text"].agg(", ".join).unstack(sort=False)
    gain = with_interval(gains, ".0f", "estimate", "low", "high").reindex(
        seeds.index, fill_value=""
    )
    return (
        seeds.assign(**{"Gain over no resets": gain})
        .rename_axis(index="Arm", columns=None)
        .reset_index()
    )
