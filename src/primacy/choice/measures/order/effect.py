"""Is the first outcome special? The test of whether it weighs more than the second."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from primacy.choice.measures.offers import DesignError
from primacy.choice.measures.order.episodes import MOST_CELLS, Episodes, episodes
from primacy.choice.measures.order.mixed_logit import Choices, Floats, MixedLogit
from primacy.choice.measures.order.predictors import predictors
from primacy.choice.trials import Trials

# Choices count while the option has shown from two to this many outcomes.
LAST_OUTCOME = 10
LEAST_OF_EACH_ORDER, _LEAST_CLUSTERS = 5, 4.0
# A gamble with fewer openings than this is pooled with the other such gambles of its option.
_OWN_STRATUM = 4


@dataclass(frozen=True, kw_only=True)
class FirstOutcomeTest:
    """Whether an option's first outcome weighs more than its second on the choices after both.

    Attributes:
        special: Whether the interval lies above zero. False means no evidence, and not no effect.
        difference: How much likelier the option is to be chosen after a high and then a low
            outcome than after a low and then a high one, with the rest of the history held equal.
            A plain mean gives 0, and a constant learning rate less. `ric` gives more only at
            learning rates below one half.
        standard_error, low, high, df, p: Its clustered error and 95% interval, and the one-sided
            p-value. `special` is p < 0.025.
        high_then_low, low_then_high: How many openings of each kind it rests on.
        participants: How many had such an opening.
        clusters: "participants"; or "blocks" where they are too few, so that the result speaks
            of these participants alone.
        shortened: Whether the data were so large that later blocks were left out.
    """

    special: bool
    difference: float
    standard_error: float
    low: float
    high: float
    df: float
    p: float
    high_then_low: int
    low_then_high: int
    participants: int
    clusters: str
    shortened: bool


def first_outcome_test(trials: Trials) -> FirstOutcomeTest:
    """Compare choices after two unequal first outcomes of an option, by which of them came first.

    A bad start also keeps a learner away from the option, which builds habits and teaches the
    alternatives. So the test allows for all that is blind to the order of the two:

    1. It takes the free choices made while such an option had shown 2 to 10 outcomes.
    2. A mixed logit with lapses predicts every choice from the running mean, values and initial
       values at four learning rates, four traces of past choices, whether an option is untried or
       has varied, and its usual share and payoff in that problem. Each participant has their own
       weights.
    3. What is left is regressed on the order, within each problem, after taking out what the
       weights could absorb.

    It needs five openings of each order. It needs no problem column, and allows drifting payoffs.
    With two stages, it tests the second. It reads 50 trials for each option of a block, and past
    600,000 trials times options, each participant's earliest blocks.

    >>> from primacy.choice import Bandit, simulate
    >>> problem = pd.DataFrame({"high": [10], "p_high": 0.5, "low": 0, "medium": 5})
    >>> bandit = Bandit.from_problems(problem, participants=60, trials=30)
    >>> truth = {"learning_rate": 0.1, "inverse_temperature": 1, "exploration": 0.1}
    >>> first_outcome_test(simulate("ric", bandit, truth)).special
    True
    """
    played = episodes(trials)
    try:
        return _test(played)
    except DesignError as error:
        if not played.shortened:
            raise
        raise DesignError(
            f"The test reads at most {MOST_CELLS:,} trials times options, which here is only "
            f"{played.units['block'].nunique():,} blocks. Keep the first trials of each block "
            "with --where."
        ) from error


def _test(played: Episodes) -> FirstOutcomeTest:
    if len(played.payoffs) < 2 or np.isnan(played.payoffs).all():
        raise _too_few(0, 0)
    before, scored = predictors(played), played.units["scored"].to_numpy()
    units, offered = played.units[scored], played.offered[:, scored]
    order = (before.order * (before.seen <= LAST_OUTCOME))[:, scored] * offered
    openings, regressor = _within_gambles(order, units)
    high_first, low_first = (int((openings["order"] == sign).sum()) for sign in (1, -1))
    if min(high_first, low_first) < LEAST_OF_EACH_ORDER:
        raise _too_few(high_first, low_first)

    participant, choice = pd.factorize(units["participant"])[0], units["choice"].to_numpy()
    null = MixedLogit.fit(Choices.of(before.blind[:, scored], offered, choice, participant))
    probabilities, residuals, remainder = null.residuals_and_remainder(regressor)
    # What one option gains, the others on offer lose in equal shares.
    rivals = offered.sum(axis=0) - 1
    shift = offered * (regressor - (regressor.sum(axis=0) - regressor) / rivals) / 2
    remainder -= (probabilities * remainder).sum(axis=0)
    terms = pd.DataFrame(
        {
            "score": (remainder * residuals).sum(axis=0),
            "slope": (remainder * shift).sum(axis=0),
            "variance": (remainder**2 * probabilities).sum(axis=0),
        }
    )
    kind, difference, error, df = _clustered(terms, units)
    margin = stdtrit(df, 0.975) * error
    return FirstOutcomeTest(
        special=bool(difference > margin),
        difference=difference,
        standard_error=error,
        low=float(max(difference - margin, -1.0)),
        high=float(min(difference + margin, 1.0)),
        df=df,
        p=float(stdtr(df, -difference / error)),
        high_then_low=high_first,
        low_then_high=low_first,
        participants=openings["participant"].nunique(),
        clusters=kind,
        shortened=played.shortened,
    )


def _within_gambles(order: Floats, units: pd.DataFrame) -> tuple[pd.DataFrame, Floats]:
    """The openings of the gambles that had both orders, and the order less its gamble's mean.

    Where everyone gets an option's payoffs in one order, it cannot be told from the option.
    """
    option, row = np.nonzero(order)
    cells = units.iloc[row].assign(option=option, order=order[option, row], row=row)
    gamble = cells.groupby(["option", "problem", "context"])
    own = gamble["episode"].transform("nunique") >= _OWN_STRATUM
    strata = [cells["option"].to_numpy(), np.where(own, gamble.ngroup(), -1)]
    centred = (cells["order"] - cells.groupby(strata)["order"].transform("mean")).to_numpy()
    regressor = np.zeros_like(order)
    regressor[option, row] = centred
    return cells[centred != 0].drop_duplicates(["option", "episode"]), regressor


def _clustered(terms: pd.DataFrame, units: pd.DataFrame) -> tuple[str, float, float, float]:
    """The kind of cluster, the estimate, its standard error, and the degrees of freedom."""
    for kind, column in (("participants", "participant"), ("blocks", "block")):
        score, slope, variance = terms.groupby(units[column].to_numpy()).sum().to_numpy().T
        effective = variance.sum() ** 2 / (variance**2).sum()
        if effective >= _LEAST_CLUSTERS and slope.sum() > 0:
            difference = score.sum() / slope.sum()
            squares = ((score - difference * slope) ** 2).sum() * effective / (effective - 1)
            error = np.sqrt(max(squares, variance.sum())) / slope.sum()
            return kind, float(difference), float(error), float(effective - 1)
    raise DesignError(
        "Nearly all that the data say about the order of the first two outcomes comes from fewer "
        f"than {_LEAST_CLUSTERS:.0f} blocks. This needs more participants or more blocks."
    )


def _too_few(high_first: int, low_first: int) -> DesignError:
    return DesignError(
        f"This needs options that opened with a high and then a low outcome at least "
        f"{LEAST_OF_EACH_ORDER} times, and as often the other way round, with free choices after "
        f"them. The data have {high_first} and {low_first}."
    )
