"""Small data sets and files for the tests of reading and measuring."""

import textwrap

import numpy as np
import pandas as pd
import pytest

from primacy.choice.tournament import read_tournament


@pytest.fixture(scope="session")
def tournament(data_folder):
    return read_tournament()


@pytest.fixture
def save(tmp_path):
    """`save(text, name)` writes a file without the text's indentation, and returns its path."""

    def write(text, name="data.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding=encoding)
        return path

    return write


@pytest.fixture(scope="session")
def cohort():
    """People whose chance of a risky choice is their own, plus `effect` after a high first payoff.

    Everyone plays every problem and opens with the risky option. `spread` makes the effect differ
    between people and between problems.
    """

    def play(people=30, problems=4, length=12, effect=0.0, spread=0.0, seed=0, chances=None):
        random = np.random.default_rng(seed)
        chance = np.linspace(0.3, 0.7, problems) if chances is None else np.array(chances)
        shape = (people, len(chance), length)
        high = random.random(shape) < chance[:, None]
        taste = random.uniform(0.2, 0.6, (people, 1, 1))
        own = random.normal(size=(people, 1, 1)) + random.normal(size=(len(chance), 1))
        risky = random.random(shape) < taste + (effect + spread * own) * high[..., :1]
        risky[..., 0] = True
        person, problem, trial = (each.ravel() + 1 for each in np.indices(shape))
        return pd.DataFrame(
            {
                "participant": person,
                "block": problem,
                "problem": problem,
                "trial": trial,
                "choice": np.where(risky, "gamble", "sure").ravel(),
                "reward": np.where(risky, 10.5 * high, 4.0).ravel(),
            }
        )

    return play
