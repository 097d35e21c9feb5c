"""What a design offers: its risky options, problems, contexts and clusters."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from primacy.choice.trials import Trials
from primacy.errors import InputError

LAST_CURVE_TRIAL = 2000


class DesignError(InputError):
    """The design cannot support a measure. The message says why."""


def risky_options(trials: Trials) -> tuple[str, ...]:
    """`trials.risky`, or else the options whose payoff varies within a block, problem and context.

    A few faulty rows do not make a sure option risky: it must vary in at least a quarter as
    many blocks as the option that varies in most.
    """
    if trials.second_options:
        raise DesignError("Rewards follow the second choice, so no first option has a payoff.")
    if trials.risky is not None:
        return (trials.risky,)
    keys = [trials.choice_codes, trials.block_codes, problem_codes(trials), trials.context_codes]
    payoffs = trials.frame["reward"].groupby(keys)
    blocks = (payoffs.max() > payoffs.min()).groupby(level=0).sum()
    if not blocks.any():
        raise DesignError("No option's payoff varies within a block. If one is risky, use --risky.")
    return tuple(trials.options[code] for code in blocks.index[4 * blocks >= blocks.max()])


def risky_against_safe(trials: Trials) -> str:
    """The risky option of a design that sets it against one other."""
    if len(trials.options) != 2:
        raise DesignError(f"This needs two options, and the data have {len(trials.options)}.")
    risky, *others = risky_options(trials)
    if others:
        raise DesignError("Both options' payoffs vary. If one is the risky one, use --risky.")
    return risky


def problem_codes(trials: Trials) -> NDArray[np.intp]:
    """Each row's problem, counted from 0 in the order of the labels."""
    if "problem" not in trials.frame:
        return np.zeros(len(trials), dtype=np.intp)
    return pd.factorize(trials.frame["problem"], sort=True)[0]


def value_contexts(trials: Trials) -> NDArray[np.intp]:
    """Each row's context; or 0 where contexts only name sets of options, which a test may mix."""
    if trials.contexts and has_offers(trials):
        taught = pd.DataFrame((on_offer(trials) & trials.frame["reward"].notna().to_numpy()).T)
        by_context = taught.groupby([trials.block_codes, trials.context_codes]).any()
        if by_context.groupby(level=0).sum().max(axis=None) <= 1:
            return np.zeros(len(trials), dtype=np.intp)
    return trials.context_codes


def has_offers(trials: Trials) -> bool:
    """Whether the table says which options were on offer."""
    return any(f"offered_{label}" in trials.frame for label in trials.options)


def free_choices(trials: Trials) -> NDArray[np.bool_]:
    """The rows on which a choice was made, was not forced, and had an alternative."""
    if has_offers(trials):
        return trials.scored & (on_offer(trials).sum(axis=0) > 1)
    return trials.scored & (len(trials.options) > 1)


def on_offer(trials: Trials) -> NDArray[np.bool_]:
    """Options by rows."""
    always = np.ones(len(trials), dtype=bool)
    return np.array([trials.frame.get(f"offered_{label}", always) for label in trials.options])


def clusters(trials: Trials) -> pd.DataFrame:
    """Each row's participant, problem and block as numbers, indexed by position."""
    people = pd.factorize(trials.frame["participant"], sort=True)[0]
    return pd.DataFrame(
        {"participant": people, "problem": problem_codes(trials), "block": trials.block_codes}
    )
