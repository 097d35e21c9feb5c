"""The page of a `Comparison`: the whole workflow, from the audit to the methods paragraph."""

from collections.abc import Iterator

import pandas as pd

from primacy.choice.evaluation.comparison import Comparison
from primacy.reports.choice import analysis, fits, forecast, model_checks
from primacy.reports.choice.tables import table
from primacy.reports.figures import BLUE, panels
from primacy.reports.page import Block, Notice, Page, Plot, Section

_HIERARCHICAL = (
    " The hierarchical fit is empirical Bayes: the probit of each parameter's position in its "
    "range is normal over participants, with a mean and variance found by expectation "
    "maximisation with importance sampling."
)


def page(result: Comparison) -> Page:
    if result.best.posterior is not None:
        return forecast.page(result)
    sections = [
        *analysis.sections(result.analysis, result.simulated_curves),
        Section("Models by likelihood", list(_likelihood(result))),
        Section("Models by behaviour", list(model_checks.behaviour(result))),
        Section("Absolute fit", list(model_checks.absolute_fit(result))),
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
    behaviour = model_checks.methods(result, "each participant's own estimates,")
    return likelihood + behaviour + _HIERARCHICAL * (result.group is not None)


def _headline(result: Comparison) -> str:
    best = result.table.iloc[0]
    return (
        f"{analysis.headline(result.analysis)} Of {len(result.table)} models, {best['model']} has "
        f"the best BIC (protected exceedance probability {best['protected_exceedance']:.2f}). "
        f"{model_checks.headline(result)}"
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


def _estimates(result: Comparison) -> Iterator[Block]:
    best, name = result.best, result.best.model.name
    if best.model.free and result.reliability is not None:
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
