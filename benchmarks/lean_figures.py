"""The figures of `lean.py score`: its mean return against its cost, and every run's curve."""

from pathlib import Path

import pandas as pd
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from primacy.reports.figures import BLUE, COLOURS, GREY, panels, render

# Counted TFLOP, and the mean return at 100,000 steps on the scoring tasks in the authors' curves.
PUBLISHED = {
    "SAC, ratio 1": (58, 148),
    "SAC, ratio 32": (1_900, 272),
    "XQC": (800, 338),
    "DR.Q": (1_400, 379),
    "SimbaV2, ratio 2": (1_400, 394),
    "SimbaV2, ratio 8": (5_700, 491),
}
# The curves to draw, by their names in the authors' tables.
CURVES = {"sac_rr32": "SAC, ratio 32", "XQC": "XQC", "SimbaV2_utd2": "SimbaV2, ratio 2"}


def against_compute(ours: pd.Series, cost: float, path: Path) -> None:
    with panels(size=(5.6, 3.4)) as (figure, (axes,)):
        axes.plot(*zip(*PUBLISHED.values(), strict=True), "o", color=GREY, label="Quoted")
        axes.plot([cost, cost], [ours["low"], ours["high"]], color=BLUE)
        axes.plot(cost, ours["estimate"], "o", color=BLUE, label="Measured, with its 95% interval")
        for name, place in (PUBLISHED | {"lean": (cost, ours["estimate"])}).items():
            shift = (28, -4) if name == "DR.Q" else (-5, 2)
            axes.annotate(name, place, shift, textcoords="offset points", ha="right")
        axes.set(xscale="log", xlim=(3, 1e4), ylim=(0, 540), xlabel="Counted TFLOP a run")
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.set_ylabel("Mean return at 100,000 steps")
        axes.legend(loc="lower right")
    path.write_bytes(render(figure, "png"))


def by_task(ours: pd.DataFrame, quoted: pd.DataFrame, path: Path) -> None:
    """A line for each of lean's seeds, and for the mean of each agent in `CURVES`."""
    ours, quoted = (t.assign(task=t["task"].str.removeprefix("dmc:")) for t in (ours, quoted))
    early = quoted["env_step"].between(1, ours["env_step"].max())
    quoted = quoted[early & quoted["agent"].isin(CURVES)]
    colours = dict(zip(quoted["agent"].unique(), COLOURS[1:], strict=False))
    with panels(2, 4, (2.2, 2.0)) as (figure, grid):
        for axes, (task, own) in zip(grid, ours.groupby("task"), strict=False):
            axes.plot(own.pivot_table("return", "env_step", "seed"), color=BLUE, linewidth=0.9)
            for agent, theirs in quoted[quoted["task"] == task].groupby("agent"):
                mean = theirs.groupby("env_step")["return"].mean()
                axes.plot(mean, "--o", color=colours[agent], markevery=[-1], markersize=5)
            axes.set(title=task, xlim=(0, None), ylim=(0, None))
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        lines = [Line2D([], [], color=BLUE, linewidth=0.9, label="lean, each seed")] + [
            Line2D(
                [], [], color=colour, marker="o", linestyle="--", label=f"{CURVES[agent]}, quoted"
            )
            for agent, colour in colours.items()
        ]
        grid[-1].axis("off")
        grid[-1].legend(handles=lines, loc="center")
        figure.supxlabel("Environment steps", fontsize=9)
        figure.supylabel("Return in evaluation", fontsize=9)
    path.write_bytes(render(figure, "png"))
