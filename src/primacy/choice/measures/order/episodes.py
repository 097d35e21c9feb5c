"""The openings of blocks, as the arrays that the test of the first outcome reads."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from primacy.choice.measures.offers import clusters, has_offers, on_offer, value_contexts
from primacy.choice.trials import Trials

# Later trials say little about the first two outcomes.
TRIALS_AN_OPTION = 50
# Trials times options. Past this, each participant's later blocks are left out.
MOST_CELLS = 600_000


class Episodes(NamedTuple):
    """Trials with a choice, one episode after another. An episode is one context in one block.

    Attributes:
        units: Each trial's `participant`, `problem`, `block`, `context` and `episode` as numbers,
            its `step` in the episode from 0, its `choice`, and whether that is `scored`.
        offered: Options by trials.
        payoffs: Options by trials, and NaN where a payoff was not seen.
        shortened: Whether episodes were left out to stay within `MOST_CELLS`.
    """

    units: pd.DataFrame
    offered: NDArray[np.bool_]
    payoffs: NDArray[np.float64]
    shortened: bool


def episodes(trials: Trials) -> Episodes:
    """With two stages, rewards follow the second choice, so each state counts as a context."""
    two_stages = bool(trials.second_options)
    labels = trials.second_options if two_stages else trials.options
    choice = trials.second_choice_codes if two_stages else trials.choice_codes
    units = clusters(trials).assign(
        context=trials.state_codes if two_stages else value_contexts(trials),
        choice=choice,
        scored=True if two_stages else trials.scored,
    )[choice >= 0]
    # Where problems bring their own options, one that recurs has a single history.
    keys = ["block", "context"] if has_offers(trials) else ["block", "context", "problem"]
    by_episode = units.groupby(keys, sort=False)
    units = units.assign(episode=by_episode.ngroup(), step=by_episode.cumcount())
    opening = units[units["step"] < TRIALS_AN_OPTION * len(labels)]
    units = _earliest(opening, MOST_CELLS // len(labels))
    units = units.sort_values(["participant", "episode", "step"])
    rows, steps = units.index.to_numpy(), np.arange(len(units))

    payoffs = np.full((len(labels), len(rows)), np.nan)
    offered = np.ones(payoffs.shape, bool)
    if not two_stages:
        offered = on_offer(trials)[:, rows]
        for option, label in enumerate(labels):
            if f"forgone_{label}" in trials.frame:
                payoffs[option] = trials.frame[f"forgone_{label}"].to_numpy()[rows]
    payoffs[units["choice"], steps] = trials.frame["reward"].to_numpy()[rows]
    units["scored"] &= offered.sum(axis=0) > 1
    units["episode"] = pd.factorize(units["episode"])[0]
    return Episodes(units.reset_index(drop=True), offered, payoffs, len(units) < len(opening))


def _earliest(units: pd.DataFrame, most: int) -> pd.DataFrame:
    """Everyone's first episode, then everyone's second, and so on, up to `most` trials."""
    if len(units) <= most:
        return units
    sizes = units.groupby(["participant", "episode"]).size()
    turn = sizes.groupby("participant").cumcount().to_numpy()
    sizes = sizes.iloc[np.argsort(turn, kind="stable")]
    return units[units["episode"].isin(sizes[sizes.cumsum() <= most].index.get_level_values(1))]
