"""The behavioural measures by which models are judged, as far as a design supports them."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd

from primacy.choice.measures.first_outcome import primacy_effect
from primacy.choice.measures.intervals import Estimate, mean_over
from primacy.choice.measures.offers import (
    DesignError,
    clusters,
    free_choices,
    on_offer,
    risky_against_safe,
)
from primacy.choice.measures.rarity import KINDS, common_minus_rare, rare_events
from primacy.choice.models.structure import common_states
from primacy.choice.trials import Trials

MEASURES = {
    "outcome_primacy": "outcome primacy (A_H − A_L)",
    "rare_events": "the underweighting of rare events",
    "first_switch": "switching on the second trial",
    "switch_rate": "the overall switch rate",
    "risky_rate": "the share of risky choices",
    "accuracy": "the share of better choices",
    "reward_effect": "the effect of a reward on staying",
    "transition_effect": "the reward × transition effect",
    "mean_reward": "the mean reward",
}

Measure = Callable[[Trials], Estimate]


def measures_for(people: Trials) -> Iterator[tuple[str, Measure]]:
    """Which option is risky, and which problems have rare events, is settled on the people.

    A measure raises `DesignError` for trials on which it cannot be taken.
    """
    yield "outcome_primacy", primacy_effect
    with suppress(DesignError):
        kinds = rare_events(people).problems.set_index("problem")["kind"]
        yield "rare_events", partial(_rare_event_gap, risky_against_safe(people), kinds)
    yield "first_switch", partial(_switching, 2)
    yield "switch_rate", partial(_switching, np.inf)
    with suppress(DesignError):
        yield "risky_rate", partial(_share_of, risky_against_safe(people))
    yield "accuracy", _accuracy
    if people.states:
        yield "reward_effect", partial(_staying, False)
        yield "transition_effect", partial(_staying, True)
    yield "mean_reward", _mean_reward


def previous_rows(trials: Trials) -> np.ndarray:
    """For each row, the one before it in its block and context, or -1."""
    by_context = pd.Series(np.arange(len(trials))).groupby(
        [trials.block_codes, trials.context_codes]
    )
    return by_context.shift(fill_value=-1).to_numpy()


def _could_stay(trials: Trials, before: np.ndarray) -> np.ndarray:
    previous = trials.choice_codes[before]
    return (before >= 0) & (previous >= 0) & on_offer(trials)[previous, np.arange(len(trials))]


def _switching(last_trial: float, trials: Trials) -> Estimate:
    choice, before = trials.choice_codes, previous_rows(trials)
    early = trials.frame["trial"].to_numpy() <= last_trial
    return _mean(trials, choice != choice[before], _could_stay(trials, before) & early)


def _staying(by_transition: bool, trials: Trials) -> Estimate:
    """The rate of staying after a reward above the participant's mean, less that after others.

    `by_transition` turns the rewards around after a rare transition (Daw et al. 2011).
    """
    choice, before, reward = trials.choice_codes, previous_rows(trials), trials.frame["reward"]
    good = (reward > reward.groupby(trials.frame["participant"].array).transform("mean")).to_numpy()
    if by_transition:
        good = good == (common_states(trials)[np.arange(len(choice)), choice] == trials.state_codes)
    counted = _could_stay(trials, before) & reward.notna().to_numpy()[before]
    stay, good = choice == choice[before], good[before]
    return _mean(trials, stay, counted & good) - _mean(trials, stay, counted & ~good)


def _share_of(label: str, trials: Trials) -> Estimate:
    return _mean(trials, trials.choice_codes == trials.options.index(label), True)


def _accuracy(trials: Trials) -> Estimate:
    if "better" not in trials.frame:
        raise DesignError("No column names the better option.")
    better = trials.frame["better"]
    return _mean(trials, (trials.frame["choice"] == better).to_numpy(), better.notna().to_numpy())


def _mean_reward(trials: Trials) -> Estimate:
    reward = trials.frame["reward"].to_numpy()
    return _mean(trials, reward, ~np.isnan(reward))


def _rare_event_gap(risky: str, kinds: pd.Series, trials: Trials) -> Estimate:
    chosen = trials.choice_codes == trials.options.index(risky)
    kind = trials.frame["problem"].map(kinds).to_numpy()
    blocks = (_block_means(trials, chosen, kind == each) for each in KINDS)
    return common_minus_rare(*(each.rename(columns={"value": "rate"}) for each in blocks))


def _mean(trials: Trials, values: np.ndarray, counted: np.ndarray | bool) -> Estimate:
    blocks = _block_means(trials, values, counted)
    return mean_over(blocks, blocks["value"])


def _block_means(trials: Trials, values: np.ndarray, counted: np.ndarray | bool) -> pd.DataFrame:
    """Each block's mean `value` over the free choices that count, with its clusters."""
    rows = clusters(trials).assign(value=values)[counted & free_choices(trials)]
    if rows.empty:
        raise DesignError("No trial counts towards this measure.")
    return rows.groupby(["participant", "problem", "block"], as_index=False)["value"].mean()
