"""The page of a study that settles claims. It draws the tables of `claims.settle`."""

from textwrap import fill

import pandas as pd
from matplotlib.figure import Figure

from primacy.reports.figures import BLACK, BLUE, GREY, panels
from primacy.reports.page import Block, Notice, Page, Plot, Section, Table, with_interval
from primacy.reports.score_figures import add_legend, agent_styles, draw_curves
from primacy.studies.arms_page import curves_by_task, every_run
from primacy.studies.claims import POOLED
from primacy.studies.study import StudyResult, Tables
from primacy.studies.verdicts import UNDECIDED

_SMALL = "These are small agents and short runs. They say nothing certain about the paper's scale."
_RULE = (
    "An effect is the mean difference in final return between runs of the same task and seed, "
    "with a 95% t interval. It is absent if the interval lies below the smallest effect that "
    "matters, and otherwise present if it lies above 0. A claim is also undecided unless the claim "
    "on which it rests holds. Where a claim denies a harm, the effect is that harm. Intervals are "
    "not corrected for their number."
)
_CURVES = "Means with 95% intervals. A reset comes just after the evaluation of its step."


def claims_page(result: StudyResult, title: str, question: str) -> Page:
    tables = result.tables
    claims = tables["claims"]
    opening: list[Block] = [tables["design"]["description"].iloc[0]]
    if result.scale == "small":
        opening.append(Notice(_SMALL))
    verdicts = Plot("verdicts", forest(claims), "Each claim's effect, with its 95% interval.")
    sections = [Section("Verdicts", [verdicts, _RULE]), Section("Design", opening)]
    for topic, own in claims.groupby("topic", sort=False):
        arms = list(tables["topics"].query("topic == @topic")["agent"])
        name = str(topic).lower().replace(" ", "_")
        curves = Plot(name, _curves(tables, arms), _CURVES)
        sections.append(Section(str(topic), [curves, Table(_by_claim(own))]))
    return Page(title, question, [*sections, Section("Every run", [every_run(tables)])])


def forest(claims: pd.DataFrame) -> Figure:
    pooled = claims[claims["task"] == POOLED].reset_index(drop=True)
    places = dict(zip(pooled["claim"], pooled.index, strict=True))
    with panels(1, 1, (8.4, 1.2 + 0.36 * len(pooled))) as (figure, (axes,)):
        axes.axvline(0, color=BLACK, linewidth=0.8)
        for _, own in list(pooled.groupby("topic", sort=False))[::2]:
            axes.axhspan(own.index[0] - 0.5, own.index[-1] + 0.5, color=GREY, alpha=0.12, lw=0)
        axes.hlines(pooled.index, pooled["low"], pooled["high"], color=BLUE, linewidth=2)
        axes.plot(pooled["estimate"], pooled.index, "o", color=BLUE, label="All tasks")
        tasks = claims[claims["task"] != POOLED]
        heights = tasks["claim"].map(places) + 0.25
        axes.plot(tasks["estimate"], heights, ".", color=GREY, label="One task")
        axes.plot(pooled["smallest"], pooled.index, "|", color=BLACK, label="Smallest that matters")
        axes.set_yticks(pooled.index, [fill(text, 44) for text in pooled["claim"]])
        verdicts = pooled["verdict"].where(
            pooled["has_premise"], f"{UNDECIDED}: its\npremise is unmet"
        )
        axes.secondary_yaxis("right").set_yticks(pooled.index, list(verdicts))
        axes.set(xlabel="Effect on the final return", ylim=(len(pooled) - 0.5, -0.5))
        figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def _curves(tables: Tables, arms: list[str]) -> Figure:
    shown, styles = curves_by_task(tables), agent_styles(arms)
    with panels(1, len(shown), (4.2, 3), sharey=True) as (figure, grid):
        for axes, (title, curves) in zip(grid, shown.items(), strict=True):
            draw_curves(axes, curves[curves["agent"].isin(arms)], None, styles)
            axes.set_title(title)
        grid[0].set_ylabel("Return in evaluation")
        add_legend(figure, styles)
    return figure


def _by_claim(claims: pd.DataFrame) -> pd.DataFrame:
    cells = claims.assign(cell=with_interval(claims, ".0f", "estimate", "low", "high"))
    by_task = cells.pivot_table("cell", "claim", "task", "first", sort=False).reset_index()
    pooled = claims.loc[claims["task"] == POOLED, ["claim", "verdict", "effect", "given"]]
    words = pooled.dropna(axis=1, how="all").fillna("").rename(columns={"given": "rests on"})
    return words.merge(by_task)
