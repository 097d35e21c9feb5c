"""The paper's Figures 1 to 7, and the influence curve."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from primacy.reports.choice import measures
from primacy.reports.figures import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    VERMILION,
    line_with_band,
    panels,
)
from primacy.studies.outcome_primacy.names import LEARNERS
from primacy.studies.outcome_primacy.page.lookup import Findings

_SIDE_BY_SIDE = ("people", "arbitrary", "ric", "arbitrary-free")
_NARROW = (2.3, 2.4)
_SHARE = "Share of risky choices"
_P_H, _A_H, _A_L = r"$P_\mathrm{H}$", r"$A_\mathrm{H}$", r"$A_\mathrm{L}$"
_RARITY = [f"Low {_P_H}", f"High {_P_H}"]
_KINDS = {
    "rare": (_RARITY[0], ORANGE, "v"),
    "middle": ("Other", GREY, "o"),
    "common": (_RARITY[1], GREEN, "^"),
}
_INFLUENCED = {
    "equal-weights": "No primacy: equal weights",
    "arbitrary": "No primacy: arbitrary, $Q_0$ ≥ 0",
    "ric": "Primacy: ric",
}
_SWEPT = {
    "after_high": (_A_H, BLUE, "-"),
    "after_low": (_A_L, VERMILION, "--"),
    "primacy": (f"{_A_H} − {_A_L}", BLACK, "-"),
}


def problems(found: Findings) -> Figure:
    table = found.tables["problems"]
    table = table.assign(mean=table["low"] + table["p_high"] * (table["high"] - table["low"]))
    by_kind = [table[table["kind"] == kind] for kind in _KINDS]
    colours, edges = [colour for _, colour, _ in _KINDS.values()], np.linspace(0, 1, 21) + 1e-9
    with _panels(1, 2) as (figure, (left, right)):
        left.hist([each["p_high"] for each in by_kind], edges, stacked=True, color=colours)
        left.set(xlabel=f"{_P_H}, the chance of the high payoff", ylabel="Problems")
        right.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
        for each, (label, colour, marker) in zip(by_kind, _KINDS.values(), strict=True):
            right.scatter(each["medium"], each["mean"], 12, colour, marker=marker, label=label)
        right.set(xlabel="$M$, the safe payoff", ylabel="Mean risky payoff")
        right.legend()
    return figure


def outcome_primacy(found: Findings) -> Figure:
    with _panels(2, 4, _NARROW, sharey=True) as (figure, axes):
        for top, bottom, learner in zip(axes[:4], axes[4:], _SIDE_BY_SIDE, strict=True):
            rates = found.results(learner).loc[["after_low", "after_high"]]
            _bars(top, ["Low", "High"], rates, 0.6, color=[VERMILION, BLUE])
            top.set(title=_title(learner), xlabel="First risky outcome", ylabel=_SHARE)
            measures.draw_primacy_curve(bottom, found.rows("primacy_curves", learner))
        _label_once(axes[:4], axes[4:])
    return figure


def influence(found: Findings) -> Figure:
    with _panels(1, 3, (3.1, 2.7), sharey=True) as (figure, axes):
        for each, (learner, title) in zip(axes, _INFLUENCED.items(), strict=True):
            band = found.rows("simulated_influence", learner)
            measures.draw_influence(each, found.tables["influence_curve"], band)
            each.legend([*each.containers, each.collections[0]], ["People", "Simulated"], ncols=2)
            each.set(title=title, ylim=(-0.02, 0.28))
            each.set_ylabel(each.get_ylabel() if each is axes[0] else "")
    return figure


def choice_rule(found: Findings) -> Figure:
    with _panels(size=(4.6, 3)) as (figure, (axes,)):
        measures.draw_choice_rule(axes, found.tables["choice_rule"])
    return figure


def underweighting(found: Findings) -> Figure:
    with _panels(2, 4, (2.3, 2.1), sharey=True) as (figure, axes):
        for top, bottom, learner in zip(axes[:4], axes[4:], _SIDE_BY_SIDE, strict=True):
            for each, measure in (top, "rate"), (bottom, "predicted"):
                rates = found.results(learner).loc[[f"{measure}_rare", f"{measure}_common"]]
                _bars(each, np.arange(2), rates, 0.6, color=[ORANGE, GREEN])
                each.set_xticks([0, 1], _RARITY)
            top.set_title(_title(learner))
        axes[0].set_ylabel(_SHARE)
        axes[4].set_ylabel("Predicted by Eq. 3")
    return figure


def cells(found: Findings) -> Figure:
    with _panels(1, 4, _NARROW, sharey=True) as (figure, axes):
        for each, learner in zip(axes, _SIDE_BY_SIDE, strict=True):
            for offset, outcome, colour in (-0.18, "low", VERMILION), (0.18, "high", BLUE):
                names = [f"{kind}_after_{outcome}" for kind in ("rare", "common")]
                style = {"color": colour, "label": f"First was {outcome}"}
                _bars(each, np.arange(2) + offset, found.results(learner).loc[names], 0.36, **style)
            each.set_xticks([0, 1], _RARITY)
            each.set(title=_title(learner), ylabel=_SHARE, ylim=(0, 0.8))
            each.legend(loc="upper left")
        _label_once(axes)
    return figure


def underweighting_by_trial(found: Findings) -> Figure:
    with _panels(1, 2, sharey=True, width_ratios=[1, 1.5]) as (figure, axes):
        for each, learner, colour in zip(axes, ("people", "ric"), (BLACK, BLUE), strict=True):
            measures.draw_rare_event_curve(
                each, found.rows("rare_event_curves", learner), None, colour
            )
            each.set(title=_title(learner), ylabel="")
        axes[0].set_ylabel(f"Risky share, high − low {_P_H}")
        axes[1].axvline(100, color=GREY, linewidth=0.8, linestyle=":")
    return figure


def safe_payoff_sweep(found: Findings) -> Figure:
    sweep, people = found.tables["safe_payoff_sweep"], found.results("people")
    with _panels(1, 2) as (figure, (left, right)):
        for axes, measure in (left, "after_high"), (left, "after_low"), (right, "primacy"):
            label, colour, line = _SWEPT[measure]
            curve = sweep.loc[sweep["measure"] == measure, ["shift", "measured", "low", "high"]]
            line_with_band(axes, *curve.T.to_numpy(), color=colour, linestyle=line, label=label)
            value, error = people.loc[measure, ["measured", "standard_error"]]
            axes.errorbar(0, value, error, fmt="o", color=colour, markerfacecolor="white")
            axes.set_xlabel("$q$, where the safe payoff is $M + q|M|$")
        left.set(ylabel=_SHARE, ylim=(0, 1))
        left.legend()
        right.set(ylabel=label, ylim=(0, None))
    return figure


@contextmanager
def _panels(*shape: Any, **settings: Any) -> Iterator[tuple[Figure, Any]]:
    """`panels` with subscripts, which are safe here as no text is a user's."""
    with panels(*shape, **settings) as (figure, axes):
        yield figure, axes
    for text in figure.findobj(Text):
        text.set_parse_math(True)


def _title(learner: str) -> str:
    return LEARNERS[learner].replace("Q0", "$Q_0$") + "\n(simulated)" * (learner != "people")


def _bars(
    axes: Axes, x: Sequence[str] | np.ndarray, rates: pd.DataFrame, width: float, **style: Any
) -> None:
    axes.bar(x, rates["measured"], width, yerr=rates["standard_error"], capsize=3, **style)


def _label_once(*rows: Sequence[Axes]) -> None:
    """Leave the label of the shared axis, and the legend, on the first panel of each row."""
    for axes in (each for row in rows for each in row[1:]):
        axes.set_ylabel("")
        if legend := axes.get_legend():
            legend.remove()
