"""What every comparison's page says of behaviour and absolute fit, however models were fitted."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from primacy.choice.evaluation.comparison import Comparison
from primacy.choice.evaluation.signatures import MEASURES
from primacy.reports.choice.tables import table
from primacy.reports.figures import BLUE, COLOURS, GREY, VERMILION, panels
from primacy.reports.page import Block, Plot


def headline(result: Comparison) -> str:
    """A sentence on the best model's behaviour."""
    passes = result.behaviour.loc[result.behaviour["model"] == result.best.model.name, "passes"]
    if passes.empty:
        return "Its behaviour could not be checked."
    return (
        f"Playing freely, it is consistent with the people on {passes.sum()} of {len(passes)} "
        "behavioural measures."
    )


def methods(result: Comparison, parameters: str) -> str:
    """Sentences on the simulations, in which models played with these `parameters`."""
    return (
        f" Each fitted model then played the whole experiment {result.simulations} times, with "
        f"{parameters} blocks, offers and missed trials. "
        f"{result.payoff_description} A model fails a measure if its mean differs from the "
        "people's at p < .05, by a t-test that counts the people's clustered error and the "
        "simulations' own, with Holm's correction for the number of measures."
    ) * bool(result.simulations)


def behaviour(result: Comparison) -> Iterator[Block]:
    if result.behaviour.empty:
        yield f"Behaviour was not checked. {result.task.doubt or 'No measure suits these trials.'}"
        return
    yield (
        "A likelihood scores each choice given the person's own history, so a model can earn a "
        "good one just by repeating the last choice. Here the models make their own histories."
    )
    caption = (
        "The line and band are the people, with their 95% interval. Each point is a model's mean, "
        "with the range of 95% of its experiments. A cross marks a failure: a difference beyond "
        "chance, given both errors and the number of measures."
    )
    yield Plot("behaviour", _behaviour_figure(result.behaviour), caption)
    cells = result.behaviour.assign(
        cell=[
            f"{row.simulated:.3f}{'' if row.passes else ' ✗'}"
            for row in result.behaviour.itertuples()
        ]
    )
    wide = cells.pivot(index="model", columns="measure", values="cell")
    wide = wide.loc[cells["model"].unique(), cells["measure"].unique()].fillna("")
    people = cells.groupby("measure")["people"].first().map("{:.3f}".format).to_frame("people").T
    both = pd.concat([people[wide.columns], wide]).reset_index(names="who")
    yield table(both, "The people's values and each model's mean. ✗ marks a failure.")


def _behaviour_figure(behaviour: pd.DataFrame) -> Figure:
    measures, height = behaviour.groupby("measure", sort=False), behaviour["model"].nunique()
    columns = 2 if len(measures) == 4 else min(len(measures), 3)
    shape, size = (-(-len(measures) // columns), columns), (3, 0.8 + 0.22 * height)
    with panels(*shape, size=size, sharey=True) as (figure, all_axes):
        for axes, (name, rows) in zip(all_axes, measures, strict=False):
            people = rows.iloc[0]
            axes.axvspan(people["people_low"], people["people_high"], color=GREY, alpha=0.25, lw=0)
            axes.axvline(people["people"], color=GREY)
            colours = np.where(rows["passes"], BLUE, VERMILION)
            axes.hlines(rows["model"], rows["simulated_low"], rows["simulated_high"], colours)
            for passes, marker, colour in (True, "o", BLUE), (False, "X", VERMILION):
                some = rows[rows["passes"] == passes]
                axes.plot(some["simulated"], list(some["model"]), marker, color=colour)
            title = MEASURES[name].removeprefix("the ")
            axes.set(title=title[0].upper() + title[1:], ylim=(height - 0.5, -0.5))
            axes.use_sticky_edges = False
        for axes in all_axes[len(measures) :]:
            axes.remove()
    return figure


def absolute_fit(result: Comparison) -> Iterator[Block]:
    best, which = result.table.iloc[0], "held-out " * (result.best.posterior is not None)
    yield (
        f"{best['model']} gives the {which}choices a probability of "
        f"{best['likelihood_per_trial']:.3f} (their geometric mean), against "
        f"{result.chance:.3f} by chance."
    )
    with panels(1, 2, size=(4, 2.9), width_ratios=[1, 1.5]) as (figure, (left, right)):
        left.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
        right.axhline(0, color=GREY, linewidth=0.8)
        names = [name for name in result.table["model"] if not result.fits[name].doubt]
        for name, colour, marker in zip(names, COLOURS, "os^D", strict=False):
            bins = result.calibration[result.calibration["model"] == name]
            line = {"color": colour, "marker": marker, "markersize": 3, "linewidth": 1}
            left.plot(bins["predicted"], bins["observed"], label=name, **line)
            trials = result.residuals[result.residuals["model"] == name]
            right.plot(trials["trial"], trials["residual"], color=colour, linewidth=1)
        left.set(xlabel="Predicted probability", ylabel="Observed share")
        right.set(xlabel="Trial", ylabel="Repeats, observed minus predicted")
        left.legend()
    caption = "Calibration, and residuals over time, one step ahead, for the best models."
    yield Plot("absolute_fit", figure, caption)
