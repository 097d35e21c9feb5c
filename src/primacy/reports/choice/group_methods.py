"""The methods paragraph of a fit by NUTS, and its priors in words."""

from collections.abc import Iterable
from importlib.metadata import version

import pandas as pd
from scipy.special import ndtri

from primacy.choice.hierarchy.convergence import DIVERGING, PERSONAL_R_HAT, R_HAT
from primacy.choice.hierarchy.design import Design
from primacy.choice.hierarchy.draws import Draws
from primacy.choice.hierarchy.summaries import rounded
from primacy.choice.inference.fitted import Fit


def methods(fits: Iterable[Fit]) -> list[str]:
    """A paragraph on what the models share, and one on each with its design and sampling."""
    sampled = [(each, each.posterior) for each in fits if each.posterior is not None]
    shared = (
        "All participants were fitted at once, as a Bayesian hierarchy. On the scale of its link, "
        "each parameter was normally distributed around its group's value, independently of the "
        "others. Missed and forced trials did not "
        "count towards the likelihood. The posterior was sampled with the no-U-turn sampler, "
        "alternating with Metropolis moves for each participant, in chains that started apart "
        f"(primacy {version('primacy')}, NumPyro {version('numpyro')}, JAX {version('jax')}). "
        f"Convergence required an R-hat of at most {R_HAT} for every group-level quantity and "
        f"{PERSONAL_R_HAT} for every participant, and at most {DIVERGING:.1%} divergent "
        "transitions. Estimates are posterior means with central 95% credible intervals, without a "
        "correction for the number of terms."
    )
    return [shared, *(_paragraph(fitted, draws) for fitted, draws in sampled)]


def coding(design: Design) -> str:
    """What each term counts from."""
    asked = [terms for terms in design.terms.values() if terms.formula]
    baselines = dict.fromkeys(f"{x} for {n}" for terms in asked for n, x in terms.baselines.items())
    centres = [f"{v.name} at {v.mean:.4g}" for v in design.variables.values() if not v.levels]
    crossed = any(len(term) > 1 for terms in asked for term in terms.coding.terms)
    sentences = {
        f"Levels are compared with a baseline: {', '.join(baselines)}.": baselines,
        f"Numbers are centred at their mean over participants ({', '.join(centres)}), and their "
        "effects are per one unit.": centres,
        "A term that is also part of an interaction gives the effect where the other variables "
        "are at their baselines or means.": crossed,
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


def priors_table(draws: Draws) -> pd.DataFrame:
    """Each parameter's link and priors, and what they expect of the median person."""
    rows = []
    for name, prior in draws.priors.items():
        link = draws.links[name]
        low, high = link.value(prior.centre + prior.scale * ndtri([0.025, 0.975]))
        expected = f"{rounded(low)} to {rounded(high)}"
        rows.append((name, link.describe(), draws.describe_prior(name), expected))
    return pd.DataFrame(rows, columns=["parameter", "link", "priors", "median_person_beforehand"])


def sampling(draws: Draws) -> str:
    """The size of the run, and its worst diagnostics."""
    (chains, kept), checks = draws.shape, draws.diagnostics
    return (
        f"{chains} chains kept {kept:,} draws each, after {draws.warmup:,} iterations of warm-up. "
        "Over the group-level quantities, the largest rank-normalised split R-hat was "
        f"{checks['r_hat'].max():.3f}, and the smallest effective sample sizes were "
        f"{checks['ess_bulk'].min():,.0f} (bulk) and {checks['ess_tail'].min():,.0f} (tail). "
        f"{draws.statistics['diverging'].sum():,} of {chains * kept:,} transitions diverged."
    )


def _paragraph(fitted: Fit, draws: Draws) -> str:
    model = f"{fitted.describe()} It was fitted to {len(fitted.estimates):,} participants."
    if not draws.design.terms:
        return model
    links = "; ".join(f"for {name}, {link.describe()}" for name, link in draws.links.items())
    alike: dict[str, list[str]] = {}
    for name in draws.priors:
        alike.setdefault(draws.describe_prior(name), []).append(name)
    priors = "; ".join(f"for {', '.join(names)}: {prior}" for prior, names in alike.items())
    parts = (
        f"{model} The links were: {links}.",
        _design(draws.design),
        _variances(draws),
        f"The priors on those scales, by mean and standard deviation, were, {priors}.",
        "That on effects is for a difference between any two levels, or for one standard deviation "
        "of a number." * bool(draws.design.variables),
        f"With seed {fitted.seed}, {sampling(draws)}",
        "The run did not converge." * (not draws.converged),
    )
    return " ".join(filter(None, parts))


def _variances(draws: Draws) -> str:
    pairs = dict.fromkeys(f"{name} by {variable}" for name, _, variable, _ in draws.level_spreads)
    if not pairs:
        return "Standard deviations across people were the same for everyone."
    return (
        f"Standard deviations across people could differ between groups ({', '.join(pairs)}), and "
        "were otherwise the same for everyone."
    )


def _design(design: Design) -> str:
    if not design.variables:
        return ""
    formulas = [f"{name} ~ {t.formula}" for name, t in design.terms.items() if t.formula]
    within = [name for name, each in design.variables.items() if each.within]
    out = [name for name, terms in design.terms.items() if len(terms.fixed_names) == 1]
    but = f" but {', '.join(out)}" * bool(out)
    sentences = {
        f"The variables were {design.describe()}.": True,
        f"The effects of interest were {'; '.join(formulas)}.": formulas,
        coding(design): formulas,
        "So that a difference in one parameter would not be credited to another, every parameter"
        f"{but} also had the terms of all the formulas "
        f"({', '.join(design.variables)}), made orthogonal to its own.": True,
        f"What changed within participants ({', '.join(within)}) also had a random slope for each "
        "term, with its own standard deviation.": within,
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies and sentence)
