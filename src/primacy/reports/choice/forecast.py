"""The page of a `Comparison` by NUTS: prediction of later choices, and the best model's effects."""

from collections.abc import Iterator

import pandas as pd

from primacy.choice.evaluation.comparison import Comparison
from primacy.choice.evaluation.forecasting import rivals_of_best
from primacy.reports.choice import analysis, groups, model_checks
from primacy.reports.choice.tables import table
from primacy.reports.figures import BLUE, GREY, panels
from primacy.reports.page import Block, Notice, Page, Plot, Section, with_interval

_GAP = ["delta_held_out", "delta_held_out_low", "delta_held_out_high"]


def page(result: Comparison) -> Page:
    best, checks = result.best, result.task.doubt or result.checks
    parts: dict[str, list[Block]] = {"Warnings": [*map(Notice, result.warnings)]}
    parts["Models by prediction"] = list(_prediction(result))
    parts["Effects in each model"] = list(_effects(result))
    parts |= {f"{best.model.name}: {s.title}": [*s.blocks] for s in groups.sections(best, checks)}
    if result.table["converged"].any():
        parts["Models by behaviour"] = list(model_checks.behaviour(result))
        parts["Absolute fit"] = list(model_checks.absolute_fit(result))
    methods = [*groups.methods(list(result.fits.values())), _methods(result)]
    sections = [
        *(Section(title, blocks) for title, blocks in parts.items() if blocks),
        *analysis.sections(result.analysis, result.simulated_curves),
        Section("Methods", [analysis.methods(result.analysis), *methods]),
    ]
    return Page("Models of choice, groups and conditions", _headline(result), sections)


def _headline(result: Comparison) -> str:
    best, count = result.best, result.table["converged"].sum()
    if not result.ranked:
        return f"Only {count} of {len(result.table)} models converged, so there is no comparison."
    rivals = " or ".join(rivals_of_best(result.table))
    which = "models" if count == len(result.table) else "models that converged"
    margin = f"but not clearly better than {rivals}" if rivals else "by a clear margin"
    return (
        f"Of the {count} {which}, {best.model.name} predicts held-out choices best, {margin}. "
        f"{model_checks.headline(result)} {groups.headline(best)}"
    )


def _prediction(result: Comparison) -> Iterator[Block]:
    if not result.ranked:
        return
    models = result.table[result.table["converged"]]
    choices = result.scores["held_out_trials"].sum() // len(result.fits)
    yield (
        f"Each model was fitted again without the last 1/{result.folds} of each participant's "
        f"choices in each condition. It then predicted those {choices:,} choices, one step ahead."
    )
    with panels(size=(5.5, 0.9 + 0.3 * len(models))) as (figure, (axes,)):
        gap, low, high = models[_GAP].to_numpy().T
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.errorbar(gap, models["model"], xerr=[gap - low, high - gap], fmt="o", color=BLUE)
        axes.set(xlabel="Held-out loss above the best", ylim=(len(models) - 0.5, -0.5))
    caption = "Sums over participants, with 95% intervals of the paired difference."
    yield Plot("model_comparison", figure, caption)
    shown = models[["model", "free_parameters", "held_out"]].assign(
        above_the_best=with_interval(models, ".1f", *_GAP),
        standard_error=models["delta_held_out_standard_error"],
        best_for=models["best_held_out_for"],
    )
    shown.loc[shown.index[0], ["above_the_best", "standard_error"]] = None
    yield table(
        shown.round(1),
        f"Minus the log probability of the held-out choices of {models['participants'].iloc[0]:,} "
        "participants, so lower is better; and for how many of them each model is the best.",
    )


def _effects(result: Comparison) -> Iterator[Block]:
    fits = [result.fits[name] for name in result.table["model"]]
    tables = [each.effects for each in fits if not each.doubt and len(each.effects)]
    if tables:
        effects = pd.concat(tables, ignore_index=True)
        found = with_interval(effects, ".3g", "estimate", "low", "high")
        yield table(
            effects[["model", "parameter", "term"]].assign(on_the_link=found),
            "With 95% intervals. An effect that only a poor model shows may stand for what that "
            "model lacks.",
        )


def _methods(result: Comparison) -> str:
    return (
        "To compare the models, each was sampled again without the last "
        f"1/{result.folds} of each participant's choices in each condition. Each of those choices "
        "was scored by the log of its posterior mean probability, given all that the participant "
        "had seen and done before it. Differences between models were summed over participants, "
        "with standard errors and t intervals from their spread across participants. A model was "
        "ranked only if both of its runs converged."
    ) + model_checks.methods(result, "a new posterior draw each time, and each participant's own")
