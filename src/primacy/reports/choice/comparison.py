"""The page of a `Comparison`: the whole workflow, from the audit to the methods paragraph."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from primacy.choice.evaluation.comparison import Comparison
from primacy.choice.evaluation.signatures import MEASURES
from primacy.reports.choice import analysis, fits
from primacy.reports.choice.tables import table
from primacy.reports.figures import BLUE, COLOURS, GREY, VERMILION, panels
from primacy.reports.page import Block, Notice, Page, Plot, Section

_HIERARCHICAL = (
    " The hierarchical fit is empirical Bayes: the probit of each parameter's position in its "
    "range is normal over participants, with a mean and variance found by expectation "
    "maximisation with importance sampling."
)


def page(result: Comparison) -> Page:
    sections = [
        *analysis.sections(result.analysis, result.simulated_curves),
        Section("Models by likelihood", list(_likelihood(result))),
        Section("Models by behaviour", list(_behaviour(result))),
        Section("Absolute fit", list(_absolute_fit(result))),
        Section("Estimates", list(_estimates(result))),
        Section("Methods", [analysis.methods(result.analysis), methods(result)]),
    ]
    warnings = [Section("Warnings", [*map(Notice, result.warnings)])] if result.warnings else []
    return Page("Outcome primacy and models of choice", _headline(result), warnings + sections)


def methods(result: Comparison) -> str:
    """A paragraph that states the models and every setting."""
    units = " or ".join(result.scores["held_out_unit"].unique())
    likelihood = (
        f"{fits.methods(result.fits.values())} For held-out likelihood, each participant's {units} "
        f"were dealt to {result.folds} folds, condition by condition. Each fold was predicted from "
        f"a new fit to the others ({(result.best.starts + 1) // 2} descents): the posterior mode "
        "under a weak prior, mixed with chance at a weight of 1/(n + 1) after n choices. "
        "Random-effects selection used variational Bayes with a flat Dirichlet prior, and −BIC/2 "
        "as the log evidence."
    )
    behaviour = (
        f" Each fitted model then played the whole experiment {result.simulations} times, with "
        "each participant's own estimates, blocks, offers and missed trials. "
        f"{result.payoff_description} A model fails a measure if its mean differs from the "
        "people's at p < .05, by a t-test that counts the people's clustered error and the "
        "simulations' own, with Holm's correction for the number of measures."
    )
    return (
        likelihood
        + behaviour * bool(result.simulations)
        + _HIERARCHICAL * (result.group is not None)
    )


def _headline(result: Comparison) -> str:
    best = result.table.iloc[0]
    passes = result.behaviour.loc[result.behaviour["model"] == best["model"], "passes"]
    behaviour = (
        f"Playing freely, it is consistent with the people on {passes.sum()} of {len(passes)} "
        "behavioural measures."
    )
    return (
        f"{analysis.headline(result.analysis)} Of {len(result.table)} models, {best['model']} has "
        f"the best BIC (protected exceedance probability {best['protected_exceedance']:.2f}). "
        f"{behaviour if len(passes) else 'Its behaviour could not be checked.'}"
    )


def _likelihood(result: Comparison) -> Iterator[Block]:
    models = result.table
    with panels(1, 3, size=(3, 0.9 + 0.28 * len(models)), sharey=True) as (figure, axes):
        for each, name, label in (
            (axes[0], "delta_bic", "BIC above the best"),
            (axes[1], "delta_held_out", "Held-out loss above the best"),
        ):
            each.barh(
                models["model"],
                models[name],
                xerr=models[f"{name}_standard_error"].fillna(0),
                color=BLUE,
            )
            each.set_xlabel(label)
            each.locator_params("x", nbins=4)
        axes[2].barh(models["model"], models["frequency"], color=BLUE)
        axes[2].set(xlabel="Expected share of people", xlim=(0, 1))
        axes[0].invert_yaxis()
    yield Plot(
        "model_comparison", figure, "Sums over participants, ± 1 SE of the paired difference."
    )
    sums = ["model", "free_parameters", "negative_log_likelihood", "aic", "bic", "held_out"]
    caption = f"Sums over {models['participants'].iloc[0]:,} participants. Lower is better."
    yield table(models[sums].round(), caption)
    selection = ["model", "best_for", "best_held_out_for", "frequency", "protected_exceedance"]
    yield table(
        models[selection].round(3),
        "For how many people each model has the best BIC and the best held-out likelihood, and "
        "random-effects selection. All "
        f"models are equally frequent with probability {result.omnibus_risk:.2g}.",
    )


def _behaviour(result: Comparison) -> Iterator[Block]:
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


def _absolute_fit(result: Comparison) -> Iterator[Block]:
    best = result.table.iloc[0]
    yield (
        f"{best['model']} gives the choices a probability of {best['likelihood_per_trial']:.3f} "
        f"(their geometric mean), against {result.chance:.3f} by chance."
    )
    with panels(1, 2, size=(4, 2.9), width_ratios=[1, 1.5]) as (figure, (left, right)):
        left.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
        right.axhline(0, color=GREY, linewidth=0.8)
        for name, colour, marker in zip(result.table["model"], COLOURS, "os^D", strict=False):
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


def _estimates(result: Comparison) -> Iterator[Block]:
    best, name = result.best, result.best.model.name
    if best.model.free:
        yield Plot("estimates", fits.estimates_figure(best), f"The estimates of {name}.")
        caption = f"Split-half reliability of {name}, with its 95% interval."
        caption += " Where it is low, do not compare individuals."
        if result.reliability["within_conditions"].notna().any():
            caption += " Where a correlation is higher within conditions, fit those apart."
        shown = result.reliability.drop(columns="model").dropna(axis=1, how="all")
        yield table(shown.round(2), caption)
    if result.group is not None and len(result.group):
        caption = (
            f"A hierarchical fit of {name}: the group's median, and the range of 95% of people."
        )
        yield table(result.group[["parameter", "median", "low", "high"]], caption)
    if not any(each.model.free for each in result.fits.values()):
        return
    summaries = pd.concat(each.summary() for each in result.fits.values() if each.model.free)
    yield table(
        summaries.round({"share_on_bounds": 2, "share_unidentified": 2}),
        "Each parameter's bounds and maximum-likelihood estimates, and the shares of people for "
        "whom it lies on a bound or along a flat direction.",
    )
    rows = pd.concat(each.table for each in result.fits.values() if each.model.free)
    search = rows.assign(failed=rows["failure"] != "").groupby("model", sort=False, as_index=False)
    yield table(
        search.agg(
            failed=("failed", "sum"),
            converged=("converged", "sum"),
            median_starts_agreeing=("starts_agreeing", "median"),
            found_by_one_start_or_none=("starts_agreeing", lambda counts: (counts < 2).sum()),
        ),
        f"The search, in participants. Of {best.starts} starts, those agree that ended within 0.05 "
        "of the best. Where few do, the likelihood is rugged, and finer screens found the best.",
    )
