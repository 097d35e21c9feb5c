"""Learners written in NumPy, so that data with a known schedule need no compiled code."""

import numpy as np
import pandas as pd
import pytest

from primacy.choice import Trials


def play_chances(chances, seed=0):
    """Q-learners on `chances` of 1 or 0, by participant, trial and option, with the schedule."""
    random, (people, length, options) = np.random.default_rng(seed), chances.shape
    payoffs = 1.0 * (random.random(chances.shape) < chances)
    values, choices, everyone = np.full((people, options), 0.5), [], np.arange(people)
    for trial in range(length):
        chosen = (5 * values + random.gumbel(size=values.shape)).argmax(axis=1)
        values[everyone, chosen] += 0.4 * (
            payoffs[everyone, trial, chosen] - values[everyone, chosen]
        )
        choices.append(chosen)
    labels, choice = np.array(list("ABCD"))[:options], np.transpose(choices).ravel()
    payoffs, chances = payoffs.reshape(-1, options), chances.reshape(-1, options)
    columns = {"participant": everyone.repeat(length), "choice": labels[choice]}
    columns |= {"reward": payoffs[np.arange(len(choice)), choice]}
    columns |= {f"payoff_{label}": payoffs[:, k] for k, label in enumerate(labels)}
    columns |= {f"probability_{label}": chances[:, k] for k, label in enumerate(labels)}
    return pd.DataFrame(columns | {"better": labels[chances.argmax(axis=1)]})


@pytest.fixture(scope="session")
def played():
    return play_chances


@pytest.fixture(scope="session")
def reversing():
    """Twenty people on an 80/20 task that reverses at random times, with every column."""
    flips = np.random.default_rng(1).random((20, 160)) < 0.06
    chance = np.where(flips.cumsum(axis=1) % 2, 0.2, 0.8)
    return play_chances(np.stack([chance, 1 - chance], axis=-1).round(1))


@pytest.fixture(scope="session")
def keeping():
    """`keeping(frame, "better")`: the trials, with only those columns of the schedule."""

    def trials(frame, *kinds, **keywords):
        dropped = tuple({"payoff_", "probability_", "better"} - set(kinds))
        return Trials(frame.loc[:, ~frame.columns.str.startswith(dropped)], **keywords)

    return trials
