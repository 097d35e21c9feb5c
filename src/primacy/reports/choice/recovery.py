"""The page of a `Recovery`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from primacy.choice.evaluation.recovery import COHORTS, Recovery
from primacy.reports.choice import effect_power, fits
from primacy.reports.choice.tables import table
from primacy.reports.figures import BLUE, GREY, panels
from primacy.reports.page import Block, Notice, Page, Plot, Section

# Below these, a parameter or a model is flagged as poorly recovered.
_CORRELATION, _SELECTED = 0.6, 0.7


def page(result: Recovery) -> Page:
    parameters = Section("Parameters", list(_parameters(result)))
    closing = Section("Methods", [methods(result)])
    lead = (
        "Every number here comes from simulated participants, whose model and parameters are "
        "known. It shows what this design can tell, if people behave as "
    )
    if stated := result.effect_power:
        lead = f"{effect_power.headline(stated)} {lead}{stated.model.name} does."
        power = Section("Power", list(effect_power.blocks(stated)))
        return Page("Recovery and power", lead, [power, parameters, closing])
    models, power = Section("Models", [*_models(result)]), Section("Power", [*_power(result)])
    lead += "one of these models does."
    return Page("Recovery and power", lead, [parameters, models, power, closing])


def methods(result: Recovery) -> str:
    """A paragraph that states the models and every setting."""
    count = len(next(iter(result.fits.values())).table)
    if stated := result.effect_power:
        return (
            f"{effect_power.methods(stated, result.from_data)} {result.payoff_description} For "
            f"the recovery of individuals, {count:,} such people played the task once. "
            f"{fits.methods(result.fits.values())} Their intervals are 95% profile-likelihood "
            "intervals."
        )
    source = (
        "its fits to the real participants" if result.from_data else "the middle 80% of each range"
    )
    return (
        f"Each model played the design as {count:,} participants, with true values drawn from "
        f"{source}. {result.payoff_description} {fits.methods(result.fits.values())} "
        "Intervals are 95% profile-likelihood intervals. Models were selected by BIC for each "
        f"participant, and by random-effects selection in {COHORTS} resamples of "
        f"{result.sample_size:,} participants. "
        f"Power is the share of {result.simulations:,} simulated experiments in which the "
        "first outcome was found to weigh more than the second: the clustered 95% interval of that "
        "difference lay above zero."
    )


def _parameters(result: Recovery) -> Iterator[Block]:
    if result.parameter_recovery.empty:
        yield "These models have no free parameters."
        return
    poor = result.parameter_recovery[result.parameter_recovery["correlation"] < _CORRELATION]
    if len(poor):
        names = ", ".join(poor["parameter"] + " of " + poor["model"])
        yield Notice(f"Poorly recovered (rank correlation below {_CORRELATION}): {names}.")
    yield Plot("parameter_recovery", _scatter(result), "Estimates against true values.")
    yield table(
        result.parameter_recovery.round(2),
        "Rank correlation with the truth; bias and RMSE as shares of the range, on the scale of "
        "the figure; and how often the 95% interval covered the truth.",
    )
    if len(result.trade_offs):
        yield table(result.trade_offs.round(2), "Trade-offs: the rank correlation of two errors.")


def _scatter(result: Recovery) -> Figure:
    models = [each.model for each in result.fits.values() if each.model.free]
    columns = max(len(model.free) for model in models)
    with panels(len(models), columns, size=(2.3, 2.2)) as (figure, flat):
        for row, model in zip(flat.reshape(-1, columns), models, strict=True):
            own = result.estimates[result.estimates["model"] == model.name]
            for axes, parameter in zip(row, model.free, strict=False):
                values = own.loc[own["parameter"] == parameter.name, ["true", "estimate"]]
                axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
                axes.plot(*parameter.position_of(values.to_numpy().T), ".", color=BLUE, alpha=0.6)
                axes.set_xlabel(f"True {parameter.name}")
                fits.mark_range(axes, parameter, "xy")
            row[0].set_ylabel(f"Estimate by {model.name}")
            for axes in row[len(model.free) :]:
                axes.remove()
    return figure


def _models(result: Recovery) -> Iterator[Block]:
    if len(result.fits) < 2:
        yield "Model recovery needs at least two models."
        return
    own = result.model_recovery.query("simulated == selected")
    if len(poor := own[own["share"] < _SELECTED]):
        names = ", ".join(poor["simulated"])
        yield Notice(f"BIC identifies under {_SELECTED:.0%} of the participants of: {names}.")
    titles = {
        "share": "Selected, given simulated",
        "inverse": "Simulated, given selected",
        "group_share": f"Selected for a group of {result.sample_size:,}",
    }
    side = 1.7 + 0.35 * len(result.fits)
    with panels(1, 3, size=(side + 0.3, side), sharey=True) as (figure, all_axes):
        for axes, (column, title) in zip(all_axes, titles.items(), strict=True):
            shares = result.model_recovery.pivot(
                index="simulated", columns="selected", values=column
            )
            _draw_matrix(axes, shares.loc[list(result.fits), list(result.fits)], title)
        all_axes[0].set_ylabel("Simulated")
    caption = "The confusion matrix, its inverse, and the power of random-effects selection."
    yield Plot("model_recovery", figure, caption)


def _draw_matrix(axes: Axes, shares: pd.DataFrame, title: str) -> None:
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), share in np.ndenumerate(shares):
        text, colour = (
            "–" if np.isnan(share) else f"{share:.2f}",
            "white" if share > 0.6 else "black",
        )
        axes.text(column, row, text, ha="center", va="center", color=colour)
    axes.set_xticks(range(len(shares)), shares.columns, rotation=30, ha="right")
    axes.set_yticks(range(len(shares)), shares.index)
    axes.set(title=title, xlabel="Selected")


def _power(result: Recovery) -> Iterator[Block]:
    power = result.power
    if not power["measurable"].any():
        yield "This design cannot tell if the first outcome is special. `primacy analyze` says why."
        return
    yield (
        "How often each model's participants would show that the first outcome weighs more than "
        "the second. For a model that gives it no more weight, that is the rate of false findings."
    )
    if (power["measurable"] < 1).any():
        yield "Some experiments had too few unequal openings for the test, and count as misses."
    if power["participants"].nunique() > 1:
        with panels(size=(5, 2.7)) as (figure, (axes,)):
            for name, rows in power.sort_values("participants").groupby("model"):
                errors = [rows["power"] - rows["low"], rows["high"] - rows["power"]]
                axes.errorbar(rows["participants"], rows["power"], errors, fmt="o-", label=name)
            axes.set(xlabel="Participants", ylabel="Power", ylim=(0, 1.03))
            axes.legend()
        yield Plot("power", figure, "The power to find the first outcome special (95% CI).")
    yield table(power.round(3), "Power with its 95% interval, and the test's mean difference.")
