"""The page of fits by NUTS: whether groups and conditions differ, and how far to trust that."""

import math
from collections.abc import Iterator

import pandas as pd

from primacy.choice.fit_set import FitSet
from primacy.choice.hierarchy import summaries
from primacy.choice.hierarchy.design import Design
from primacy.choice.hierarchy.draws import Draws
from primacy.choice.inference.fitted import Fit
from primacy.errors import InputError
from primacy.reports.choice import group_figures, group_methods, predictive
from primacy.reports.choice.group_methods import methods as methods
from primacy.reports.choice.tables import table
from primacy.reports.page import Block, Notice, Page, Plot, Section

_MOST_IN_HEADLINE = 3
_TYPESET = str.maketrans("- ", "\u2212\u00a0")
_LINK = "Effects add up on the scale of each parameter's link, which is stated under Priors."


def page(result: FitSet) -> Page:
    fits, several = list(result.fits.values()), len(result.fits) > 1
    parts = []
    for number, fitted in enumerate(fits, 1):
        name = fitted.model.name
        checks = result.unchecked.get(name)
        if checks is None and result.checks is not None:
            checks = result.checks[result.checks["model"] == name]
        for each in sections(fitted, checks, f"model_{number}_" * several):
            parts.append(Section(f"{name}: {each.title}" if several else each.title, each.blocks))
    parts.append(Section("Methods", [f"The data: {fits[0].trials.describe()}.", *methods(fits)]))
    return Page("Groups and conditions", " ".join(map(headline, fits)), parts)


def headline(fitted: Fit) -> str:
    """The terms whose intervals exclude 0, and how many do not."""
    name = fitted.model.name
    if fitted.doubt:
        return f"{name} has not converged, so there are no findings from it."
    if not _posterior(fitted).design.terms or (effects := fitted.effects).empty:
        return (
            f"{name} was fitted to {len(fitted.estimates):,} participants, with no effects to test."
        )
    clear = effects[(effects["low"] > 0) | (effects["high"] < 0)]
    if clear.empty:
        which = "the effect" if len(effects) == 1 else f"each of the {len(effects)} effects"
        return f"In {name}, the 95% interval of {which} includes 0: there is no clear difference."
    words = pd.Series(list(_in_words(_posterior(fitted).design, effects)))[clear.index]
    found = (words + ": " + _with_interval(clear))[:_MOST_IN_HEADLINE]
    share = f" The 95% interval excludes 0 for {len(clear)} of {len(effects)} effects."
    return f"In {name}, on the scale of the link, {'; '.join(found)}.{share * (len(effects) > 1)}"


def sections(
    fitted: Fit, checks: pd.DataFrame | str | None = None, prefix: str = ""
) -> list[Section]:
    """All but the methods. A fit that has not converged gets only its diagnostics and priors.

    Args:
        checks: Its `predictive_checks`, or why there are none.
        prefix: What the names of its figures start with.
    """
    draws = _posterior(fitted)
    if not draws.design.terms:
        return []
    found: dict[str, list[Block]] = {}
    if draws.converged:
        found["Effects"] = list(_effects(fitted, draws, prefix))
        found["Groups"] = list(_groups(fitted, draws, prefix))
        found["Individuals"] = list(_individuals(fitted, draws, prefix))
        found["Predictive checks"] = _checks(checks, prefix)
    found |= {"Convergence": list(_convergence(fitted, draws)), "Priors": list(_priors(draws))}
    return [Section(title, blocks) for title, blocks in found.items() if blocks]


def _posterior(fitted: Fit) -> Draws:
    if fitted.posterior is None:
        raise InputError("Only fits by the method nuts have a report. For others, use compare.")
    return fitted.posterior


def _in_words(design: Design, effects: pd.DataFrame) -> Iterator[str]:
    sources = [(terms, *each) for terms in design.terms.values() for each in terms.sources]
    for row, (terms, term, levels) in zip(effects.itertuples(), sources, strict=True):
        (name, _), (level, *others), up = term[0], levels, row.estimate > 0
        partners = dict.fromkeys(n for t in terms.coding.terms if name in dict(t) for n, _ in t)
        held = [f"{n} {terms.baselines[n]}" for n in partners if n != name and n in terms.baselines]
        where = f" (at {', '.join(held)})" * bool(held)
        if others:
            yield f"{row.parameter} has a {'positive' if up else 'negative'} term {row.term}"
        elif level is None:
            yield f"{row.parameter} {'rises' if up else 'falls'} with each unit of {name}{where}"
        else:
            than = f"{name} {level} than for {terms.baselines[name]}{where}"
            yield f"{row.parameter} is {'higher' if up else 'lower'} for {than}"


