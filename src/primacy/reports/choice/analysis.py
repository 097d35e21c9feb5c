"""The page of an `Analysis`: the audit, then each measure or the reason for its absence."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from primacy.choice.analysis import Analysis
from primacy.choice.auditing import Audit, listing
from primacy.choice.measures.contrast import Contrast
from primacy.choice.measures.first_outcome import PERMUTATIONS
from primacy.choice.measures.intervals import ENOUGH_PROBLEMS
from primacy.choice.measures.rarity import RARE
from primacy.reports.choice import learning, measures, verdict
from primacy.reports.choice.tables import table
from primacy.reports.figures import panels
from primacy.reports.page import Block, Notice, Page, Plot, Section

_EVENTS = {
    "risky_by_trial_2": "First risky choice by trial 2",
    "safe_after_high": "Safe on trial 2, after a high outcome",
    "safe_after_low": "Safe on trial 2, after a low outcome",
}


def page(result: Analysis) -> Page:
    closing = Section("Methods", [methods(result)])
    return Page("Outcome primacy", headline(result), [*sections(result), closing])


def sections(result: Analysis, models: pd.DataFrame | None = None) -> list[Section]:
    """The audit and the measures, for this page and for others that begin with them.

    Where a risky option stands against a safe one, first outcomes lead. Elsewhere the task's own
    plots do, and measures that need a risky option go unmentioned. `models` has the mean learning
    curves of simulated models.
    """
    curves = result.learning_curves
    course = [Section("Learning", [] if curves is None else list(learning.plots(curves, models)))]
    first = [
        Section("Is the first outcome special?", list(verdict.blocks(result))),
        Section("Choices after the first outcome", list(_primacy(result))),
        Section("Later outcomes", list(_influence(result))),
    ]
    rest = [
        Section("Exploration and choice", list(_openings(result))),
        Section("Rare events", list(_rare_events(result))),
    ]
    ordered = first + course + rest if _has_risky(result) else course + first + rest
    return [audit_section(result.audit), *(each for each in ordered if each.blocks)]


def headline(result: Analysis) -> str:
    """Whether the first outcome is special, and then the paper's description."""
    effect = result.outcome_primacy
    if effect is None:
        return verdict.sentences(result)
    return (
        f"{verdict.sentences(result)} {_option(result).capitalize()} took {effect.after_high:.1%} "
        f"of later choices when its first outcome was high (A_H = {effect.after_high:.4f}), and "
        f"{effect.after_low:.1%} when it was low (A_L = {effect.after_low:.4f}). Learners who "
        "weigh all outcomes equally show such a gap too."
    )


def audit_section(audit: Audit) -> Section:
    blocks: list[Block] = [f"Read from {listing(audit.files)}."] if audit.files else []
    blocks += [table(pd.DataFrame([audit.counts]), "Trials are the rows that have a choice.")]
    blocks += [*map(Notice, audit.warnings), *audit.notices]
    if len(audit.columns):
        blocks.append(table(audit.columns, "The columns that were used."))
    caption = "The options: how many different payoffs each gave, and their scale."
    return Section("The data", [*blocks, table(audit.options, caption)])


def methods(result: Analysis) -> str:
    """A paragraph that states the definitions and settings."""
    return (
        f"{verdict.METHODS} "
        "Outcome primacy was described as in Shteingart, Neiman and Loewenstein (2013). A block's "
        f"rate is the share of choices that went to {_option(result)} after it was first chosen, "
        "leaving out missed and forced trials and those on which it was not offered. An outcome "
        "counts as high if it exceeds the option's mean payoff in that problem. Rates were "
        "averaged within each problem and first outcome, and then over the problems that had both "
        "outcomes. Intervals are 95% and cluster-robust: over participants, and also over problems "
        f"where there are at least {ENOUGH_PROBLEMS}. The permutation test is two-sided, and "
        f"shuffled first outcomes within problems {PERMUTATIONS:,} times (seed {result.seed})."
    )


def _primacy(result: Analysis) -> Iterator[Block]:
    effect = result.outcome_primacy
    if effect is None:
        yield _why_not(result, "outcome_primacy", "Outcome primacy")
    else:
        problems = "one problem" if effect.problems == 1 else f"{effect.problems:,} problems"
        yield (
            f"After a high first outcome, {_option(result)} ({listing(result.risky, 20)}) took "
            f"{100 * effect.difference:.1f} points more of the later choices than after a low one "
            f"({_points(effect.low, effect.high)}; permutation p = {result.permutation_p:.2g}), "
            f"in {effect.blocks:,} blocks of {problems}. {_paper_test(effect)} These tests show "
            "that the first outcome matters, as any outcome does, and not that it is special."
        )
        yield from map(Notice, result.warnings)
        with panels(1, 2, sharey=True, width_ratios=[1, 2.4]) as (figure, (left, right)):
            measures.draw_primacy(left, effect, _has_risky(result))
            if result.primacy_curve is not None:
                measures.draw_primacy_curve(right, result.primacy_curve)
            right.set_ylabel("")
        caption = (
            f"Choices of {_option(result)} after its first outcome, in all and by trial, ± 1 SE."
        )
        yield Plot("outcome_primacy", figure, caption)
    if result.primacy_by_condition is not None:
        if effect is None and result.primacy_by_condition["unsupported"].notna().all():
            return  # The table would only repeat the reason.
        shown = ["level", "after_low", "after_high", "difference", "low", "high"]
        levels = result.primacy_by_condition[[*shown, "problems", "blocks", "unsupported"]]
        yield table(levels.dropna(axis=1, how="all"), "Outcome primacy in each condition (95% CI).")
    elif effect is not None and "condition" in set(result.audit.columns["role"]):
        yield _why_not(result, "primacy_by_condition", "Outcome primacy by condition")


