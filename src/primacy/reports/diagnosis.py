"""The report of `primacy diagnose`."""

import math

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from primacy.deep.diagnosis import Diagnosis
from primacy.reports.figures import BLUE, GREY, VERMILION, panels
from primacy.reports.page import Block, Notice, Page, Plot, Section, Table
from primacy.resets.signs import NO_ADVICE, SIGNS

_TITLES = {
    "dormant_share": "Dormant share",
    "feature_rank": "Feature rank",
    "probe_loss": "Fitting probe loss",
    "weight_norm": "Weight norm",
    "gradient_norm": "Gradient norm",
    "value": "Estimated value",
    "value_bias": "Value bias",
}


def page(diagnosis: Diagnosis) -> Page:
    s = diagnosis.settings
    caption = "A fresh network is measured on the same batch. Vertical lines mark resets."
    course: list[Block] = [Plot("diagnostics", _course(diagnosis), caption)]
    if len(diagnosis.table) == 1:
        course.append("Only one moment was measured. For curves, train with --diagnose.")
    findings: list[Block] = [Table(_signs(diagnosis), NO_ADVICE)]
    if not math.isfinite(diagnosis.latest.weight_norm):
        findings.insert(0, Notice(diagnosis.advice()))
    newest = f"At step {diagnosis.table['env_step'].iloc[-1]:,.0f}"
    return Page(
        "Plasticity diagnostics",
        f"{s.agent} on {s.task}, preset {s.preset}, seed {s.seed}.",
        [Section(newest, findings), Section("Over the run", course)],
    )


def _signs(diagnosis: Diagnosis) -> pd.DataFrame:
    signs = diagnosis.latest.signs()
    return pd.DataFrame({"Measure": SIGNS[name], "Value": value} for name, value in signs.items())


def _course(diagnosis: Diagnosis) -> Figure:
    returns = diagnosis.returns
    with panels(2, 4, size=(2.6, 2.3), sharex=True) as (figure, axes):
        axes[0].plot(returns["env_step"], returns["return"], ".-", color=BLUE)
        axes[0].set_title("Return")
        for panel, name in zip(axes[1:], _TITLES, strict=True):
            _draw_measure(panel, diagnosis.table, name)
        for panel in axes:
            for step in diagnosis.resets:
                panel.axvline(step, color=VERMILION, linewidth=0.6, alpha=0.6)
            panel.set_xlim(
                0, 1.05 * max(diagnosis.table["env_step"].max(), *returns["env_step"], 1)
            )
            panel.locator_params(axis="x", nbins=4)
        figure.supxlabel("Environment steps", fontsize=9)
        figure.legend(*axes[1].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure


def _draw_measure(axes: Axes, table: pd.DataFrame, name: str) -> None:
    axes.plot(table["env_step"], table[name], "o-", color=BLUE, markersize=3, label="This agent")
    if f"fresh_{name}" in table:
        fresh = table[f"fresh_{name}"]
        axes.plot(table["env_step"], fresh, "x--", color=GREY, markersize=4, label="Fresh network")
    axes.axhline(0, color=GREY, linewidth=0.4)
    axes.set_title(_TITLES[name])