def _with_interval(rows: pd.DataFrame, stem: str = "") -> pd.Series:
    """Each row has the decimals that its interval's width deserves."""
    names = [stem, f"{stem}_low", f"{stem}_high"] if stem else list(summaries.INTERVAL)

    def text(mean: float, low: float, high: float) -> str:
        smallest = min(abs(x) for x in (high - low, 10 * low, 10 * high, 100) if x)
        form = f"z,.{min(1 - math.floor(math.log10(smallest)), 12) if smallest < 10 else 0}f"
        return f"{mean:{form}} ({low:{form}} to {high:{form}})".translate(_TYPESET)

    known = rows[names].dropna()
    return pd.Series([text(*each) for each in known.to_numpy()], known.index, "str")


def _effects(fitted: Fit, draws: Draws, prefix: str) -> Iterator[Block]:
    if (effects := fitted.effects).empty:
        return
    yield f"{_LINK} {group_methods.coding(draws.design)}"
    caption = "Posterior means with 95% intervals. A point is filled where its interval excludes 0."
    yield Plot(f"{prefix}effects", group_figures.effects_figure(draws.design, effects), caption)
    shown = effects[["parameter", "term"]].assign(
        on_the_link=_with_interval(effects),
        probability_positive=effects["probability_positive"].clip(0.001, 0.999).round(3),
        in_own_units=_with_interval(effects, "change"),
    )
    yield table(
        shown,
        "With 95% intervals. The last column is the change for the median person, and depends on "
        "where they stand. Probabilities are shown from 0.001 to 0.999.",
    )
    yield (
        "An interval that includes 0 does not show that there is no effect: see how large an "
        "effect it also includes."
        + f" The {len(effects)} intervals are not corrected for their number."
        * (len(effects) > 1)
    )


def _groups(fitted: Fit, draws: Draws, prefix: str) -> Iterator[Block]:
    design = draws.design
    if count := len(group_figures.panels_of(design)):
        caption = (
            "Small points are participants' posterior means, joined across their conditions. Large "
            "points and curves are the median person, with 95% intervals."
        )
        if count > group_figures.MOST_PANELS:
            caption += f" These are the first {group_figures.MOST_PANELS} of {count} panels."
        yield Plot(f"{prefix}groups", group_figures.groups_figure(draws), caption)
    groups = fitted.groups.assign(of=summaries.group_labels(design), value=_with_interval)
    wide = groups.pivot(index=["of", "participants"], columns="parameter", values="value")
    wide = wide.loc[groups["of"].unique(), list(design.terms)].rename_axis(columns=None)
    yield table(
        wide.reset_index(names=["who", "people"], allow_duplicates=True),
        "The median person's parameters in their own units, with 95% intervals."
        + " Other variables in a parameter's formula are averaged over everyone. Whether intervals "
        "overlap is no test: read the effects." * bool(design.variables),
    )


def _individuals(fitted: Fit, draws: Draws, prefix: str) -> Iterator[Block]:
    caption = (
        "Each participant's posterior mean and 95% interval, over all their conditions. These are "
        "drawn towards their group, so a further test on them would overstate a difference."
    )
    yield Plot(f"{prefix}individuals", group_figures.individuals_figure(draws), caption)
    spreads = fitted.spreads
    levels = zip(spreads["variable"], spreads["level"], strict=True)
    who = [summaries.label({name: x} if isinstance(x, str) else {}) for name, x in levels]
    yield table(
        spreads[["parameter", "term"]].assign(who=who, sd_across_people=_with_interval(spreads)),
        "How far people differ, on the scale of the link, with 95% intervals."
        + " That of everyone is the groups' geometric mean." * bool(draws.level_spreads),
    )


def _checks(checks: pd.DataFrame | str | None, prefix: str) -> list[Block]:
    if isinstance(checks, str):
        return [f"The experiment could not be played again. {checks}"]
    return [] if checks is None else predictive.blocks(checks, prefix)


def _convergence(fitted: Fit, draws: Draws) -> Iterator[Block]:
    yield Notice(fitted.doubt) if fitted.doubt else "The chains have converged."
    yield group_methods.sampling(draws)
    worst = draws.diagnostics.nlargest(3, "r_hat"), draws.diagnostics.nsmallest(3, "ess_bulk")
    shown = pd.concat(worst).drop_duplicates("quantity")
    yield table(
        shown.round({"r_hat": 3, "ess_bulk": 0, "ess_tail": 0}),
        f"The worst of the {len(draws.diagnostics)} group-level quantities in convergence.csv.",
    )


def _priors(draws: Draws) -> Iterator[Block]:
    yield table(
        group_methods.priors_table(draws),
        "Priors are on the scale of the link, by mean and standard deviation. The last column is "
        "where they put the median person with 95% probability. To see whether a finding depends "
        "on them, fit again with other values of --prior.",
    )
