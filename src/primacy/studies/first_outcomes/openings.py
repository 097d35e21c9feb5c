"""The parts of a data set that the study models: some people, and the start of each episode."""

import hashlib
from collections.abc import Sequence

import numpy as np
import pandas as pd

from primacy.choice import Trials
from primacy.choice.measures.offers import value_contexts

TRIALS_AN_OPTION = 10
_PAYOFFS = "^(reward$|payoff_|forgone_)"
_DESIGN = "^(participant$|block$|problem$|choice$|offered_)"


def some_people(trials: Trials, most: int) -> Trials:
    """The first `most` people in the order of the SHA-256 of their names."""
    names = sorted(trials.participants, key=lambda name: hashlib.sha256(name.encode()).digest())
    return trials.select(trials.frame["participant"].isin(names[:most]))


def episodes(trials: Trials, kept: Sequence[str] = ()) -> Trials:
    """The choices, with each context of a block as a block of its own.

    Contexts share no values, so this changes no likelihood, and is quicker to fit. Of the file's
    own columns, only those in `kept` remain.
    """
    chosen = trials.choice_codes >= 0
    frame, context = trials.frame[chosen], value_contexts(trials)[chosen].astype(str)
    names = [*frame.filter(regex=f"{_DESIGN}|{_PAYOFFS}"), *kept]
    frame = frame[list(dict.fromkeys(names))].assign(
        block=frame["block"] + "/" + context, problem=frame.get("problem", context)
    )
    return Trials(frame, options=trials.options)


def openings(trials: Trials, scaled_within: Sequence[str] = (), exponent: float = 1.0) -> Trials:
    """The start of each of the `episodes`: `TRIALS_AN_OPTION` choices for each option.

    Payoffs are raised to `exponent`, keeping their sign, and then span -1 to 1: over the whole
    data set, or within each level of `scaled_within`.
    """
    frame = episodes(trials, scaled_within).frame
    frame = frame[frame["trial"] <= TRIALS_AN_OPTION * len(trials.options)]
    payoffs = frame.filter(regex=_PAYOFFS)
    levels = [frame[name].to_numpy() for name in scaled_within] or [np.zeros(len(frame))]
    scaled = _spanning(payoffs.abs() ** exponent * np.sign(payoffs), levels)
    return Trials(pd.concat([frame.filter(regex=_DESIGN), scaled], axis=1), options=trials.options)


def _spanning(payoffs: pd.DataFrame, levels: list[np.ndarray]) -> pd.DataFrame:
    received = payoffs["reward"].groupby(levels)
    low, high = received.transform("min"), received.transform("max")
    return payoffs.sub((low + high) / 2, axis=0).div(((high - low) / 2).replace(0, 1), axis=0)