def _influence(result: Analysis) -> Iterator[Block]:
    curve = result.influence_curve
    if curve is None:
        return
    yield (
        "Any outcome sways the choices after it. This curve falls for a learner who keeps a plain "
        "mean too: an early outcome is a larger share of what is known, and a bad start stops "
        "the sampling."
    )
    with panels(size=(5, 2.7)) as (figure, (axes,)):
        measures.draw_influence(axes, curve)
    caption = (
        "The same contrast for each outcome of the option, in the blocks that got so far (95% CI)."
    )
    yield Plot("influence_curve", figure, caption)


def _openings(result: Analysis) -> Iterator[Block]:
    if result.alternation is None:
        yield from _why_not_if_risky(result, "alternation", "Switching")
    else:
        with panels(size=(5, 2.7)) as (figure, (axes,)):
            measures.draw_alternation(axes, result.alternation)
        yield Plot("alternation", figure, "Choices that differ from the one before (95% CI).")
    if result.opening_counts is None:
        yield from _why_not_if_risky(result, "opening_counts", "The opening of a block")
    else:
        counts = result.opening_counts.rename(index=_EVENTS).drop(columns="standard_error")
        yield table(
            counts.reset_index(), "Blocks, with 95% CIs and exact binomial tests against chance."
        )
    if result.choice_rule is None:
        yield from _why_not_if_risky(result, "choice_rule", "The choice rule")
    else:
        with panels(size=(5, 2.7)) as (figure, (axes,)):
            measures.draw_choice_rule(axes, result.choice_rule)
        caption = "The third choice, in blocks that began by trying both options, ± 1 SE."
        yield Plot("choice_rule", figure, caption)


def _rare_events(result: Analysis) -> Iterator[Block]:
    rare = result.rare_events
    if rare is None:
        yield from _why_not_if_risky(result, "rare_events", "The weight of rare events")
        return
    yield (
        f"The risky option took {rare.rate_common:.1%} of choices where its high payoff was common "
        f"(chance above {1 - RARE}) and {rare.rate_rare:.1%} where it was rare (below {RARE}): a "
        f"gap of {100 * rare.difference:.1f} points ({_points(rare.low, rare.high)}). First "
        f"outcomes alone predict {100 * (rare.predicted_common - rare.predicted_rare):.1f} points."
    )
    with panels(1, 3, size=(3, 2.7)) as (figure, axes):
        measures.draw_rare_events(axes[0], rare)
        measures.draw_rare_event_cells(axes[1], rare)
        measures.draw_rare_event_curve(axes[2], rare.curve)
    caption = "By kind of problem and by first outcome (± 1 SE), and the gap by trial (95% CI)."
    yield Plot("rare_events", figure, caption)
    if len(rare.anova):
        yield table(rare.anova.reset_index(), "Type III ANOVA over the cells of the middle panel.")


def _has_risky(result: Analysis) -> bool:
    """Whether some options are risky and others are not."""
    return 0 < len(result.risky) < len(result.audit.options)


def _option(result: Analysis) -> str:
    return "a risky option" if _has_risky(result) else "an option"


def _paper_test(effect: Contrast) -> str:
    if effect.problems < ENOUGH_PROBLEMS or np.isnan(effect.t):
        return "There are too few problems for a t-test over them, or to speak of other problems."
    return (
        f"The unpaired t-test over cells, which ignores that participants recur, gives "
        f"t({effect.df}) = {effect.t:.2f}, p = {effect.p:.2g} "
        f"({_points(effect.t_low, effect.t_high)}), and Hedges' g = {effect.hedges_g:.2f}."
    )


def _points(low: float, high: float) -> str:
    if np.isnan(low):
        return "too little to go on for an interval"
    return f"95% CI {100 * low:.1f} to {100 * high:.1f}"


def _why_not(result: Analysis, measure: str, title: str) -> str:
    return f"{title} is not measured. {result.unsupported[measure]}"


def _why_not_if_risky(result: Analysis, measure: str, title: str) -> list[str]:
    return [_why_not(result, measure, title)] if _has_risky(result) else []
