"""The demo's page, and its summary for the terminal."""

import math

from primacy.demo.run import STAND_IN, Demo
from primacy.reports.choice import measures
from primacy.reports.choice.analysis import headline
from primacy.reports.figures import panels
from primacy.reports.page import Block, Notice, Page, Plot, Section, Table
from primacy.studies.arms_page import SMALL, curves_figure

_SIMULATED = (
    "These participants are SIMULATED by the ric model, so their primacy is built in. For the 200 "
    "real people, run “primacy fetch tournament” and then the demo again with --overwrite."
)
_STAND_IN = (
    "The control suite is not installed, so Pendulum stands in. It is so easy that primed agents "
    "recover by themselves. To see lasting harm and its cure, install the extra “control”, "
    "and then run the demo again with --overwrite."
)
_REAL = "These are the 200 people of the Technion Prediction Tournament (Erev et al. 2010)."


def page(demo: Demo) -> Page:
    lead = (
        "First experiences keep a hold on people and on deep RL agents alike. No shared mechanism "
        "is known: in people a first outcome overwrites a value, and in a network early data are "
        "overfitted, which redrawing its weights relieves."
    )
    people = "Simulated people" if demo.simulated else "People"
    return Page("primacy", lead, [Section(people, _people(demo)), Section("Agents", _agents(demo))])


def summary(demo: Demo) -> str:
    who = "SIMULATED people" if demo.simulated else "People"
    agents = f"Small SAC agents: {_returns(demo)}"
    return "\n".join([f"{who}: {headline(demo.analysis)}", _fitted(demo), agents, *_caveats(demo)])


def _people(demo: Demo) -> list[Block]:
    who = "Simulated participants" if demo.simulated else "People"
    analyses = {who: demo.analysis, "Their fitted models (simulated)": demo.replayed}
    with panels(1, 2, (4, 2.8), sharey=True) as (figure, grid):
        for axes, (title, analysis) in zip(grid, analyses.items(), strict=True):
            if analysis.primacy_curve is not None:
                measures.draw_primacy_curve(axes, analysis.primacy_curve)
            axes.set_title(title)
    caption = "Risky choices after a high and a low first risky outcome, ± 1 standard error."
    estimates = demo.fit.summary()[["parameter", "lower_quartile", "median", "upper_quartile"]]
    return [
        Notice(_SIMULATED) if demo.simulated else _REAL,
        headline(demo.analysis),
        Plot("people", figure, caption),
        _fitted(demo),
        Table(estimates.rename(columns=lambda name: name.replace("_", " ")), "The fitted values."),
    ]


def _agents(demo: Demo) -> list[Block]:
    tables = demo.priming.tables
    means = tables["learning_curves"].assign(low=math.nan, high=math.nan)
    caption = "The mean of two seeds, too few for a useful interval. The dotted line is the reset."
    return [
        *map(Notice, _caveats(demo)),
        tables["design"]["description"].iloc[0],
        Plot("agents", curves_figure({**tables, "learning_curves": means}), caption),
        _returns(demo),
        Notice(f"{SMALL} “primacy reproduce heavy-priming” runs more seeds and tasks."),
    ]


def _caveats(demo: Demo) -> list[str]:
    return [_STAND_IN] if demo.priming.tables["final_scores"]["task"].eq(STAND_IN).all() else []


def _fitted(demo: Demo) -> str:
    total = demo.fit.table["negative_log_likelihood"].sum()
    text = f"Fitted to each participant, ric has a total negative log-likelihood of {total:,.0f}."
    if effect := demo.replayed.outcome_primacy:
        text += f" Playing freely, it gives {effect.after_high:.1%} and {effect.after_low:.1%}."
    return text


def _returns(demo: Demo) -> str:
    by_arm = demo.priming.tables["final_scores"].groupby("agent", sort=False)["return"]
    scores = (f"{arm} {' and '.join(f'{x:.0f}' for x in runs)}" for arm, runs in by_arm)
    return f"Each seed's final return was: {'; '.join(scores)}."
