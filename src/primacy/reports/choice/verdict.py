"""The answer to "is the first outcome special?", in words."""

from collections.abc import Iterator

from primacy.choice.analysis import Analysis
from primacy.choice.measures.order.effect import LAST_OUTCOME, FirstOutcomeTest
from primacy.reports.page import Block

METHODS = (
    "Whether the first outcome weighs more than the second was tested on the choices made while an "
    f"option had shown 2 to {LAST_OUTCOME} outcomes, of which the first two differed. A mixed "
    "logit with lapses predicted each choice from values at several rates, the running mean, "
    "the initial values and traces of past choices, all blind to the order of those two outcomes, "
    "and from the option's usual share and payoff in that problem. "
    "Its residuals were regressed on that order within each problem, after taking out what the "
    "model could absorb. The first outcome is special if the cluster-robust 95% interval lies "
    "above zero."
)


def sentences(result: Analysis) -> str:
    """The verdict and its evidence."""
    test = result.first_outcome_test
    if test is None:
        reason = result.unsupported["first_outcome_test"]
        return f"These data cannot tell whether the first outcome is special. {reason}"
    if test.special:
        verdict = "The first outcome is special: it weighs more than the second."
    else:
        verdict = "No evidence that the first outcome is special, or weighs more than the second."
    return f"{verdict} {_evidence(test)}"


def blocks(result: Analysis) -> Iterator[Block]:
    yield sentences(result)
    test = result.first_outcome_test
    if test is None:
        return
    yield (
        "The two orders leave a learner who keeps a plain mean in the same place, and one with a "
        "constant learning rate leans towards the second outcome. "
        f"This rests on {test.high_then_low:,} openings of high then low and "
        f"{test.low_then_high:,} of low then high, from {test.participants:,} "
        f"participant{'s' * (test.participants != 1)} (t = "
        f"{test.difference / test.standard_error:.2f}, df = {test.df:.0f}, two-sided {_p(test.p)})."
    )
    if test.clusters == "blocks":
        yield "The participants are too few to speak for others, so blocks are the clusters."
    if test.shortened:
        yield "The data are large, so the test used each participant's earliest blocks."


def _evidence(test: FirstOutcomeTest) -> str:
    side = "more" if test.difference >= 0 else "less"
    return (
        f"An option was {100 * abs(test.difference):.1f} points {side} likely to be chosen after a "
        "high and then a low outcome than after a low and then a high one (95% CI of the "
        f"difference {100 * test.low:z.1f} to {100 * test.high:z.1f})."
    )


def _p(one_sided: float) -> str:
    """The p-value that goes with the interval."""
    p = 2 * min(one_sided, 1 - one_sided)
    return "p < 0.0001" if p < 1e-4 else f"p = {p:.2g}"
