"""Small simulated cohorts. Designs share their sizes, so that they share compiled code."""

import numpy as np
import pandas as pd
import pytest

from primacy.choice import Bandit, Trials, draw_problems, fit, simulate


@pytest.fixture(scope="session")
def bandit():
    return Bandit.from_problems(draw_problems(8, seed=1), participants=20, trials=25)


@pytest.fixture(scope="session")
def truth(bandit):
    random, count = np.random.default_rng(0), len(bandit.participants)
    values = {
        "learning_rate": random.uniform(0.1, 0.9, count),
        "inverse_temperature": np.exp(random.uniform(-1, 1.5, count)),
        "exploration": random.uniform(0.02, 0.2, count),
    }
    return pd.DataFrame(values, index=bandit.participants)


@pytest.fixture(scope="session")
def cohort(bandit, truth):
    """Twenty participants who follow ric."""
    return simulate("ric", bandit, truth)


@pytest.fixture(scope="session")
def fitted(cohort):
    return fit(cohort, "ric", starts=4)


@pytest.fixture(scope="session")
def messy():
    """Three options, changing offers, some forgone payoffs, misses, and blocks of 1 to 9 trials."""
    random, rows = np.random.default_rng(3), []
    for person, lengths in {"007": [9, 1, 4], "b": [1], "c": [6, 9]}.items():
        for block, length in enumerate(lengths):
            for _ in range(length):
                offered = [label for label in "xyz" if label != random.choice(list("xyz-"))] or [
                    "x"
                ]
                payoffs = dict(zip("xyz", random.normal(0, 2, 3).round(1), strict=True))
                choice = None if random.random() < 0.15 else str(random.choice(offered))
                shown = offered if random.random() < 0.3 else []
                rows.append(
                    {"participant": person, "block": block, "choice": choice}
                    | {"reward": payoffs.get(choice)}
                    | {f"offered_{k}": k in offered for k in "xyz"}
                    | {f"forgone_{k}": payoffs[k] if k in shown else np.nan for k in "xyz"}
                )
    return Trials(pd.DataFrame(rows), options=tuple("xyz"))


@pytest.fixture(scope="session")
def two_armed():
    """`two_armed(choices, rewards)`: one participant, with 25 misses as a block that sets sizes."""

    def trials(choices, rewards, blocks=1):
        table = pd.DataFrame({"choice": list(choices), "reward": rewards, "block": blocks})
        idle = pd.DataFrame({"choice": [None] * 25, "reward": np.nan, "block": 99})
        return Trials(
            pd.concat([table, idle], ignore_index=True).assign(participant="p"), options=("a", "b")
        )

    return trials
